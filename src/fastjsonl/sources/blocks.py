"""Cut a file's content into blocks of whole records, and hash what is read."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import IO

import xxhash

from fastjsonl.settings import MIB, TableSettings
from fastjsonl.sources.content import Content, open_content
from fastjsonl.sources.delimited import ExpectedKeys, Header, unfinished_length
from fastjsonl.sources.files import SourceFile
from fastjsonl.sources.header import SEPARATORS, find_header

FINGERPRINT_SIZE = 256
Digest = tuple[int, str]


@dataclass(frozen=True)
class Block:
    """Whole records from `offset` of a file's content.

    `digests` gives the length and hash of each stretch read; a last line without its line end has its own.
    Of a line past the size limit, `data` holds only the start, and `too_long` is set.
    `raw_position` is how far the file itself had been read, for showing progress.
    """

    data: bytes
    offset: int
    digests: tuple[Digest, ...]
    ends_open: bool = False
    too_long: bool = False
    header: Header | None = None
    fingerprint: str | None = None
    raw_position: int = 0


@dataclass(frozen=True)
class Reader:
    """How one table's files are read."""

    settings: TableSettings
    block_size: int
    max_line_size: int
    expected: ExpectedKeys = ExpectedKeys()  # noqa: RUF009

    def open(self, file: SourceFile) -> AbstractContextManager[Content]:
        return open_content(file, self.settings, self.max_line_size)

    def blocks(self, file: SourceFile, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        """The records from `start`, which begins a line; with `stop`, the lines that begin within that range."""
        with self.open(file) as content:
            header = None
            if usual := SEPARATORS.get(content.format):
                header = find_header(content.head, usual, self.settings.separator, self.expected, self.max_line_size)
            if stop is not None and start:
                content.skip_to(start - 1)
                start = _past_line_end(content.stream, start - 1, stop)
            else:
                content.skip_to(start)
            for block in self._cut(content.stream, start, stop, header):
                opening = None if block.offset else fingerprint(block.data)
                yield replace(block, fingerprint=opening, raw_position=content.raw.tell())

    def _cut(self, stream: IO[bytes], offset: int, stop: int | None, header: Header | None) -> Iterator[Block]:
        carried = b""
        while stop is None or offset < stop:
            # A header must lie in the first block, and doubling keeps the time for a long row linear.
            least = header.length if header and not offset else 0
            fresh = stream.read(max(self.block_size, len(carried), least) if stop is None else stop - offset)
            whole = fresh.rfind(b"\n") + 1
            rest = stream.readline(self.max_line_size + 2) if whole < len(fresh) else b""
            if len(rest) > self.max_line_size + 1:
                ahead = carried + fresh[:whole]
                if ahead:
                    yield _block(ahead, offset, header)
                long = _long_line(stream, fresh[whole:], rest, offset + len(ahead), header)
                yield long
                offset, carried = long.offset + long.digests[0][0], b""
                continue
            data, carried = b"".join((carried, fresh, rest)), b""
            if not data:
                return
            if header and fresh and (open_row := unfinished_length(data, header.dialect, self.max_line_size)):
                data, carried = data[:-open_row], data[-open_row:]
            if data:
                yield _block(data, offset, header)
                offset += len(data)


def digest(data: bytes | memoryview) -> Digest:
    return len(data), xxhash.xxh3_128_hexdigest(data)


def fingerprint(start: bytes) -> str:
    """A hash of how a file's first line begins, by which to look for it under another name."""
    return xxhash.xxh3_64_hexdigest(start[:FINGERPRINT_SIZE].partition(b"\n")[0].rstrip())


def digest_next(stream: IO[bytes], length: int) -> Digest:
    """The digest of the stream's next `length` bytes, or of as many as it has."""
    hasher, left = xxhash.xxh3_128(), length
    while left and (data := stream.read(min(left, MIB))):
        hasher.update(data)
        left -= len(data)
    return length - left, hasher.hexdigest()


def _block(data: bytes, offset: int, header: Header | None) -> Block:
    whole, view = data.rfind(b"\n") + 1, memoryview(data)
    digests = tuple(digest(stretch) for stretch in (view[:whole], view[whole:]) if stretch)
    return Block(data, offset, digests, ends_open=whole < len(data), header=header)


def _long_line(stream: IO[bytes], start: bytes, more: bytes, offset: int, header: Header | None) -> Block:
    hasher, length, kept = xxhash.xxh3_128(start), len(start), (start[:MIB] + more[:MIB])[:MIB].rstrip(b"\n")
    while more:
        hasher.update(more)
        length += len(more)
        if more.endswith(b"\n"):
            break
        more = stream.readline(MIB)
    return Block(kept, offset, ((length, hasher.hexdigest()),), ends_open=not more, too_long=True, header=header)


def _past_line_end(stream: IO[bytes], offset: int, stop: int) -> int:
    while offset < stop and (data := stream.readline(min(MIB, stop - offset))):
        offset += len(data)
        if data.endswith(b"\n"):
            break
    return offset
