"""Run one shard: read its slices, judge their records, and leave pieces."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from fastjsonl.errors import RunError, printable
from fastjsonl.lanes.chunks import Stretch, Tally
from fastjsonl.lanes.entity import Entity
from fastjsonl.lanes.judge import Judge
from fastjsonl.lanes.pieces import Piece, PieceWriter
from fastjsonl.settings import MIB
from fastjsonl.sources.blocks import Block, Digest, Reader
from fastjsonl.sources.files import SourceFile, UnreadableFile

BATCH_LIMIT = 256 * MIB
MOST_NOTES = 200


@dataclass(frozen=True)
class Refusal:
    """Why a file was refused: `summary` for the report, `detail` for its reject."""

    summary: str
    detail: str

    @classmethod
    def unreadable(cls, name: str, cause: object) -> "Refusal":
        return cls(printable(f"Cannot read {name}: {cause}"), printable(f"Cannot read {name}: {cause}"))


@dataclass(frozen=True)
class Slice:
    """What a shard reads of one file: all from `start`, the range up to `stop`, or one `spooled` block."""

    file: SourceFile
    start: int = 0
    stop: int | None = None
    lines_before: int = 0
    spooled: tuple[Block, str] | None = None
    refusal: Refusal | None = None

    def blocks(self, reader: Reader) -> Iterator[Block]:
        if self.spooled:
            block, path = self.spooled
            yield replace(block, data=Path(path).read_bytes())
        elif not self.refusal:
            yield from reader.blocks(self.file, self.start, self.stop)


@dataclass(frozen=True)
class Shard:
    """A part of one file, or several small files. `size` is how many of the input's raw bytes it stands for."""

    entity: str
    slices: tuple[Slice, ...]
    size: int

    def remove_spool(self) -> None:
        if spooled := self.slices[0].spooled:
            Path(spooled[1]).unlink(missing_ok=True)

    def __str__(self) -> str:
        first, last = self.slices[0], self.slices[-1]
        if first is not last:
            return f"{first.file.name} to {last.file.name} ({len(self.slices)} files)"
        stop = first.start + sum(length for length, _ in first.spooled[0].digests) if first.spooled else first.stop
        return f"{first.file.name}, bytes {first.start} to {first.file.size if stop is None else stop}"


@dataclass
class Reading(Tally):
    """A tally, with what identifies the bytes behind it."""

    lines_before: int = 0
    digests: list[Digest] = field(default_factory=list)
    fingerprint: str | None = None
    ends_open: bool = False
    is_csv: bool = False

    def take(self, block: Block) -> Stretch:
        self.digests += block.digests
        self.fingerprint = self.fingerprint or block.fingerprint
        self.ends_open, self.is_csv = block.ends_open, block.header is not None
        return Stretch(block.data, self, block.offset, block.header, block.too_long)


@dataclass(frozen=True)
class Harvest:
    """What came of some whole files, of a part of one file, or of one refusal."""

    readings: list[Reading]
    pieces: list[Piece]
    notes: list[tuple[str, str, str, int]]
    column_lines: int = 0
    why_row_lane: str | None = None
    lineless_rejects: int = 0
    lineless_faults: int = 0
    refusal: Refusal | None = None

    @classmethod
    def of(cls, sink: PieceWriter, readings: list[Reading], refusal: Refusal | None = None) -> "Harvest":
        sink.close()
        notes = [(table, printable(key), what, n) for (table, key, what), n in sorted(sink.notes.items())[:MOST_NOTES]]
        lane = (sink.column_lines, sink.why_row_lane)
        return cls(readings, sink.pieces, notes, *lane, sink.lineless_rejects, sink.lineless_faults, refusal)


def run_shard(shard: Shard, entity: Entity, judge: Judge, folder: Path) -> list[Harvest]:
    """Small files share their pieces. A file of several blocks has its own, which go if it turns out damaged."""
    harvests: list[Harvest] = []
    waiting: list[tuple[Reading, list[Stretch]]] = []
    is_batch = entity.reshape is not None and entity.reshape.is_batch
    size = 0

    def reap(readings: list[Reading], stretches: Iterable[Stretch], last: bool = False) -> Harvest:
        sink = PieceWriter(folder, entity.name)
        judge.run(stretches, sink)
        if last:
            judge.finish(sink)
        return Harvest.of(sink, readings)

    def flush(last: bool = False) -> None:
        if waiting or (last and is_batch):
            stretches = chain.from_iterable(stretches for _, stretches in waiting)
            harvests.append(reap([reading for reading, _ in waiting], stretches, last))
            waiting.clear()

    for part in shard.slices:
        reading, refusal = (
            Reading(part.file.name, lines=part.lines_before, lines_before=part.lines_before),
            part.refusal,
        )
        try:
            stretches = map(reading.take, part.blocks(entity.reader))
            head = _at_most(stretches, BATCH_LIMIT - size if is_batch else None, entity)
            if is_batch or len(head) < 2:
                waiting += [] if refusal else [(reading, head)]
                size += sum(len(stretch.data) for stretch in head)
            else:
                flush()
                harvests.append(reap([reading], chain(_emptying(head), stretches)))
        except UnreadableFile as error:
            refusal = Refusal.unreadable(part.file.name, error)
        if refusal or (size >= entity.reader.block_size and not is_batch):
            flush()
            size = size if is_batch else 0
        if refusal:
            sink = PieceWriter(folder, entity.name)
            sink.reject(reading, None, None, refusal.detail, False)
            harvests.append(Harvest.of(sink, [Reading(part.file.name)], refusal))
    flush(last=True)
    return harvests


def _at_most(stretches: Iterator[Stretch], batch_room: int | None, entity: Entity) -> list[Stretch]:
    """The first two stretches or, for a batch transform, all of them."""
    head = []
    for stretch in stretches:
        head.append(stretch)
        if batch_room is None and len(head) == 2:
            break
        if batch_room is not None and (batch_room := batch_room - len(stretch.data)) < 0:
            raise RunError(too_much_for_batch(entity.name))
    return head


def _emptying(stretches: list[Stretch]) -> Iterator[Stretch]:
    while stretches:
        yield stretches.pop(0)


def too_much_for_batch(table: str) -> str:
    return f'table "{table}": a batch transform takes at most {BATCH_LIMIT // MIB} MiB of input; use mode: record'
