"""How an Arrow schema looks in Delta Lake, and which names cannot go there."""

import hashlib
from collections.abc import Iterable

import pyarrow as pa

from fastjsonl.destinations.batches import plain_schema
from fastjsonl.errors import SetupError

_MAX_PRECISION = 38


def delta_schema(schema: pa.Schema) -> pa.Schema:
    return plain_schema(schema, _delta_scalar)


def _delta_scalar(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_decimal(kind):
        return pa.decimal128(kind.precision, kind.scale) if kind.precision <= _MAX_PRECISION else pa.string()
    if pa.types.is_time(kind):
        return pa.string()
    if pa.types.is_duration(kind):
        return pa.int64()
    return kind


def fingerprint(schema: pa.Schema) -> str:
    """Differs when a column's name, type or nullability does."""
    return hashlib.sha256(str(pa.struct(schema)).encode()).hexdigest()


def check_columns(table: str, fields: Iterable[pa.Field]) -> None:
    """Refuse sibling fields, at any depth, that Delta Lake cannot tell apart."""
    seen: dict[str, str] = {}
    for field in fields:
        twin = seen.setdefault(field.name.lower(), field.name)
        if twin != field.name:
            raise SetupError(f'table "{table}": Delta Lake takes "{twin}" and "{field.name}" for one name. Rename one.')
        check_columns(table, map(field.type.field, range(field.type.num_fields)))
