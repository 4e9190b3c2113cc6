"""The runs still to play, and how long they will take."""

from collections import deque

from dpbandit.experiments.simulate.episode import Outcome
from dpbandit.experiments.simulate.job import Job

_PIECE_SECONDS = 0.25  # the work in one piece, once a job's speed is known
_PIECE_RUNS = 200
_RUN_OVERHEAD = 5e-4

Piece = tuple[Job, list[int]]


class Backlog:
    """Hands out runs in pieces, sized by how long each job has been taking."""

    def __init__(self, missing: list[Piece]) -> None:
        self._waiting = deque((job, deque(seeds)) for job, seeds in missing)
        self._speeds: dict[str, float] = {}
        self.runs = sum(len(seeds) for _, seeds in missing)
        self._guess_left = sum(_guess(job) * len(seeds) for job, seeds in missing)
        self._guessed = self._measured = 0.0

    @property
    def jobs(self) -> list[Job]:
        return [job for job, _ in self._waiting]

    @property
    def seconds_left(self) -> float:
        """The first guesses, scaled by how they have fared, or the next job's own pace."""
        job, seeds = self._waiting[0]
        scaled = self._guess_left * (self._measured / self._guessed if self._guessed else 1)
        return max(scaled, self._speeds.get(job.key, 0) * len(seeds))

    def take(self) -> Piece:
        job, seeds = self._waiting[0]
        fitting = int(_PIECE_SECONDS / self._speeds.get(job.key, _PIECE_SECONDS))
        taken = [seeds.popleft() for _ in range(min(max(fitting, 1), _PIECE_RUNS, len(seeds)))]
        if not seeds:
            self._waiting.popleft()
        self.runs -= len(taken)
        self._guess_left -= _guess(job) * len(taken)
        return job, taken

    def learn(self, job: Job, outcome: Outcome) -> None:
        for curves in outcome.finished.values():
            self._speeds[job.key] = curves["seconds"][-1] + _RUN_OVERHEAD
            self._measured += self._speeds[job.key]
            self._guessed += _guess(job)


def _guess(job: Job) -> float:
    return job.cost + _RUN_OVERHEAD
