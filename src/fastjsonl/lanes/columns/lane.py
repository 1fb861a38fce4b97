"""The column lane. It only ever accepts: every line in doubt is left for the row lane."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastjsonl.lanes.columns import decoder
from fastjsonl.lanes.columns.compiler import Compiler, Unsuited
from fastjsonl.lanes.columns.wires import Object, odd_floats
from fastjsonl.lanes.lines import has_null, text_of
from fastjsonl.lanes.rows.json_lines import inexact_lines
from fastjsonl.schema import arrays
from fastjsonl.schema.columns import Struct
from fastjsonl.schema.core import Node


@dataclass(frozen=True)
class Taken:
    """The rows that the lane accepted with their slots, and the lines that it left with theirs.

    `sampled` has those accepted lines of the sample that may hold a key unknown to the model.
    """

    rows: pa.StructArray
    slots: pa.Array
    left: list[bytes]
    left_slots: list[int]
    sampled: list[bytes]


class ColumnLane:
    """Raises Unsuited for a model that it cannot serve."""

    def __init__(self, schema: Node, columns: Struct, sample: list[Any], max_line_size: int) -> None:
        self._compiled = Compiler()
        self._wire = self._compiled.wire(schema, {}, columns, sample, "")
        if not isinstance(self._wire, Object) or not self._wire.members:
            raise Unsuited("the model is not a plain object")
        self._types = {mark: self._wire.decoded_type(mark) for mark in (None, decoder.NULL_MARK)}
        self._patterns = {mark: decoder.shape_pattern(kind) for mark, kind in self._types.items()}
        self._columns, self._max_line_size = columns, max_line_size
        self._sieve_first = False

    def take(self, every: pa.BinaryArray, data: bytes, sample: list[int]) -> Taken:
        """`every` is `data`, split into lines."""
        lines, slots = _only(self._candidates(every, data), every, pa.arange(0, len(every)))
        mark = None
        if self._compiled.marked_keys and has_null(data):
            mark = decoder.NULL_MARK
            if b"\\" in data:
                lines, slots = _only(pc.invert(decoder.has_escaped_null_key(lines)), lines, slots)
            lines = decoder.mark_nulls(lines, self._compiled.marked_keys)
        decoded, slots = self._decode(lines, slots, mark)
        if decoded is None:
            rows = pa.array([], self._columns.type)
        else:
            rows, doubts = self._wire.convert(decoded, mark)
            if doubts := doubts | odd_floats(decoded):
                rows, slots = _only(arrays.all_but(len(rows), doubts), rows, slots)
        left, left_slots = [], []
        if len(slots) < len(every):
            is_left = arrays.all_but(len(every), slots)
            left = text_of(every.filter(is_left)).to_pybytes().split(b"\n")[:-1]
            left_slots = arrays.places(is_left)
        sampled = set(sample).difference(left_slots) if self._compiled.ignores_keys else ()
        return Taken(rows, slots, left, left_slots, [every[slot].as_py()[:-1] for slot in sampled])

    def _candidates(self, lines: pa.BinaryArray, data: bytes) -> pa.BooleanArray:
        fit = decoder.in_braces(lines)
        if len(data) > self._max_line_size:
            fit = pc.and_(fit, pc.less_equal(pc.binary_length(lines), self._max_line_size))
        if b"\0" in data:  # the decoder would take it for the end of the text
            fit = pc.and_not(fit, pc.match_substring(lines, "\0"))
        if self._compiled.reads_decimals_as_floats:
            fit = pc.and_(fit, arrays.all_but(len(lines), inexact_lines(data, decimals=True)))
        return fit

    def _decode(self, lines: pa.BinaryArray, slots: pa.Array, mark: str | None) -> tuple[pa.Array | None, pa.Array]:
        """One bad line fails a whole decoding, so after a failure a pattern sieves the lines first."""
        kind = self._types[mark]
        if len(lines) and not self._sieve_first and (decoded := decoder.decode(lines, kind)) is not None:
            return decoded, slots
        try:
            shaped = pc.match_substring_regex(lines, self._patterns[mark])
            self._sieve_first = shaped.false_count > 0
            lines, slots = _only(shaped, lines, slots)
        except pa.ArrowInvalid:  # the model is too large for the regular-expression engine
            pass
        runs = list(decoder.decode_around(lines, kind)) if len(lines) else []
        if len(runs) == 1 and len(runs[0][1]) == len(lines):
            return runs[0][1], slots
        kept = pa.concat_arrays([slots[:0], *(slots.slice(start, len(run)) for start, run in runs)])
        return (pa.concat_arrays([run for _, run in runs]) if runs else None), kept


def _only(mask: pa.BooleanArray, values: pa.Array, slots: pa.Array) -> tuple[pa.Array, pa.Array]:
    return (values.filter(mask), slots.filter(mask)) if mask.false_count else (values, slots)
