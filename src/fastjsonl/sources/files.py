"""Input files, wherever they lie, and the way to their raw bytes."""

import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Any

from fastjsonl.sources import remote


class UnreadableFile(Exception):
    """A file must be refused whole. The text says why."""


@dataclass(frozen=True)
class Location:
    """A local path or a URL, with what it held when the plan was made."""

    address: str
    size: int
    modified: str
    inode: int | None = None

    @classmethod
    def of(cls, path: str, status: os.stat_result) -> "Location":
        # The change time also tells of a rewrite that put the old modification time back.
        return cls(path, status.st_size, f"{status.st_mtime_ns}/{status.st_ctime_ns}", status.st_ino)

    def open(self) -> IO[bytes]:
        if remote.is_url(self.address):
            return remote.open_object(self.address, self.size, self.modified)
        stream = open(self.address, "rb", buffering=0)  # noqa: PTH123, SIM115
        if self.inode not in (None, os.fstat(stream.fileno()).st_ino):
            stream.close()
            raise UnreadableFile("another file took its name during the run")
        return stream


@dataclass(frozen=True)
class SourceFile:
    """One file of input, or one member of an archive. `name` is its `source_file`.

    A tar member is `size` bytes from `offset`; a zip member is entry number `zip_entry`.
    `trouble` is a reason to refuse the file that is known before it is read.
    """

    name: str
    location: Location
    size: int
    offset: int = 0
    zip_entry: int | None = None
    archive: "SourceFile | None" = None
    trouble: str | None = None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The raw bytes that the file had when the plan was made."""
        if self.trouble:
            raise UnreadableFile(self.trouble)
        if self.zip_entry is not None:
            archive = open_zip(self.location, os.getpid())
            with archive.open(archive.infolist()[self.zip_entry]) as member:
                yield member
        else:
            with self.location.open() as raw, io.BufferedReader(_Window(raw, self.offset, self.size)) as stream:
                yield stream


class _OwningZip(zipfile.ZipFile):
    def __init__(self, location: Location) -> None:
        self._stream = location.open()
        super().__init__(self._stream)

    def __del__(self) -> None:
        if hasattr(self, "_stream"):
            self._stream.close()


@lru_cache(maxsize=1)
def open_zip(location: Location, pid: int) -> zipfile.ZipFile:
    """Read an archive's directory once for all its members. A forked worker must not share its parent's offset."""
    return _OwningZip(location)


class _Window(io.RawIOBase):
    def __init__(self, stream: IO[bytes], start: int, size: int) -> None:
        self._stream, self._start, self._size, self._position = stream, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        if wanted <= 0:
            return 0
        self._stream.seek(self._start + self._position)
        count: int = self._stream.readinto(memoryview(buffer)[:wanted])  # type: ignore[attr-defined]
        if not count:
            raise UnreadableFile("it became shorter during the run")
        self._position += count
        return count
