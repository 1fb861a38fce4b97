"""The local process pool."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

import loky


class ProcessPool:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pool: Any = None
        self._unfinished: list[Future[Any]] = []

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        try:
            with warnings.catch_warnings():
                # Python counts the idle threads of Arrow's allocator and of NumPy, which both handle a fork.
                warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
                future: Future[Any] = (self._pool or self._start()).submit(function, *args)
        except BrokenExecutor:
            self.close()
            return self.submit(function, *args)
        self._unfinished = [*(earlier for earlier in self._unfinished if not earlier.done()), future]
        return future

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            # Idle workers end by themselves, so that what the user's code has buffered is written.
            pool.shutdown(kill_workers=not all(future.done() for future in self._unfinished))

    def _start(self) -> Any:
        context = multiprocessing.get_context("fork") if _may_fork() else None
        self._pool = loky.ProcessPoolExecutor(
            self.workers, context=context, initializer=_settle, initargs=(os.getpid(),)
        )
        return self._pool


def _may_fork() -> bool:
    """A forked worker starts with everything imported. That is safe only before Polars or any other thread runs."""
    return sys.platform == "linux" and "polars" not in sys.modules and threading.active_count() == 1


def _settle(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["POLARS_MAX_THREADS"] = "1"
    # loky would replace a worker that grows, by a fork from a process that has threads by then.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()


def _follow(parent: int) -> None:
    """A worker must not outlive a run that was killed."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def usable_cores() -> int:
    """Within the process's affinity and its container's quota."""
    return int(loky.cpu_count())
