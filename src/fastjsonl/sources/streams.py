"""Binary streams made from chunks, or from a function that reads at an offset."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from fastjsonl.settings import MIB

ReadAt = Callable[[int, memoryview], int]
"""Fills the start of a buffer with the bytes at an offset, and gives their count."""


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, MIB), b"")


def joined(chunks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Joined(chunks))


def window(read_at: ReadAt, start: int, size: int) -> IO[bytes]:
    """A seekable stream of the `size` bytes from `start`."""
    return io.BufferedReader(_Window(read_at, start, size))


class _Joined(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count


class _Window(io.RawIOBase):
    def __init__(self, read_at: ReadAt, start: int, size: int) -> None:
        self._read_at, self._start, self._size, self._position = read_at, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        if wanted <= 0:
            return 0
        count = self._read_at(self._start + self._position, memoryview(buffer)[:wanted])
        if not count:
            raise OSError("it became shorter during the run")
        self._position += count
        return count
