"""Chunks: what a lane takes in one go. A chunk joins small files and cuts up large ones."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc

from fastjsonl.lanes.lines import split
from fastjsonl.settings import MIB
from fastjsonl.sources.delimited import Header

CHUNK_SIZE = 4 * MIB
_WORTH_SPLITTING = CHUNK_SIZE // 4


@dataclass
class Tally:
    """The account of some consecutive lines of one file. `lines` is the number of the last one."""

    source: str
    lines: int = 0
    records: int = 0
    rejected: int = 0
    dropped: int = 0
    blank: int = 0
    faults: int = 0
    last_rejected: int = 0
    last_fault: int = 0
    last_blank: int = 0


@dataclass(slots=True)
class Stretch:
    """Whole records that follow on from `tally`, at `offset` of their file."""

    data: bytes
    tally: Tally
    offset: int
    header: Header | None = None
    too_long: bool = False
    first_line: int = 0
    lines: pa.BinaryArray | None = None


@dataclass
class Chunk:
    """Lines, each with its line end. A line's `slot` is its index here; `starts` has each stretch's first."""

    stretches: list[Stretch]
    starts: list[int]
    count: int

    @cached_property
    def data(self) -> bytes:
        return b"".join([stretch.data for stretch in self.stretches])

    @property
    def lines(self) -> pa.BinaryArray:
        known = self.stretches[0].lines if len(self.stretches) == 1 else None
        return split(self.data) if known is None else known

    def locate(self, slot: int) -> tuple[Stretch, int]:
        """The stretch that a slot is in, and its line number."""
        index = bisect_right(self.starts, slot) - 1
        stretch = self.stretches[index]
        return stretch, stretch.first_line + slot - self.starts[index]

    def byte_offset(self, slot: int) -> tuple[Stretch, int]:
        """The stretch that a slot is in, and where its line begins in the file, whatever the sharding."""
        index = bisect_right(self.starts, slot) - 1
        stretch = self.stretches[index]
        return stretch, stretch.offset + self._offsets[slot] - self._offsets[self.starts[index]]

    @cached_property
    def _offsets(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self.data.split(b"\n")), initial=0))

    @cached_property
    def origins(self) -> tuple[pa.Array, pa.Array]:
        """The source file and the line number of every slot."""
        edges = pa.array([*self.starts, self.count], pa.int32())
        owner = pa.ListArray.from_arrays(edges, pa.nulls(self.count)).value_parent_indices()
        names = pa.array([stretch.tally.source for stretch in self.stretches], pa.string())
        shifts = pa.array([s.first_line - start for s, start in zip(self.stretches, self.starts, strict=True)])
        return names.take(owner), pc.add(shifts.take(owner), pa.arange(0, self.count))


def chunks(stretches: Iterable[Stretch], max_lines: int) -> Iterator[Chunk]:
    """Also numbers the lines. CSV rows, and a line that is too long, get chunks of their own."""
    chunk, size = Chunk([], [], 0), 0
    for whole in stretches:
        alone = whole.header is not None or whole.too_long
        for stretch, count in _cut(whole, max_lines):
            if chunk.count and (alone or size + len(stretch.data) > CHUNK_SIZE or chunk.count + count > max_lines):
                yield chunk
                chunk, size = Chunk([], [], 0), 0
            stretch.first_line = stretch.tally.lines + 1
            stretch.tally.lines += count
            chunk.stretches.append(stretch)
            chunk.starts.append(chunk.count)
            chunk.count, size = chunk.count + count, size + len(stretch.data)
            if alone:
                yield chunk
                chunk, size = Chunk([], [], 0), 0
    if chunk.count:
        yield chunk


def _cut(stretch: Stretch, max_lines: int) -> Iterator[tuple[Stretch, int]]:
    data = stretch.data if stretch.data.endswith(b"\n") else stretch.data + b"\n"
    start, size = 0, len(data) if stretch.header else len(data) // -(-len(data) // CHUNK_SIZE)
    while start < len(data):
        end = data.find(b"\n", min(start + size, len(data) - 1)) + 1
        part = Stretch(data[start:end], stretch.tally, stretch.offset + start, stretch.header, stretch.too_long)
        # Splitting costs no more than counting, and the column lane needs it anyway.
        part.lines = split(part.data) if end - start > _WORTH_SPLITTING else None
        count = part.data.count(b"\n") if part.lines is None else len(part.lines)
        if count > max_lines and not stretch.header:
            size = size * max_lines // count * 7 // 8
            continue
        yield part, count
        start = end
