"""The runs still to play, grouped to share streams, and how long they will take."""

import math
from collections import defaultdict, deque
from typing import NamedTuple

from dpbandit.experiments.simulate.job import Job

_PIECE_SECONDS = 0.25  # a job's work in one piece, once its speed is known
_PIECE_RUNS = 200
_RUN_OVERHEAD = 5e-4
_GROUP_JOBS, _GROUP_BYTES = 16, 128e6  # the most that are played side by side

Group = tuple[Job, ...]


class Piece(NamedTuple):
    """Some seeds of a job, or of several jobs that share each draw of their stream."""

    jobs: Group
    seeds: list[int]


class Backlog:
    """Hands out runs in pieces, sized by how long each group has been taking."""

    def __init__(self, missing: dict[Job, list[int]]) -> None:
        self._waiting = deque((jobs, deque(missing[jobs[0]])) for jobs in _grouped(missing))
        self._speeds: dict[Group, float] = {}
        self.runs = sum(map(len, missing.values()))
        self._guess_left = sum(_guess(jobs) * len(seeds) for jobs, seeds in self._waiting)
        self._guessed = self._measured = 0.0

    @property
    def jobs(self) -> list[Job]:
        return [job for jobs, _ in self._waiting for job in jobs]

    @property
    def seconds_left(self) -> float:
        """The first guesses, scaled by how they have fared, or the next group's own pace."""
        jobs, seeds = self._waiting[0]
        scaled = self._guess_left * (self._measured / self._guessed if self._guessed else 1)
        return max(scaled, self._speeds.get(jobs, 0) * len(seeds))

    def spread(self, workers: int) -> None:
        """Split groups until there are episodes for every worker."""
        while sum(len(seeds) for _, seeds in self._waiting) < min(workers, self.runs):
            jobs, seeds = largest = max(self._waiting, key=lambda entry: len(entry[0]))
            self._waiting.remove(largest)
            self._waiting += [(jobs[0::2], seeds), (jobs[1::2], seeds.copy())]

    def take(self) -> Piece:
        jobs, seeds = self._waiting[0]
        fitting = int(_PIECE_SECONDS * len(jobs) / self._speeds.get(jobs, math.inf))
        taken = [seeds.popleft() for _ in range(min(max(fitting, 1), _PIECE_RUNS, len(seeds)))]
        if not seeds:
            self._waiting.popleft()
        self.runs -= len(jobs) * len(taken)
        self._guess_left -= _guess(jobs) * len(taken)
        return Piece(jobs, taken)

    def learn(self, jobs: Group, seconds: float) -> None:
        """Note what one seed of a group took."""
        self._speeds[jobs] = seconds + _RUN_OVERHEAD * len(jobs)
        self._measured += self._speeds[jobs]
        self._guessed += _guess(jobs)


def _grouped(missing: dict[Job, list[int]]) -> list[Group]:
    """Jobs share a stream if they lack the same seeds of it, and fit in memory together."""
    groups: dict[object, list[list[Job]]] = defaultdict(lambda: [[]])
    for job, seeds in missing.items():
        alike = groups[(job.stream, *seeds) if job.shares else job]
        memory = job.memory + sum(other.memory for other in alike[-1])
        if alike[-1] and (len(alike[-1]) == _GROUP_JOBS or memory > _GROUP_BYTES):
            alike.append([])
        alike[-1].append(job)
    return [tuple(group) for alike in groups.values() for group in alike]


def _guess(jobs: Group) -> float:
    return sum(job.cost + _RUN_OVERHEAD for job in jobs)
