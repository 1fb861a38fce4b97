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
from typing import Any, cast

import loky


class ProcessPool:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pool: Any = None

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        if self._pool is not None:
            try:
                return cast(Future[Any], self._pool.submit(function, *args))
            except BrokenExecutor:
                self.close()
        context = multiprocessing.get_context("fork") if _may_fork() else None
        self._pool = loky.ProcessPoolExecutor(
            self.workers, context=context, initializer=_settle, initargs=(os.getpid(),)
        )
        with warnings.catch_warnings():
            # Python counts the idle threads of Arrow's allocator and of NumPy, which both handle a fork.
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            return cast(Future[Any], self._pool.submit(function, *args))

    def close(self) -> None:
        if self._pool is not None:
            pool, self._pool = self._pool, None
            for process in list((pool._processes or {}).values()):  # loky's own way to kill needs psutil or pgrep
                process.kill() if hasattr(process, "kill") else process.terminate()
            pool.shutdown(wait=True)


def _may_fork() -> bool:
    """A forked worker starts with everything imported. That is safe only before Polars or any other thread runs."""
    return sys.platform == "linux" and "polars" not in sys.modules and threading.active_count() == 1


def _settle(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["POLARS_MAX_THREADS"] = "1"
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()


def _follow(parent: int) -> None:
    """A worker must not outlive a run that was killed."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def usable_cores() -> int:
    """Within the process's affinity and its container's quota."""
    return int(loky.cpu_count())
