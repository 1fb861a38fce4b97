"""A committed dataset as its readers see it: tables, schemas and the files that hold them."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa


@dataclass(frozen=True)
class StoredPart:
    """One Parquet file. Equal hashes mean equal bytes, and a table may hold the same bytes twice."""

    path: Path
    hash: str
    rows: int


@dataclass(frozen=True)
class StoredTable:
    """A table's parts, in the table's order. Each has exactly `schema`."""

    schema: pa.Schema
    parts: tuple[StoredPart, ...]
    unique_by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Snapshot:
    """The tables of one dataset, `_rejected` included. `id` lasts for the life of the dataset's folder."""

    id: str
    name: str | None
    tables: dict[str, StoredTable]
