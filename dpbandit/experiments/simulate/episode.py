"""Playing one seed of a stream from start to finish, for one agent or several side by side."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from dpbandit import plugins
from dpbandit.core.environment import Block
from dpbandit.experiments.simulate import isolation
from dpbandit.experiments.simulate.job import Failure, Job, Stream
from dpbandit.experiments.simulate.loops import BlockLoop, StepLoop, draws_blocks, reads_blocks
from dpbandit.experiments.simulate.recorder import Curves, Recorder, measured
from dpbandit.experiments.simulate.stopwatch import stopwatch
from dpbandit.privacy.accounting.ledger import require_within_claim


@dataclasses.dataclass
class Outcome:
    """What came of some seeds of some jobs.

    Attributes:
        finished: The curves, by job's key and seed.
        seconds: What the last seed took, for all the jobs together.
    """

    finished: dict[str, dict[int, Curves]] = dataclasses.field(default_factory=dict)
    failures: list[Failure] = dataclasses.field(default_factory=list)
    seconds: float = 0.0


class Environments:
    """Makes environments. The last built-in one is reused, since loading a table is slow."""

    def __init__(self) -> None:
        self._kept: dict[str, Any] = {}

    @contextlib.contextmanager
    def opened(self, stream: Stream) -> Iterator[Any]:
        if stream.key not in self._kept:
            self._kept.clear()
            env = stream.make()
            if not (draws_blocks(env) and stream.factory.built_in):
                with contextlib.closing(env):
                    yield env
                return
            self._kept[stream.key] = env
        yield self._kept[stream.key]


def play_seeds(jobs: Sequence[Job], seeds: Sequence[int], environments: Environments) -> Outcome:
    """Play one job, or several of one stream that can all share it."""
    outcome = Outcome()
    with isolation.kept_random_state(), isolation.one_thread():
        for seed in seeds:
            episode = _Episode(jobs, seed, environments)
            if episode.watch.swollen and jobs[0].built_in:
                episode = _Episode(jobs, seed, environments)
            for key, curves in episode.finished.items():
                outcome.finished.setdefault(key, {})[seed] = curves
            outcome.failures += episode.failures
            outcome.seconds = episode.watch.seconds
    return outcome


def compile_rules(jobs: Iterable[Job], environments: Environments) -> None:
    """Play one round with each built-in agent, so that workers find it compiled."""
    for job in {job.factory: job for job in jobs if job.built_in}.values():
        options = {"horizon": job.horizon} | job.options
        _Episode([dataclasses.replace(job, horizon=1, options=options)], 0, environments)


class _Episode:
    """Making one plays it. Each block is drawn once, and every run that has not failed meets it.

    A run's `seconds` are its own and all of the environment's, as if it had been played alone.
    """

    def __init__(self, jobs: Sequence[Job], seed: int, environments: Environments) -> None:
        self._runs = [_Run(job, seed) for job in jobs]
        self.failures: list[Failure] = []
        self._agents_seconds = 0.0
        if not jobs[0].built_in:
            isolation.seed_global_state(seed)
        with stopwatch() as self.watch:
            try:
                self.watch.pause()
                with environments.opened(jobs[0].stream) as env:
                    self.watch.resume()
                    self._play(env, seed)
            except (Exception, SystemExit) as error:
                self._fail(self._runs, error)
        self.finished = {run.job.key: run.recorder.curves() for run in self._runs}
        self._runs.clear()  # frees the agents before the next are built

    def _play(self, env: Any, seed: int) -> None:
        opening = env.reset(seed=seed)
        stops, in_blocks = self._runs[0].recorder.stops, reads_blocks(self._runs[0].job, env)
        self._each(_Run.start, env, opening)
        for stop in stops:
            while self._runs and (rounds := stop - self._runs[0].recorder.played):
                if in_blocks:
                    self._each(_Run.feed, env.unwrapped.next_block(rounds))
                else:
                    self._each(_Run.step, rounds)
            self.watch.pause()
            self._each(_Run.measure, env, self.watch.seconds - self._agents_seconds)
            self.watch.resume()

    def _each(self, action: Callable[..., None], *arguments: Any) -> None:
        for run in self._runs:
            start = self.watch.seconds
            try:
                action(run, *arguments)
            except (Exception, SystemExit) as error:
                self._fail([run], error)
            taken = self.watch.seconds - start
            run.seconds += taken
            self._agents_seconds += taken

    def _fail(self, runs: list["_Run"], error: BaseException) -> None:
        if isinstance(error.__cause__, KeyboardInterrupt):  # as Numba passes it on
            raise error.__cause__ from None
        self.failures += [run.failure(plugins.explained(error)) for run in runs]
        self._runs = [run for run in self._runs if run not in runs]


class _Run:
    def __init__(self, job: Job, seed: int) -> None:
        self.job, self.seed, self.recorder = job, seed, Recorder(job)
        self.loop: Any = None
        self.seconds = 0.0

    def start(self, env: Any, opening: tuple[Any, dict[str, Any]]) -> None:
        self.agent = self.job.make_agent(env, self.seed)
        if reads_blocks(self.job, env):
            self.loop = BlockLoop(self.agent, self.job, self.seed)
        else:
            self.loop = StepLoop(self.agent, self.job, self.seed, env, opening)

    def feed(self, block: Block) -> None:
        self.recorder.add(self.loop.feed(block))

    def step(self, most: int) -> None:
        self.recorder.add(self.loop.play(most))

    def measure(self, env: Any, environments_seconds: float) -> None:
        if self.recorder.played == self.job.horizon and not self.job.factory.built_in:
            require_within_claim(getattr(self.agent, "privacy", None))  # its ledger may have grown
        values = measured(env, self.agent) if self.job.measures else {}
        self.recorder.note(values | {"seconds": self.seconds + environments_seconds})

    def failure(self, reason: str) -> Failure:
        reached = min(self.loop.rounds + 1, self.job.horizon) if self.loop else 0
        return Failure(self.job.key, self.job.label, self.seed, reached, reason)
