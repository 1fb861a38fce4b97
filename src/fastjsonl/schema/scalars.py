"""The scalar columns: the type table."""

import ipaddress
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import PurePath
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from fastjsonl.schema import values
from fastjsonl.schema.columns import Scalar

MAX_DECIMAL_DIGITS = 38
_FIRST_INSTANT, _LAST_INSTANT = (pa.scalar(edge).value for edge in (datetime.min, datetime.max))


def _scalar(kind: str, arrow: pa.DataType, convert: Callable[[Any], Any], *native: type) -> Scalar:
    return Scalar(kind=kind, arrow=arrow, convert=convert, native=frozenset(native))


def _within_the_calendar(instants: pa.Array) -> bool:
    low, high = (edge.value for edge in pc.min_max(instants).values())
    return low is None or bool(low >= _FIRST_INSTANT and high <= _LAST_INSTANT)


BOOLEAN = _scalar("boolean", pa.bool_(), values.as_bool, bool)
INTEGER = _scalar("integer", pa.int64(), values.as_int, int)
NUMBER = _scalar("number", pa.float64(), values.as_float, float, int)
STRING = _scalar("string", pa.string(), values.as_text, str)
BINARY = _scalar("binary", pa.binary(), values.as_bytes, bytes)
DATE = _scalar("date", pa.date32(), values.as_date, date)
INSTANT = replace(
    _scalar("date-time", pa.timestamp("us", tz="UTC"), values.as_instant, datetime), sound=_within_the_calendar
)
NAIVE = _scalar("date-time-naive", pa.timestamp("us"), values.as_naive)
TIME = _scalar("time", pa.time64("us"), values.as_time)
NULL = replace(_scalar("null", pa.null(), values.as_text), nullable=True)
DURATION, UUID_TEXT, PATH, IP = (replace(STRING, kind=kind) for kind in ("duration", "uuid", "path", "ip"))

_BY_CLASS: tuple[tuple[type | tuple[type, ...], Scalar], ...] = (
    *((bool, BOOLEAN), (int, INTEGER), (float, NUMBER), (str, STRING), ((bytes, bytearray), BINARY)),
    *((datetime, INSTANT), (date, DATE), (time, TIME), (timedelta, DURATION), (Decimal, NUMBER)),
    *((UUID, UUID_TEXT), (PurePath, PATH), (type(None), NULL)),
    ((ipaddress.IPv4Address, ipaddress.IPv6Address, ipaddress.IPv4Network, ipaddress.IPv6Network), IP),
)


def for_class(cls: type) -> Scalar | None:
    """The column for instances of a class, if they are scalars."""
    found = next((column for base, column in _BY_CLASS if issubclass(cls, base)), None)
    return found or (STRING if cls.__module__ == "pydantic.networks" else None)


def decimal(digits: int, places: int) -> Scalar:
    if digits > MAX_DECIMAL_DIGITS:  # Polars cannot read wider decimals, so they keep their digits as text
        return _scalar("decimal", pa.string(), partial(values.as_decimal_text, places=places))
    return _scalar("decimal", pa.decimal128(digits, places), values.as_decimal)


def encoded(column: Scalar, encoder: Any) -> Scalar:
    """The column of a Base64 type, which `model_dump` hands over encoded again."""
    if column.arrow == pa.binary():
        return _scalar("binary (base64)", pa.binary(), lambda value: encoder.decode(values.as_bytes(value)))
    return _scalar("string", pa.string(), lambda value: encoder.decode(values.as_text(value).encode()).decode())


def mixed(columns: Iterable[Scalar]) -> Scalar:
    """One column for numbers of both kinds, or as text for numbers, booleans and text together."""
    kinds = list(dict.fromkeys(kind for column in columns for kind in column.kind.split(" | ")))
    if set(kinds) <= {"integer", "number"}:
        return replace(NUMBER, kind=" | ".join(kinds))
    return _scalar(" | ".join(kinds), pa.string(), values.as_mixed_text, str)
