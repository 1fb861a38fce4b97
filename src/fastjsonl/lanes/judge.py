"""Send one entity's records down the lanes, and keep the account of every one."""

import gc
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from fastjsonl.lanes.chunks import Chunk, Stretch, Tally, chunks
from fastjsonl.lanes.columns.compiler import Unsuited
from fastjsonl.lanes.columns.decoder import split
from fastjsonl.lanes.columns.lane import ColumnLane
from fastjsonl.lanes.columns.pacer import Pacer
from fastjsonl.lanes.entity import Catalog, Entity, LoadStamp
from fastjsonl.lanes.rejects import too_long
from fastjsonl.lanes.rows.csv_rows import CsvRows
from fastjsonl.lanes.rows.flow import Flow, Note
from fastjsonl.lanes.rows.json_lines import parse_lines
from fastjsonl.lanes.rows.lane import RowLane, Rows
from fastjsonl.lanes.rows.validation import NeedsInstances
from fastjsonl.lanes.unknown_keys import UNKNOWN, key_tree, sample_slots
from fastjsonl.schema.core import CoreSchema
from fastjsonl.schema.values import as_json
from fastjsonl.settings import MIB

_FLOW_RECORDS = 1024
_CHUNK_CELLS = 2_000_000


class Sink(Protocol):
    """Takes what the lanes give, in source order. `chunk` is None for the output of a batch transform."""

    notes: Counter[Note]

    def accept(self, rows: Rows, chunk: Chunk | None) -> None: ...

    def reject(self, tally: Tally | None, line_no: int | None, raw: str, detail: str, fault: bool) -> None: ...

    def end_chunk(self, column_lines: int, why_not: str | None) -> None: ...


@dataclass(frozen=True)
class _Source:
    """A chunk, and the way to the raw text of a slot."""

    chunk: Chunk
    raw: Callable[[int], bytes]


class Judge:
    """Lives as long as its worker, so that a model is compiled once."""

    def __init__(self, entity: Entity, catalog: Catalog, stamp: LoadStamp) -> None:
        schema = CoreSchema(entity.model)
        self._entity, self._stamp, self._limit = entity, stamp, entity.reader.max_line_size
        self._table = catalog.tables.get(entity.name)
        self._rows, self._keys = RowLane(entity, catalog), key_tree(schema)
        self._decimals = schema.holds(schema.root, {"decimal"})
        fields = sum(node["type"].endswith("-field") for node in schema.below(schema.root))
        self._max_lines = max(_FLOW_RECORDS, _CHUNK_CELLS // (fields + 16))
        self._pacer, self._batch = Pacer(), list[Any]()
        self._columns: ColumnLane | None = None
        self._barred = self._bar(catalog)

    def run(self, stretches: Iterable[Stretch], sink: Sink) -> None:
        for number, chunk in enumerate(chunks(stretches, self._max_lines)):
            with collector_paused():
                first, sample = chunk.stretches[0], sample_slots(chunk.count, opens_shard=not number)
                if first.too_long:
                    first.tally.records += 1
                    self._account(
                        Flow([], [], {0: too_long(self._limit)}), _Source(chunk, [first.data].__getitem__), sink
                    )
                    sink.end_chunk(0, None)
                elif first.header:
                    self._run_csv(chunk, CsvRows(first, first.header, self._limit), sample, sink)
                else:
                    self._run_json(chunk, sample, sink)

    def finish(self, sink: Sink) -> None:
        """Run a batch transform on all the records that `run` has kept for it."""
        records, self._batch = self._batch, []
        if not (records and self._entity.reshape):
            return
        records = self._entity.reshape.apply_batch(records, self._stamp.started)
        for start in range(0, len(records), _FLOW_RECORDS):
            given = records[start : start + _FLOW_RECORDS]
            self._note_unknown((given[at] for at in sample_slots(len(given), not start)), sink)
            flow = Flow(given, range(len(given)))
            for rows in self._rows.judge(flow):
                sink.accept(rows, None)
            sink.notes.update(flow.notes)
            for slot, rejection in sorted(flow.rejected.items()):
                sink.reject(None, None, *rejection.describe(_as_line(given[slot])), rejection.fault)
            sink.end_chunk(0, None)

    def _bar(self, catalog: Catalog) -> str | None:
        """Why no line of this entity can take the column lane."""
        entity = self._entity
        if not catalog.settings.column_lane:
            return "column_lane is off"
        if entity.reshape or entity.transform:
            return "it has a transform"
        if entity.branches:
            return "it has split_by"
        if isinstance(self._rows.plain_schema, NeedsInstances):
            return f"the model has {self._rows.plain_schema}"
        return None if self._table and self._table.columns else "it takes its types from its values"

    def _run_csv(self, chunk: Chunk, rows: CsvRows, sample: list[int], sink: Sink) -> None:
        tally = chunk.stretches[0].tally
        for flow in rows.flows(_FLOW_RECORDS):
            tally.records += len(flow.values) + len(flow.rejected) + len(flow.blank)
            for accepted in self._run_flow(flow, _Source(chunk, rows.raw), set(sample), sink):
                sink.accept(accepted, chunk)
        if rows.titles:
            sink.notes[self._entity.name, tally.source, "title lines skipped above the header"] += rows.titles
        sink.end_chunk(0, self._barred or "its input is CSV")

    def _run_json(self, chunk: Chunk, sample: list[int], sink: Sink) -> None:
        for stretch, start, end in zip(chunk.stretches, chunk.starts, [*chunk.starts[1:], chunk.count], strict=True):
            stretch.tally.records += end - start
        started = time.thread_time()
        taken = self._take(chunk, sample, sink) if not self._barred and self._pacer.wants_columns() else None
        if taken is None:
            lines = chunk.data.split(b"\n")[:-1]
            for rows in self._run_lines(lines, range(chunk.count), chunk, set(sample), sink):
                sink.accept(rows, chunk)
            self._pacer.saw_rows((time.thread_time() - started) / len(chunk.data))
            sink.end_chunk(0, self._barred or "the row lane is faster on this input")
            return
        accepted, left, left_slots = taken
        late = list(self._run_lines(left, left_slots, chunk, set(), sink))
        sink.accept(_in_source_order([accepted, *late]), chunk)
        self._pacer.saw_columns((time.thread_time() - started) / len(chunk.data), lambda: self._probe(chunk.data))
        sink.end_chunk(len(accepted.array), "no line has the plain shape of the model")

    def _take(self, chunk: Chunk, sample: list[int], sink: Sink) -> tuple[Rows, list[bytes], list[int]] | None:
        table, schema = self._table, self._rows.plain_schema
        assert table and table.columns and not isinstance(schema, NeedsInstances)  # noqa: PT018
        lines = split(chunk.data)
        records = self._parse([lines[slot].as_py()[:-1] for slot in sample], sample).values
        try:
            if self._columns is None:
                self._columns = ColumnLane(schema, table.columns, records, self._limit)
        except Unsuited as reason:
            self._barred = str(reason)
            return None
        self._note_unknown(records, sink)
        taken = self._columns.take(lines, chunk.data)
        if 10 * len(taken.left) > 9 * chunk.count:
            self._columns = None  # the input is no longer like the sample
        return Rows(table, taken.rows, taken.slots), taken.left, taken.left_slots

    def _probe(self, data: bytes) -> float:
        """The row lane's seconds for a byte. The model runs no code of the user's, so a trial does no harm."""
        end = data.find(b"\n", len(data) // 6)
        started = time.thread_time()
        lines = data[:end].split(b"\n")
        flow = self._parse(lines, range(len(lines)))
        self._rows.judge(flow)
        for slot, rejection in flow.rejected.items():
            rejection.describe(lines[slot])
        return (time.thread_time() - started) / (end + 1)

    def _parse(self, lines: list[bytes], slots: Sequence[int]) -> Flow:
        return parse_lines(lines, slots, self._limit, self._decimals)

    def _run_lines(
        self, lines: list[bytes], slots: Sequence[int], chunk: Chunk, sample: set[int], sink: Sink
    ) -> Iterator[Rows]:
        raw = lines.__getitem__ if len(lines) == chunk.count else dict(zip(slots, lines, strict=True)).__getitem__
        size = max(1, min(_FLOW_RECORDS, MIB * chunk.count // len(chunk.data)))
        for at in range(0, len(lines), size):
            flow = self._parse(lines[at : at + size], slots[at : at + size])
            yield from self._run_flow(flow, _Source(chunk, raw), sample, sink)

    def _run_flow(self, flow: Flow, source: _Source, sample: set[int], sink: Sink) -> list[Rows]:
        self._rows.reshape(flow, self._stamp, self._identifier(source))
        if self._entity.reshape and self._entity.reshape.is_batch:
            self._batch += flow.values
            accepted = []
        else:
            owners = flow.owners
            sampled = [bisect_left(owners, slot) for slot in sample if owners and owners[0] <= slot <= owners[-1]]
            self._note_unknown((flow.values[at] for at in sampled if owners[at] in sample), sink)
            accepted = self._rows.judge(flow)
        self._account(flow, source, sink)
        return accepted

    def _identifier(self, source: _Source) -> Callable[[int], bytes]:
        """Names a record by its load, file and byte offset, none of which depends on the sharding."""
        chunk = source.chunk

        def identify(slot: int) -> bytes:
            stretch, line_no = chunk.locate(slot)
            offsets = chunk.offsets
            offset = stretch.offset + offsets[slot] - offsets[slot - (line_no - stretch.first_line)]
            return f"{self._stamp.number}/{self._entity.name}/{stretch.tally.source}/{offset}/".encode() + source.raw(
                slot
            )

        return identify

    def _note_unknown(self, records: Iterable[Any], sink: Sink) -> None:
        for record in records:
            for path in set(self._keys.unknown(record)):
                sink.notes[self._entity.name, path, UNKNOWN] += 1

    @staticmethod
    def _account(flow: Flow, source: _Source, sink: Sink) -> None:
        locate = source.chunk.locate
        sink.notes.update(flow.notes)
        for slot in flow.dropped:
            locate(slot)[0].tally.dropped += 1
        for stretch, line_no in map(locate, flow.blank):
            stretch.tally.blank += 1
            stretch.tally.last_blank = max(stretch.tally.last_blank, line_no)
        for slot in sorted(flow.rejected):
            (stretch, line_no), rejection = locate(slot), flow.rejected[slot]
            stretch.tally.rejected += 1
            stretch.tally.faults += rejection.fault
            stretch.tally.last_rejected = line_no
            stretch.tally.last_fault = line_no if rejection.fault else 0
            sink.reject(stretch.tally, line_no, *rejection.describe(source.raw(slot)), rejection.fault)


def _in_source_order(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    slots = pa.concat_arrays([pa.array(rows.slots, pa.int64()) for rows in parts])
    order = pc.sort_indices(slots)
    return Rows(parts[0].table, pa.concat_arrays([rows.array for rows in parts]).take(order), slots.take(order))


def _as_line(record: Any) -> bytes:
    try:
        return as_json(record).encode("utf-8", "backslashreplace")
    except (TypeError, ValueError):
        return ascii(record).encode()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Records are many and short-lived, so the cycle collector would scan them in vain."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
