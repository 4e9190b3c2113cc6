"""Where runs are played: other processes on this machine, or a Dask cluster."""

import contextlib
import logging
import math
import os
import pkgutil
import signal
import threading
import time
import warnings
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import Any, Protocol

from dpbandit.checks import InputError
from dpbandit.experiments.parallel import payload
from dpbandit.experiments.parallel.backlog import Piece
from dpbandit.experiments.parallel.payload import Payload
from dpbandit.experiments.planning.build import versions
from dpbandit.experiments.simulate.episode import Outcome

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CONNECT_SECONDS = 10
SCHEDULER_GONE = "the scheduler is gone; finished runs are kept, and the same command goes on"
_received: list[Payload] = []  # in a local worker: the payload that it started with


class Workers(Protocol):
    """`deaths` are the exceptions by which a task reports that its worker died."""

    deaths: tuple[type[BaseException], ...]

    @property
    def size(self) -> int: ...

    def submit(self, piece: Piece) -> Future[Outcome]: ...

    def close(self) -> None: ...


class LocalWorkers:
    """Fresh processes that end when this one does."""

    deaths: tuple[type[BaseException], ...] = (BrokenExecutor,)

    def __init__(self, load: Payload, size: int) -> None:
        self.size, self._load = size, load
        self._pool = self._started()

    def _started(self) -> Any:
        from joblib.externals import loky

        return loky.ProcessPoolExecutor(
            self.size, initializer=_start, initargs=(self._load, os.getpid()), env=_ONE_THREAD
        )

    def submit(self, piece: Piece) -> Future[Outcome]:
        try:
            future: Future[Outcome] = self._pool.submit(_work, *_named(piece))
        except BrokenExecutor:
            self.close()
            self._pool = self._started()
            future = self._pool.submit(_work, *_named(piece))
        return future

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _start(load: Payload, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    _received.append(load)


def _named(piece: Piece) -> tuple[list[str], list[int]]:
    return [job.key for job in piece.jobs], piece.seeds


def _work(keys: list[str], seeds: Sequence[int]) -> Outcome:
    return payload.work(_received[0], keys, seeds)


def _end_with(parent: int) -> None:
    import psutil

    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


class ClusterWorkers:
    """The workers of a Dask scheduler, which itself moves work off one that dies.

    However this client ends, the scheduler drops the payload, and the workers delete its files.
    """

    def __init__(self, load: Payload, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("a scheduler needs Dask: install dpbandit's extra `cluster`") from None
        self.deaths: tuple[type[BaseException], ...] = (distributed.KilledWorker,)
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the scheduler at {address}: {error}") from None
        self._require_package()
        with warnings.catch_warnings():
            # Held by the scheduler, not scattered, so that it outlives any worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            self._load = self._client.submit(_itself, load, key=f"dpbandit-{load.token}")
        self._asked, self._size = -math.inf, 0
        self._executor = self._client.get_executor(pure=False)

    def _require_package(self) -> None:
        """A worker that cannot even unpickle a task would crash, saying so only in its log."""
        ours = versions()["dpbandit"]
        found = self._client.run(pkgutil.resolve_name, "dpbandit:__version__", on_error="return")
        for address, theirs in found.items():
            if theirs != ours:
                self._client.close()
                has = f"dpbandit {theirs}" if isinstance(theirs, str) else f"no dpbandit ({theirs})"
                raise InputError(f"the worker {address} has {has}; install version {ours} there")

    @property
    def size(self) -> int:
        """Threads, asked anew now and then, since workers come and go."""
        if self._client.status != "running":
            raise ConnectionError(SCHEDULER_GONE)
        if time.monotonic() > self._asked + 1:
            try:
                self._asked, self._size = time.monotonic(), sum(self._client.nthreads().values())
            except OSError:
                raise ConnectionError(SCHEDULER_GONE) from None
        return self._size

    def submit(self, piece: Piece) -> Future[Outcome]:
        future: Future[Outcome] = self._executor.submit(
            _work_on_cluster, self._load, *_named(piece)
        )
        return future

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True  # it logs a lost scheduler's traceback
        try:
            self._client.close()
        finally:
            log.disabled = was_disabled


def _itself(load: Payload) -> Payload:
    return load


def _work_on_cluster(load: Payload, keys: list[str], seeds: list[int]) -> Outcome:
    """Files go in the worker's own folder, which Dask clears even after a crash."""
    import distributed

    return payload.work(load, keys, seeds, distributed.get_worker().local_directory)
