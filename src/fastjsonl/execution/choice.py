"""Choose the executor for a run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fastjsonl.execution.executors import Executor, InProcess
from fastjsonl.settings import MIB, Settings
from fastjsonl.sources.remote import is_url

_WORTH_A_POOL = 8 * MIB


@contextmanager
def open_executor(settings: Settings, size: int, folder: Path) -> Iterator[Executor]:
    """`size` is roughly how many bytes there are to work through. Small jobs run in the calling process."""
    executor: Executor = InProcess()
    if settings.scheduler is not None and size:
        from fastjsonl.execution.cluster import Cluster

        local = [Path(address) for address in settings.input_dir if address != "-" and not is_url(address)]
        shared = [str(path.absolute()) for path in local if path.is_dir() or path.is_file()]
        executor = Cluster(settings.scheduler, folder, shared)
    elif size > min(settings.shard_size, _WORTH_A_POOL) and settings.workers != 1:
        from fastjsonl.execution.pool import ProcessPool, usable_cores

        if (workers := settings.workers or usable_cores()) > 1:
            executor = ProcessPool(min(workers, 1 + 2 * size // settings.shard_size))
    with closing(executor):
        yield executor
