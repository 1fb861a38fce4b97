"""The columns of a schema that the user declares in OUTPUT_SCHEMAS."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fastjsonl.errors import SetupError
from fastjsonl.schema import scalars, values
from fastjsonl.schema.columns import JSON, Column, ListOf, MapOf, Scalar, Struct
from fastjsonl.schema.compare import is_json

_USUAL = (
    *(scalars.BOOLEAN, scalars.INTEGER, scalars.NUMBER, scalars.STRING, scalars.BINARY),
    *(scalars.DATE, scalars.INSTANT, scalars.NAIVE, scalars.TIME, scalars.NULL),
)


def schema_columns(schema: pa.Schema | pa.StructType) -> Struct:
    if len(set(schema.names)) < len(schema.names):
        raise SetupError(f"the schema names a column twice: {', '.join(schema.names)}")
    return Struct(columns={field.name: _column(field) for field in schema})


def _column(field: pa.Field) -> Column:
    kind = field.type
    column: Column
    if is_json(field) and kind == pa.string():
        column = JSON
    elif pa.types.is_struct(kind):
        column = replace(schema_columns(kind), positional=True)
    elif pa.types.is_map(kind):
        column = MapOf(key=_column(kind.key_field), value=_column(kind.item_field))
    elif pa.types.is_list(kind):
        column = ListOf(item=_column(kind.value_field))
    else:
        usual = next((column for column in _USUAL if column.arrow == kind), None)
        column = usual or Scalar(kind=str(kind), arrow=kind, convert=_converter(field))
    return replace(column, nullable=field.nullable)


def _converter(field: pa.Field) -> Callable[[Any], Any]:
    kind = field.type
    if pa.types.is_integer(kind):
        return values.as_int
    if pa.types.is_float32(kind):
        return values.as_float32
    if pa.types.is_decimal(kind) and kind.precision <= scalars.MAX_DECIMAL_DIGITS:
        return values.as_decimal
    if pa.types.is_large_string(kind):
        return values.as_text
    if pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return values.as_bytes
    if pa.types.is_duration(kind):
        return _exact(values.as_duration, kind.unit)
    # Parquet has no unit of seconds for these two, so such a column would not read back as declared.
    if pa.types.is_timestamp(kind) and kind.unit != "s":
        return _exact(values.as_instant if kind.tz else values.as_naive, kind.unit)
    if pa.types.is_time(kind) and kind.unit != "s":
        return _exact(values.as_time, kind.unit)
    raise SetupError(f'column "{field.name}" has the type {kind}, which fastjsonl does not write')


def _exact(convert: Callable[[Any], Any], unit: str) -> Callable[[Any], Any]:
    step = {"s": 1_000_000, "ms": 1_000}.get(unit, 1)

    def checked(value: Any) -> Any:
        value = convert(value)
        if getattr(value, "microsecond", getattr(value, "microseconds", 0)) % step:
            raise ValueError(f"a column in {unit} would cut off the end of {value}")
        return value

    return checked
