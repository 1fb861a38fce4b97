"""Input files, wherever they lie, and the way to their raw bytes."""

import os
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO

from fastjsonl.sources import remote
from fastjsonl.sources.streams import ReadAt, window


class UnreadableFile(Exception):
    """A file must be refused whole. The text says why."""


@dataclass(frozen=True)
class Location:
    """A local path or a URL, with what it held when the plan was made. A download knows the URL of its `origin`."""

    address: str = field(repr=False)
    size: int
    modified: str
    inode: int | None = None
    origin: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, path: str, status: os.stat_result) -> "Location":
        # The change time also tells of a rewrite that put the old modification time back.
        return cls(path, status.st_size, f"{status.st_mtime_ns}/{status.st_ctime_ns}", status.st_ino)

    @contextmanager
    def open(self) -> Iterator[ReadAt]:
        if remote.is_url(self.address):
            yield remote.Ranges(self.address, self.size).read_at
            return
        with Path(self.address).open("rb", buffering=0) as stream:
            if self.inode not in (None, os.fstat(stream.fileno()).st_ino):
                raise UnreadableFile("another file took its name during the run")

            def read_at(offset: int, buffer: memoryview) -> int:
                stream.seek(offset)
                return stream.readinto(buffer)

            yield read_at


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

    @classmethod
    def unreachable(cls, name: str, address: str, trouble: str) -> "SourceFile":
        return cls(name, Location(address, 0, ""), 0, trouble=trouble)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The raw bytes that the file had when the plan was made."""
        if self.trouble:
            raise UnreadableFile(self.trouble)
        if self.zip_entry is not None:
            archive = _open_zip(self.location, os.getpid())
            with archive.open(archive.infolist()[self.zip_entry]) as member:
                yield member
            return
        with self.location.open() as read_at, window(read_at, self.offset, self.size) as stream:
            yield stream
        # Asked after the last read, so that it covers them all. A zip member has its checksum instead.
        if remote.is_url(self.location.address):
            remote.hold_to_version(self.location.address, self.location.modified)


@lru_cache(maxsize=1)
def _open_zip(location: Location, pid: int) -> zipfile.ZipFile:
    """Read an archive's directory once for all its members. A forked worker must not share its parent's offset."""
    with ExitStack() as opened:
        archive = zipfile.ZipFile(window(opened.enter_context(location.open()), 0, location.size))
        weakref.finalize(archive, opened.pop_all().close)
    return archive
