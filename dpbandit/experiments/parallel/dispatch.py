"""Playing the runs that a folder lacks, and storing each piece as it finishes."""

import concurrent.futures
import itertools
from collections.abc import Iterable, Sequence
from concurrent.futures import Future

from dpbandit import plugins
from dpbandit.checks import InputError
from dpbandit.experiments.parallel import payload
from dpbandit.experiments.parallel.backlog import Backlog, Piece
from dpbandit.experiments.parallel.probe import altered_modules
from dpbandit.experiments.parallel.progress import Progress
from dpbandit.experiments.parallel.workers import (
    SCHEDULER_GONE,
    ClusterWorkers,
    LocalWorkers,
    Workers,
)
from dpbandit.experiments.planning.plan import Plan
from dpbandit.experiments.simulate.episode import Outcome, compile_rules, play_seeds
from dpbandit.experiments.simulate.job import Failure, Job
from dpbandit.experiments.storage.runs import Runs

_WORTH_WORKERS = 4.0  # seconds of work left; starting workers takes more than one


class Dispatcher:
    """Plays here, or on workers if they are asked for or the work is large enough to gain."""

    def __init__(
        self, plan: Plan, runs: Runs, progress: Progress, jobs: int | None, scheduler: str | None
    ) -> None:
        self._plan, self._runs, self._progress = plan, runs, progress
        self._jobs, self._scheduler = jobs, scheduler
        self._workers: Workers | None = None
        self._idle = False
        self.failures: list[Failure] = []

    def missing(self, keys: Sequence[str], seeds: Sequence[int]) -> dict[Job, list[int]]:
        stored = {key: self._runs.seeds(key) for key in keys if key}
        lacking = {key: [s for s in seeds if s not in done] for key, done in stored.items()}
        self._progress.reused += sum(len(seeds) - len(rest) for rest in lacking.values())
        return {self._plan.jobs[key]: rest for key, rest in lacking.items() if rest}

    def play(self, missing: dict[Job, list[int]], activity: str) -> None:
        backlog = Backlog(missing)
        environments = self._plan.preflight.environments
        with self._progress.bar(activity, backlog.runs):
            while backlog.runs:
                self._workers = self._workers or self._hired(backlog)
                if self._workers:
                    self._share_out(backlog, self._workers)
                else:
                    piece = backlog.take()
                    self._keep(backlog, piece, play_seeds(*piece, environments))

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    def _hired(self, backlog: Backlog) -> Workers | None:
        plan, size = self._plan, self._jobs or 1
        if self._scheduler is not None:
            if reason := _unlike_workers(plan):
                raise InputError(f"{reason}; restart Python, or pass the setting as an option")
            load = payload.pack(plan.jobs, plan.fingerprints, with_files=True)
            plan.fingerprints.require_unchanged()
            return ClusterWorkers(load, self._scheduler)
        if self._jobs is None and backlog.runs > 1 and backlog.seconds_left > _WORTH_WORKERS:
            import joblib

            size = joblib.cpu_count()
        if size == 1:
            return None
        if reason := _unlike_workers(plan):
            self._progress.note(f"Playing in this process alone, since {reason}.")
            self._jobs = 1
            return None
        try:
            load = payload.pack(plan.jobs, plan.fingerprints, with_files=False)
        except InputError:
            if self._jobs:
                raise
            self._jobs = 1  # workers were our idea, so do without them
            return None
        compile_rules(backlog.jobs, plan.preflight.environments)
        return LocalWorkers(load, min(size, backlog.runs))

    def _finished(
        self, workers: Workers, running: Iterable[Future[Outcome]]
    ) -> set[Future[Outcome]]:
        """Wait a second at most for these, and say so when there is nobody to play them."""
        idle, self._idle = self._idle, not workers.size
        if self._idle and not idle:
            self._progress.note(f"{self._scheduler} has no worker; waiting for one to join.")
        return concurrent.futures.wait(running, 1, concurrent.futures.FIRST_COMPLETED).done

    def _share_out(self, backlog: Backlog, workers: Workers) -> None:
        running: dict[Future[Outcome], Piece] = {}
        suspects: list[Piece] = []
        backlog.spread(workers.size)
        while backlog.runs or running:
            room = 2 * max(workers.size, 1) - len(running)
            for _ in range(room):
                if backlog.runs and not suspects:
                    piece = backlog.take()
                    running[workers.submit(piece)] = piece
            for future in self._finished(workers, running):
                piece = running.pop(future)
                try:
                    self._keep(backlog, piece, _outcome(future, workers))
                except workers.deaths:
                    suspects.append(piece)
            while suspects and not running:
                self._retry_alone(backlog, workers, suspects.pop())

    def _retry_alone(self, backlog: Backlog, workers: Workers, piece: Piece) -> None:
        """A dead worker takes others' work down too. Only a run that kills one alone has failed."""
        for job, seed in itertools.product(*piece):
            alone = Piece((job,), [seed])
            future = workers.submit(alone)
            while not self._finished(workers, [future]):
                pass
            try:
                outcome = _outcome(future, workers)
            except workers.deaths:
                reason = "its worker process died, perhaps for lack of memory"
                outcome = Outcome({}, [Failure(job.key, job.label, seed, None, reason)])
            self._keep(backlog, alone, outcome)

    def _keep(self, backlog: Backlog, piece: Piece, outcome: Outcome) -> None:
        if self._scheduler is None:  # a cluster works from copies
            self._plan.fingerprints.require_unchanged()
        for key, finished in outcome.finished.items():
            self._runs.add(key, finished)
        if not outcome.failures:
            backlog.learn(piece.jobs, outcome.seconds)
        self.failures += outcome.failures
        self._progress.advance(len(piece.jobs) * len(piece.seeds))


def _unlike_workers(plan: Plan) -> str:
    """Why workers would run other code than the fingerprints describe, or nothing."""
    if altered := altered_modules(plan):
        return f"the module {altered[0]} differs in memory from what workers would import"
    return ""


def _outcome(future: Future[Outcome], workers: Workers) -> Outcome:
    """A run's own errors come back in the outcome, so any other is the workers'."""
    try:
        return future.result()
    except concurrent.futures.CancelledError:
        raise ConnectionError(SCHEDULER_GONE) from None
    except Exception as error:
        if isinstance(error, (InputError, *workers.deaths)):
            raise
        raise ConnectionError(f"a worker could not play: {plugins.explained(error)}") from error
