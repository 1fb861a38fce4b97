"""Tune the C allocator for a process that runs shards."""

import ctypes
import sys
from functools import cache

from fastjsonl.settings import MIB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@cache
def keep_freed_blocks() -> None:
    """glibc gives large blocks straight back to the system, so that each shard would pay for its pages anew."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 * MIB)
        mallopt(_M_TRIM_THRESHOLD, 64 * MIB)
