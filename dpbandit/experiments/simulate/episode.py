"""Playing one run from start to finish."""

import contextlib
import dataclasses
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from numba.core import event

from dpbandit import plugins
from dpbandit.experiments.simulate import isolation
from dpbandit.experiments.simulate.job import Failure, Job, Stream
from dpbandit.experiments.simulate.loops import BlockLoop, StepLoop, draws_blocks
from dpbandit.experiments.simulate.recorder import Curves, Recorder, measured

_IMPORT_SECONDS = 1e-3  # about what one module takes to load


class Outcome(NamedTuple):
    """What came of some of a job's seeds."""

    finished: dict[int, Curves]
    failures: list[Failure]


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


def play_seeds(job: Job, seeds: Sequence[int], environments: Environments) -> Outcome:
    outcome = Outcome({}, [])
    with isolation.kept_random_state(), isolation.one_thread():
        for seed in seeds:
            run = _Run(job, seed)
            try:
                curves = run.play(environments)
                if job.built_in and run.imports * _IMPORT_SECONDS > curves["seconds"][-1] / 10:
                    curves = run.play(environments)  # imports on first use swelled its time
                outcome.finished[seed] = curves
            except (Exception, SystemExit) as error:
                if isinstance(error.__cause__, KeyboardInterrupt):  # as Numba passes it on
                    raise error.__cause__ from None
                reached = min(run.loop.rounds + 1, job.horizon) if run.loop else 0
                failure = Failure(job.key, job.label, seed, reached, plugins.explained(error))
                outcome.failures.append(failure)
    return outcome


def compile_rules(jobs: Iterable[Job], environments: Environments) -> None:
    """Play one round with each built-in agent, so that workers find it compiled."""
    for job in {job.factory: job for job in jobs if job.built_in}.values():
        first_round = dataclasses.replace(
            job, horizon=1, options={"horizon": job.horizon} | job.options
        )
        with contextlib.suppress(Exception):  # its runs will report it
            _Run(first_round, 0).play(environments)


class _Run:
    def __init__(self, job: Job, seed: int) -> None:
        self.job, self.seed = job, seed
        self.loop: BlockLoop | StepLoop | None = None
        self.imports = 0

    def play(self, environments: Environments) -> Curves:
        job, recorder = self.job, Recorder(self.job)
        if not job.built_in:
            isolation.seed_global_state(self.seed)
        with environments.opened(job.stream) as env, _stopwatch() as watch:
            context, _ = env.reset(seed=self.seed)
            agent = job.make_agent(env, self.seed)
            if draws_blocks(env) and not job.info_keys:
                self.loop = BlockLoop(env, agent)
            else:
                self.loop = StepLoop(env, agent, context, job)
            for stop in recorder.stops:
                while recorder.played < stop:
                    recorder.add(self.loop.play(stop - recorder.played))
                seconds = watch.pause()
                recorder.note((measured(env, agent) if job.measures else {}) | {"seconds": seconds})
                watch.resume()
        self.imports = watch.imports
        return recorder.curves()


class _Stopwatch(event.Listener):  # type: ignore[misc]
    """Elapsed seconds, stopped while paused and while Numba compiles or loads compiled code.

    Attributes:
        imports: How many modules were loaded while it ran.
    """

    def __init__(self) -> None:
        self._seconds, self._since, self._pauses = 0.0, time.perf_counter(), 0
        self.imports, self._modules = 0, len(sys.modules)

    def pause(self, _: object = None) -> float:
        if self._pauses == 0:
            self._seconds += time.perf_counter() - self._since
            self.imports += len(sys.modules) - self._modules
        self._pauses += 1
        return self._seconds

    def resume(self, _: object = None) -> None:
        self._pauses -= 1
        self._since, self._modules = time.perf_counter(), len(sys.modules)

    on_start, on_end = pause, resume


@contextlib.contextmanager
def _stopwatch() -> Iterator[_Stopwatch]:
    with event.install_listener("numba:compiler_lock", _Stopwatch()) as watch:
        yield watch
