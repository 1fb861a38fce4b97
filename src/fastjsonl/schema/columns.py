"""Columns: each turns a list of Python values into an Arrow array, and names the values that do not fit.

`pa.array` alone would truncate, split or drop such values in silence. The checks here run on whole
lists at C speed, and look at single values only when a list holds something unusual.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain, repeat
from operator import itemgetter
from types import NoneType
from typing import Any

import pyarrow as pa

from fastjsonl.schema import arrays
from fastjsonl.schema.values import as_json, in_order, plain, wrong_type

EXTRA = "_extra"
Path = tuple[str | int, ...]


@dataclass
class Misfits:
    """What went wrong in one `build`: values that do not fit, by position, and keys without a column, by path."""

    values: dict[int, tuple[Path, str]] = field(default_factory=dict)
    keys: Counter[str] = field(default_factory=Counter)

    def adopt(self, inner: "Misfits", locate: Callable[[int], tuple[int, Path]], prefix: str = "") -> None:
        """Take over a child's misfits. `locate` gives a child position's own position here, and the way to it."""
        for at, (path, why) in sorted(inner.values.items()):
            position, steps = locate(at)
            self.values.setdefault(position, ((*steps, *path), why))
        for key, count in inner.keys.items():
            self.keys[prefix + key] += count


@dataclass(frozen=True, kw_only=True)
class Column(ABC):
    kind: str
    nullable: bool = False
    comment: str | None = field(default=None, compare=False)

    @property
    @abstractmethod
    def type(self) -> pa.DataType: ...

    @abstractmethod
    def build(self, values: Sequence[Any], misfits: Misfits) -> pa.Array:
        """An array as long as `values`. It holds anything at the positions that it adds to `misfits`."""

    def field(self, name: str) -> pa.Field:
        metadata = {"pydantic_type": self.kind} | ({"comment": self.comment} if self.comment else {})
        return pa.field(name, self.type, self.nullable, metadata)

    def item_field(self, name: str) -> pa.Field:
        """The field of a list's items or a map's values: nullable, as other tools write it."""
        return pa.field(name, self.type, metadata={"pydantic_type": "json"} if self.kind == "json" else None)

    def _convert_each(self, values: Sequence[Any], convert: Callable[[Any], Any], misfits: Misfits) -> list[Any]:
        converted = []
        for position, value in enumerate(values):
            try:
                value = value if type(value) in _BUILT_IN else plain(value)
                if value is None and not self.nullable:
                    raise ValueError("the column cannot be null, but the value is missing or None")
                converted.append(None if value is None else convert(value))
            except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
                misfits.values.setdefault(position, ((), str(error)))
                converted.append(None)
        return converted


_BUILT_IN = frozenset({str, int, float, bool, list, dict, NoneType})


@dataclass(frozen=True, kw_only=True)
class Scalar(Column):
    """Values of the `native` types go to Arrow as they are, if `sound` holds for the result; others go by `convert`."""

    arrow: pa.DataType
    convert: Callable[[Any], Any]
    native: frozenset[object] = frozenset()
    sound: Callable[[pa.Array], bool] | None = None

    @property
    def type(self) -> pa.DataType:
        return self.arrow

    def build(self, values: Sequence[Any], misfits: Misfits) -> pa.Array:
        types = set(map(type, values))
        if self.nullable:
            types.discard(NoneType)
        if types <= self.native:
            try:
                array = pa.array(values, self.arrow)
                if self.sound is None or self.sound(array):
                    return array
            except (ValueError, OverflowError):
                pass
        converted = self._convert_each(values, self.convert, misfits)
        try:
            return pa.array(converted, self.arrow)
        except (ValueError, OverflowError):
            return pa.array([self._held(value, at, misfits) for at, value in enumerate(converted)], self.arrow)

    def _held(self, value: Any, position: int, misfits: Misfits) -> Any:
        try:
            pa.scalar(value, self.arrow)
        except UnicodeError:
            misfits.values[position] = ((), "the text has a lone surrogate, which Parquet's UTF-8 cannot hold")
        except (ValueError, OverflowError):
            misfits.values[position] = ((), f"the value is outside what a column of {self.arrow} can hold")
        else:
            return value
        return None


JSON = Scalar(kind="json", arrow=pa.string(), convert=as_json, nullable=True)


@dataclass(frozen=True, kw_only=True)
class _Container(Column):
    def build(self, values: Sequence[Any], misfits: Misfits) -> pa.Array:
        types = set(map(type, values))
        if types <= {self._native}:
            return self._build_present(values, misfits)
        if not (self.nullable and types <= {self._native, NoneType}):
            values = self._convert_each(values, self._as_native, misfits)
        present = [position for position, value in enumerate(values) if value is not None]
        inner = Misfits()
        array = self._build_present([values[position] for position in present], inner)
        misfits.adopt(inner, lambda at: (present[at], ()))
        return arrays.spread(array, pa.array([value is not None for value in values], pa.bool_()))

    @property
    def _native(self) -> object:
        return dict

    def _as_native(self, value: Any) -> Any:
        if not isinstance(value, Mapping):
            raise wrong_type(value, "objects")
        return dict(value)

    @abstractmethod
    def _build_present(self, values: Sequence[Any], misfits: Misfits) -> pa.Array: ...


def _build_items(
    column: Column, items: list[Any], offsets: list[int], misfits: Misfits, keys: list[Any] | None = None
) -> pa.Array:
    def locate(at: int) -> tuple[int, Path]:
        owner = bisect_right(offsets, at) - 1
        return owner, (str(keys[at]) if keys else at - offsets[owner],)

    inner = Misfits()
    array = column.build(items, inner)
    misfits.adopt(inner, locate)
    return array


@dataclass(frozen=True, kw_only=True)
class ListOf(_Container):
    item: Column
    kind: str = "array"

    @cached_property
    def type(self) -> pa.DataType:
        return pa.list_(self.item.item_field("element"))

    @property
    def _native(self) -> object:
        return list

    def _as_native(self, value: Any) -> Any:
        if not isinstance(value, list | tuple | deque | Set):
            raise wrong_type(value, "lists")
        return in_order(value) if isinstance(value, Set) else list(value)

    def _build_present(self, values: Sequence[Any], misfits: Misfits) -> pa.Array:
        offsets = list(accumulate(map(len, values), initial=0))
        items = _build_items(self.item, list(chain.from_iterable(values)), offsets, misfits)
        return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items, self.type)


@dataclass(frozen=True, kw_only=True)
class MapOf(_Container):
    key: Column
    value: Column
    kind: str = "map"

    @cached_property
    def type(self) -> pa.DataType:
        return pa.map_(self.key.type, self.value.item_field("value"))

    def _build_present(self, values: Sequence[Any], misfits: Misfits) -> pa.Array:
        offsets = list(accumulate(map(len, values), initial=0))
        names = list(chain.from_iterable(values))
        keys = _build_items(self.key, names, offsets, misfits, names)
        items = _build_items(self.value, list(chain.from_iterable(map(dict.values, values))), offsets, misfits, names)
        return pa.MapArray.from_arrays(pa.array(offsets, pa.int32()), arrays.without_nulls(keys), items, self.type)


@dataclass(frozen=True, kw_only=True)
class Struct(_Container):
    """A struct, or a table's rows. With `keeps_extra`, keys without a column go to `_extra` as JSON text."""

    columns: dict[str, Column]
    keeps_extra: bool = False
    positional: bool = False
    kind: str = "object"

    @cached_property
    def type(self) -> pa.DataType:
        fields = [column.field(name) for name, column in self.columns.items()]
        return pa.struct([*fields, JSON.field(EXTRA)] if self.keeps_extra else fields)

    def with_column(self, name: str, column: Column) -> "Struct":
        return replace(self, columns=self.columns | {name: column})

    def _as_native(self, value: Any) -> Any:
        if self.positional and isinstance(value, tuple | list) and len(value) == len(self.columns):
            return dict(zip(self.columns, value, strict=True))
        return super()._as_native(value)

    def _build_present(self, values: Sequence[Any], misfits: Misfits) -> pa.Array:
        built, complete = [], True
        for name, column in self.columns.items():
            try:
                cells = list(map(itemgetter(name), values))
            except KeyError:
                cells, complete = list(map(dict.get, values, repeat(name))), False
            built.append(_build_field(name, column, cells, misfits))
        if complete and sum(map(len, values)) == len(values) * len(self.columns):
            extras: list[Any] = [None] * len(values) if self.keeps_extra else []
        else:
            extras = [self._extra(value) for value in values]
        if self.keeps_extra:
            built.append(_build_field(EXTRA, JSON, extras, misfits))
        else:
            misfits.keys.update(str(key) for extra in extras if extra for key in extra)
        if not built:
            return pa.array([{}] * len(values), self.type)
        return pa.StructArray.from_arrays(built, fields=list(self.type))

    def _extra(self, value: dict[str, Any]) -> dict[str, Any] | None:
        if value.keys() <= self.columns.keys():
            return None
        return {key: item for key, item in value.items() if key not in self.columns}


def _build_field(name: str, column: Column, cells: list[Any], misfits: Misfits) -> pa.Array:
    inner = Misfits()
    array = column.build(cells, inner)
    if inner.values or inner.keys:
        misfits.adopt(inner, lambda at: (at, (name,)), f"{name}.")
    return array
