"""Wires: each says how one place of a record is decoded, and brings the decoded array to its column.

A wire holds no validation rule. It asks the field's own pydantic-core validator about the distinct
values, and doubts every position for which it does not get a plain yes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import ValidationError

from fastjsonl.schema import arrays
from fastjsonl.schema.columns import Column, Misfits, Scalar

Converted = tuple[pa.Array, set[int]]
ValidateAll = Callable[[list[Any]], list[Any]]


class Wire(Protocol):
    def decoded_type(self, null_mark: str | None) -> pa.DataType:
        """With a `null_mark`, the type has a flag named `<key><null_mark>` for each key in need of one."""

    def convert(self, decoded: pa.Array, null_mark: str | None) -> Converted:
        """The column's array, and the positions in doubt. Nulls stay null, for the parent to judge."""


@dataclass(frozen=True)
class Leaf:
    """Without `validate`, every value of the decoded type is valid as it is.

    A `bounded` field takes a range of numbers or of lengths, so that a yes for the two extremes is one for all between.
    With `iso_text`, Arrow reads the text that Pydantic has accepted, which is ten times as fast as going by objects.
    """

    decoded: pa.DataType
    column: Scalar
    validate: ValidateAll | None = None
    bounded: bool = False
    iso_text: bool = False

    def decoded_type(self, null_mark: str | None) -> pa.DataType:
        return self.decoded

    def convert(self, decoded: pa.Array, null_mark: str | None) -> Converted:
        if self.validate is None:
            return decoded, set()
        if self.bounded and not _verdicts(self.validate, _extremes(decoded))[1]:
            return decoded, set()
        encoded = decoded.dictionary_encode()
        distinct = encoded.dictionary.to_pylist()
        results, refused = _verdicts(self.validate, distinct)
        if self.decoded == self.column.type and self.column.native and results == distinct:
            return decoded, _holding(encoded, refused)
        misfits = Misfits()
        if refused or not self.iso_text or (stored := self._read_iso(encoded.dictionary)) is None:
            stored = self.column.build(results, misfits)
        return stored.take(encoded.indices), _holding(encoded, refused | misfits.values.keys())

    def _read_iso(self, texts: pa.Array) -> pa.Array | None:
        try:
            stored = texts.cast(self.column.type)
        except pa.ArrowInvalid:
            return None
        return stored if self.column.sound is None or self.column.sound(stored) else None


@dataclass(frozen=True)
class Items:
    item: Wire
    takes_null: bool
    column: Column
    validate_lengths: ValidateAll | None

    def decoded_type(self, null_mark: str | None) -> pa.DataType:
        return pa.list_(self.item.decoded_type(null_mark))

    def convert(self, decoded: pa.Array, null_mark: str | None) -> Converted:
        items, doubts = self.item.convert(decoded.values, null_mark)
        if decoded.values.null_count and not self.takes_null:
            doubts.update(arrays.places(decoded.values.is_null()))
        doubts = _parents(decoded, doubts)
        if self.validate_lengths:
            lengths = decoded.value_lengths().dictionary_encode()
            blanks = [[None] * length for length in lengths.dictionary.to_pylist()]
            doubts |= _holding(lengths, _verdicts(self.validate_lengths, blanks)[1])
        own_buffers = decoded.buffers()[:2]
        return pa.Array.from_buffers(self.column.type, len(decoded), own_buffers, children=[items]), doubts


@dataclass(frozen=True)
class Member:
    """A field. `default` holds the one value that a missing key stands for, or is None if the key is required."""

    key: str
    wire: Wire
    takes_null: bool
    default: pa.Array | None

    @property
    def tells_null_from_missing(self) -> bool:
        """The decoder gives null for both, so such a key needs a mark on its explicit nulls."""
        return self.takes_null if self.default is None else not (self.takes_null and self.default.null_count)


@dataclass(frozen=True)
class Object:
    """`ignored` keys are decoded too, because the decoder does not check the syntax of what it skips."""

    members: tuple[Member, ...]
    ignored: dict[str, pa.DataType]
    column: Column
    marked_keys: set[str]

    def decoded_type(self, null_mark: str | None) -> pa.DataType:
        fields = {member.key: member.wire.decoded_type(null_mark) for member in self.members} | self.ignored
        flags = {key + null_mark: pa.bool_() for key in fields if key in self.marked_keys} if null_mark else {}
        return pa.struct(fields | flags)

    def convert(self, decoded: pa.Array, null_mark: str | None) -> Converted:
        dense = decoded.drop_null() if decoded.null_count else decoded
        children = dict(zip(dense.type.names, dense.flatten(), strict=True))
        columns, doubts = [], set()
        for member in self.members:
            child = children[member.key]
            flag = children.get(member.key + null_mark) if null_mark else None
            column, own = member.wire.convert(child, null_mark)
            doubts |= own
            missing = child.is_null() if child.null_count else None
            if flag is not None and flag.null_count < len(flag):
                explicit = flag.is_valid()
                doubts.update(arrays.places(pc.and_(explicit, child.is_valid()) if member.takes_null else explicit))
                missing = pc.and_not(child.is_null(), explicit)
            if missing is not None and member.default is None:
                doubts.update(arrays.places(missing))
            elif missing is not None and member.default is not None and not member.default.null_count:
                column = arrays.overlay(column, missing, member.default)
            columns.append(column)
        fields = list(self.column.type)
        columns += [pa.nulls(len(dense), field.type) for field in fields[len(columns) :]]
        built = pa.StructArray.from_arrays(columns, fields=fields)
        if dense is decoded:
            return built, doubts
        present = decoded.is_valid()
        return arrays.spread(built, present), _among(pc.indices_nonzero(present), doubts)


def odd_floats(decoded: pa.Array) -> set[int]:
    """The positions that hold a float which the decoder may have read otherwise than `json.loads`: -0, Inf, NaN."""
    if pa.types.is_struct(decoded.type):
        return set().union(*(odd_floats(decoded.field(at)) for at in range(decoded.type.num_fields)))
    if pa.types.is_list(decoded.type):
        return _parents(decoded, odd_floats(decoded.values))
    if not pa.types.is_floating(decoded.type):
        return set()
    minus_zero = pc.equal(decoded.view(pa.int64()), pa.scalar(-(2**63), pa.int64()))
    return set(arrays.places(pc.or_(minus_zero, pc.invert(pc.is_finite(decoded)))))


def _extremes(decoded: pa.Array) -> list[Any]:
    if decoded.type != pa.string():
        return list(pc.min_max(decoded).as_py().values())
    lengths = pc.utf8_length(decoded)
    edges = [edge for edge in pc.min_max(lengths).values() if edge.is_valid]
    return [decoded[pc.index(lengths, edge).as_py()].as_py() for edge in edges]


def _verdicts(validate: ValidateAll, values: list[Any]) -> tuple[list[Any], set[int]]:
    """The validated values, with None for those that were refused, and their positions."""
    try:
        return validate(values), set()
    except ValidationError as error:
        entries = error.errors(include_url=False, include_context=False, include_input=False)
        refused = {int(entry["loc"][0]) for entry in entries}
    except Exception:  # such as an OSError from FilePath; the row lane will find the line, and say what happened
        return [None] * len(values), set(range(len(values)))
    rest = [at for at in range(len(values)) if at not in refused]
    results, later = _verdicts(validate, [values[at] for at in rest])
    by_position = dict(zip(rest, results, strict=True))
    return list(map(by_position.get, range(len(values)))), refused | {rest[at] for at in later}


def _holding(encoded: pa.DictionaryArray, entries: set[int]) -> set[int]:
    if not entries:
        return set()
    return set(arrays.places(pc.is_in(encoded.indices, pa.array(list(entries), encoded.indices.type))))


def _parents(lists: pa.ListArray, positions: set[int]) -> set[int]:
    return _among(lists.value_parent_indices(), positions) if positions else set()


def _among(values: pa.Array, positions: set[int]) -> set[int]:
    return set(values.take(pa.array(list(positions), pa.int64())).to_pylist())
