"""The plain line-by-line reading, which defines the right result. It shares no code with the lanes."""

import json
import math
from datetime import UTC, datetime, time
from decimal import Decimal
from enum import Enum

import pyarrow as pa
from pydantic import BaseModel, ValidationError


class Misfit(Exception):
    pass


def read_plainly(model, schema, data):
    """The rows as Parquet should give them back, and each rejected line's number with its error.

    The error is None where the wording is fastjsonl's own.
    """
    rows, rejects = [], {}
    parse_float = as_written if "'decimal'" in str(model.__pydantic_core_schema__) else float
    for number, line in enumerate(data.removesuffix(b"\n").split(b"\n"), 1):
        try:
            text = line.decode("utf-8-sig").strip(" \t\r")
            if text.strip():
                instance = model.model_validate(json.loads(text, parse_float=parse_float))
                dumped = without_shadowing(instance).model_dump(warnings=False)
                rows.append(stored(dumped, pa.field("", pa.struct(schema))))
        except (UnicodeError, Misfit):
            rejects[number] = None
        except ValidationError as error:
            rejects[number] = json.dumps(error.errors(), default=str)
        except ValueError as error:
            rejects[number] = str(error)
    return rows, rejects


def as_written(text):
    """Decimal fields get the digits as written."""
    exact = Decimal(text) == Decimal(repr(float(text)))
    return float(text) if exact else type("Written", (float,), {"__str__": lambda _: text})(text)


def without_shadowing(value):
    if isinstance(value, BaseModel) and (value.model_extra or {}).keys() & vars(value).keys():
        raise Misfit
    for item in vars(value).values() if isinstance(value, BaseModel) else value if isinstance(value, list) else ():
        without_shadowing(item)
    return value


def stored(value, field):
    kind, value = field.type, value.value if isinstance(value, Enum) else value
    if value is None:
        return None
    if (field.metadata or {}).get(b"pydantic_type") == b"json":
        return json.loads(json.dumps(value, ensure_ascii=False, default=str).encode())
    if pa.types.is_struct(kind):
        value = value | {"_extra": {key: item for key, item in value.items() if key not in kind.names} or None}
        return {child.name: stored(value.get(child.name), child) for child in kind}
    if pa.types.is_map(kind):
        return [(stored(key, kind.key_field), stored(item, kind.item_field)) for key, item in value.items()]
    if pa.types.is_list(kind):
        return [stored(item, kind.value_field) for item in (sorted(value) if isinstance(value, set) else value)]
    if kind == pa.string():
        return str(value).encode().decode()
    if kind == pa.int64() and not -(2**63) <= value < 2**63:
        raise Misfit
    if kind == pa.float64():
        if (
            not isinstance(value, float)
            and (Decimal(repr(float(value))) if isinstance(value, Decimal) else _float(value)) != value
        ):
            raise Misfit
        return float(value)
    if isinstance(value, time) and value.tzinfo:
        raise Misfit
    if isinstance(value, datetime) and kind.tz:
        try:
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        except OverflowError:
            raise Misfit from None
    return value


def _float(number):
    return float(number) if abs(number) < 10**308 else math.inf


def as_read(table):
    """A table's rows, with JSON text parsed."""

    def parsed(value, field):
        if value is None:
            return None
        if (field.metadata or {}).get(b"pydantic_type") == b"json":
            return json.loads(value)
        if pa.types.is_struct(field.type):
            return {child.name: parsed(value[child.name], child) for child in field.type}
        if pa.types.is_map(field.type):
            return [(key, parsed(item, field.type.item_field)) for key, item in value]
        return [parsed(item, field.type.value_field) for item in value] if pa.types.is_list(field.type) else value

    return [{field.name: parsed(row[field.name], field) for field in table.schema} for row in table.to_pylist()]


def comparable(value):
    """Makes NaN equal to itself, and keeps 1, 1.0, True and -0.0 apart."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [comparable(item) for item in value]
    if isinstance(value, Decimal):
        return value
    return value.isoformat() if isinstance(value, datetime) else repr(value)
