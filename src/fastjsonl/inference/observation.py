"""The shape of a batch of records, worked out a column at a time."""

from collections import defaultdict
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

from fastjsonl.inference.formats import ALL_FORMATS, formats_of, is_unicode
from fastjsonl.inference.shape import MAX_COLUMNS, MAX_KEYS, Shape, bounded

MAX_DEPTH = 16


def observe(records: list[dict[str, Any]], *, cells: bool = False) -> Shape:
    """The shape of parsed JSON objects or, with `cells`, of CSV rows without their empty cells."""
    return _observe(records, 0, cells)


def _observe(values: list[Any], depth: int, cells: bool) -> Shape:
    types = frozenset(map(type, values))
    if depth == MAX_DEPTH:
        return Shape(len(values), types, opaque=True)

    def only(kind: type) -> list[Any]:
        if kind not in types:
            return []
        return values if len(types) == 1 else [value for value in values if type(value) is kind]

    ints, texts, lists, objects = only(int), only(str), only(list), only(dict)
    columns = _columns(objects) if objects else {}
    opaque = not (is_unicode("".join(texts)) and is_unicode("".join(columns)))
    max_keys = MAX_KEYS if depth else MAX_COLUMNS
    rest = None
    if len(columns) > max_keys:
        # `bounded` would pool these too, but only after each had been observed on its own.
        pooled = [value for column in columns.values() if len(column) < len(objects) for value in column]
        rest = _observe(pooled, depth + 1, cells) if pooled else Shape()
        columns = {key: column for key, column in columns.items() if len(column) == len(objects)}
    shape = Shape(
        count=len(values),
        types=types,
        opaque=opaque,
        int_bits=max(max(ints), ~min(ints)).bit_length() if ints else 0,
        formats=formats_of(texts, cells=cells) if texts else ALL_FORMATS,
        items=_observe(list(chain.from_iterable(lists)), depth + 1, cells) if any(lists) else None,
        objects=len(objects),
        fields={key: _observe(column, depth + 1, cells) for key, column in columns.items()},
        rest=rest,
    )
    return bounded(shape, max_keys)


def _columns(objects: list[dict[str, Any]]) -> dict[str, list[Any]]:
    if len(set(map(len, objects))) == 1:
        with suppress(KeyError):
            return {key: list(map(itemgetter(key), objects)) for key in objects[0]}
    columns: dict[str, list[Any]] = defaultdict(list)
    for entries in objects:
        for key, value in entries.items():
            columns[key].append(value)
    return columns
