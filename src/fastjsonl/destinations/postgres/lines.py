"""A batch of rows in the text format of COPY."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fastjsonl.destinations.postgres.jsonb import has_constants, json_text
from fastjsonl.destinations.postgres.layout import is_array, is_jsonb
from fastjsonl.destinations.postgres.text import (
    concat,
    escape,
    fill_null,
    join_items,
    list_items,
    scalar_text,
    text_bytes,
)

_COPY_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_ARRAY_ESCAPES = {"\\": "\\\\", '"': '\\"'}


@dataclass(frozen=True)
class Lines:
    """The encoded rows, how many were left out for a NUL, and the columns in which a JSON constant was quoted."""

    data: bytes
    rows_with_nul: int
    quoted_in: list[str]


def encode(batch: pa.RecordBatch) -> Lines:
    columns = list(zip(batch.schema, batch.columns, strict=True))
    *cells, last = (fill_null(escape(_cell(*column), _COPY_ESCAPES), "\\N") for column in columns)
    lines = concat(*cells, concat(last, "\n"), separator="\t")
    data = text_bytes(lines)
    if b"\0" in data:
        lines = lines.filter(pc.invert(pc.match_substring(lines, "\0")))
        data = text_bytes(lines)
    return Lines(
        data, len(batch) - len(lines), [field.name for field, values in columns if has_constants(field, values)]
    )


def _cell(field: pa.Field, values: pa.Array) -> pa.Array:
    if is_jsonb(field):
        return json_text(field, values)
    if is_array(field):
        items = concat('"', escape(scalar_text(list_items(values)), _ARRAY_ESCAPES), '"')
        return join_items(values, fill_null(items, "NULL"), "{}")
    return scalar_text(values)
