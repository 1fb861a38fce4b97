"""The types of `convert`. Each function raises one of `FAILURES` rather than lose part of a value."""

import json
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from operator import itemgetter
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from fastjsonl.errors import SetupError, suggest

FAILURES = (ValueError, TypeError, ArithmeticError, KeyError, RecursionError)

_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1", 1), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0", 0), False),
}
_BELOW_MICROSECONDS = re.compile(r"[.,][0-9]{6}0*[1-9]")
_DATETIME = SchemaValidator(core_schema.datetime_schema())


@dataclass(frozen=True)
class Conversion:
    name: str
    result: type
    function: Callable[[Any], Any]


def read_numerals(rows: list[dict[Any, Any]], field: str, result: type) -> list[Any] | None:
    """A shortcut for a field that is a short, plain numeral in every row, and so can lose nothing."""
    if result not in (int, float):
        return None
    try:
        texts = list(map(itemgetter(field), rows))
        if "".join(texts).encode().translate(None, b"0123456789.-") or max(map(len, texts)) > 15:
            return None
        return list(map(result, texts))
    except FAILURES:
        return None


def to_string(value: Any) -> str:
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return value.isoformat() if isinstance(value, date) else str(value)


def _to_integer(value: Any) -> int:
    if type(value) is str and value.isdecimal():
        return int(value)
    number = _exact(value)
    # A float past 2^53 was rounded when it was parsed, and "1e999999999" would take minutes to expand.
    if (isinstance(value, float) and abs(value) > 2**53) or number.adjusted() > sys.int_info.default_max_str_digits:
        raise ValueError(value)
    if number != int(number):
        raise ValueError(value)
    return int(number)


def _to_float(value: Any) -> float:
    number = float(value)
    # A double of ordinary size keeps any 15 digits.
    if type(value) is str and len(value) <= 15 and 1e-300 < abs(number) < 1e300 and "_" not in value:
        return number
    if number != value and (not math.isfinite(number) or Decimal(repr(number)) != _exact(value)):
        raise ValueError(value)
    return number


def _exact(value: Any) -> Decimal:
    if isinstance(value, list) or (isinstance(value, str) and "_" in value):
        raise ValueError(value)
    return Decimal(value)


def _to_boolean(value: Any) -> bool:
    return _TRUTHS[value.strip().lower() if isinstance(value, str) else value]


def _to_datetime(value: Any, pattern: str | None = None) -> datetime:
    if pattern is not None:
        return datetime.strptime(str(value), pattern)
    if isinstance(value, str):
        if _BELOW_MICROSECONDS.search(value):
            raise ValueError(value)
        # Pydantic would take "20240131" for seconds since 1970.
        if len(value) == 8 and value.isdecimal():
            return datetime.fromisoformat(value)
    moment: datetime = _DATETIME.validate_python(value)
    return moment


def _to_date(value: Any, pattern: str | None = None) -> date:
    moment = _to_datetime(value, pattern)
    if moment.time() != time.min or moment.utcoffset():
        raise ValueError(value)
    return moment.date()


_CONVERSIONS = {
    **dict.fromkeys(("string", "str"), Conversion("string", str, to_string)),
    **dict.fromkeys(("integer", "int"), Conversion("integer", int, _to_integer)),
    **dict.fromkeys(("float", "number", "numeric"), Conversion("float", float, _to_float)),
    **dict.fromkeys(("boolean", "bool"), Conversion("boolean", bool, _to_boolean)),
    "datetime": Conversion("datetime", datetime, _to_datetime),
    "date": Conversion("date", date, _to_date),
}


def find_conversion(field: str, spelling: str) -> Conversion:
    name, colon, pattern = spelling.partition(":")
    conversion = _CONVERSIONS.get(name.lower())
    if conversion is None:
        hint = suggest(name, _CONVERSIONS) or f" The types are: {', '.join(_CONVERSIONS)}."
        raise SetupError(f'"convert" gives "{field}" the unknown type "{name}".{hint}')
    if not colon:
        return conversion
    if not issubclass(conversion.result, date):
        raise SetupError(f'"convert" gives "{field}" a format, which only "date" and "datetime" take.')
    if not _is_date_format(pattern):
        raise SetupError(f'"convert" gives "{field}" the format "{pattern}", which is not one like "%d/%m/%Y".')
    function = _to_datetime if conversion.result is datetime else _to_date
    return Conversion(conversion.name, conversion.result, partial(function, pattern=pattern))


def _is_date_format(pattern: str) -> bool:
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error):
        return False
    return "%" in pattern
