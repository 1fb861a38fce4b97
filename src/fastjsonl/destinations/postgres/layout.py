"""How an Arrow schema looks in PostgreSQL, and which names cannot go there."""

from dataclasses import dataclass

import pyarrow as pa

from fastjsonl.destinations.batches import plain_schema
from fastjsonl.errors import SetupError
from fastjsonl.schema.compare import is_json

RECORD_TABLE = "_fastjsonl"

_MAX_NAME_BYTES = 63
_MAX_COLUMNS = 1600
_SYSTEM_COLUMNS = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
_SCALARS = {
    pa.bool_(): "boolean",
    pa.int8(): "smallint",
    pa.int16(): "smallint",
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float32(): "real",
    pa.float64(): "double precision",
    pa.string(): "text",
    pa.binary(): "bytea",
    pa.date32(): "date",
    pa.timestamp("us"): "timestamp",
    pa.timestamp("us", "UTC"): "timestamptz",
}


@dataclass(frozen=True)
class Layout:
    """A table's columns with their SQL types, those that are NOT NULL, and those of its unique index."""

    types: dict[str, str]
    required: list[str]
    unique_by: list[str]

    @classmethod
    def of(cls, schema: pa.Schema, unique_by: tuple[str, ...]) -> "Layout":
        types = {field.name: _sql_type(field) for field in plain_schema(schema)}
        return cls(types, [field.name for field in schema if not field.nullable], list(unique_by))


def is_array(field: pa.Field) -> bool:
    """Only lists of scalars become arrays, since an array of arrays cannot be ragged."""
    return pa.types.is_list(field.type) and _is_scalar(field.type.value_field)


def is_jsonb(field: pa.Field) -> bool:
    return not _is_scalar(field) and not is_array(field)


def _is_scalar(field: pa.Field) -> bool:
    return not pa.types.is_nested(field.type) and not is_json(field)


def _sql_type(field: pa.Field) -> str:
    kind = field.type
    if is_jsonb(field):
        return "jsonb"
    if is_array(field):
        return f"{_sql_type(kind.value_field)}[]"
    if pa.types.is_decimal(kind):
        return f"numeric({kind.precision},{kind.scale})"
    if pa.types.is_time(kind):
        return "time"
    if pa.types.is_duration(kind):
        return "interval"
    if kind not in _SCALARS:
        raise SetupError(f'column "{field.name}": PostgreSQL has no type for {kind}')
    return _SCALARS[kind]


def check_names(dataset_name: str | None, schemas: dict[str, pa.Schema]) -> None:
    """Refuse the names that PostgreSQL would cut short or turn down."""
    if dataset_name is not None:
        _check_name("dataset_name", dataset_name, reserved=dataset_name.startswith("pg_"))
    for table, schema in schemas.items():
        _check_name("table", table, reserved=table == RECORD_TABLE)
        if len(schema) > _MAX_COLUMNS:
            raise SetupError(f'table "{table}" has {len(schema)} columns, and PostgreSQL allows {_MAX_COLUMNS}')
        for column in schema.names:
            _check_name(f'table "{table}": column', column, reserved=column in _SYSTEM_COLUMNS)


def _check_name(what: str, name: str, *, reserved: bool) -> None:
    if reserved:
        raise SetupError(f'{what} "{name}" has a name that is reserved in PostgreSQL. Rename it.')
    if not 0 < len(name.encode()) <= _MAX_NAME_BYTES or "\0" in name:
        raise SetupError(f'{what} "{name}": a name in PostgreSQL has 1 to {_MAX_NAME_BYTES} bytes, none of them NUL')
