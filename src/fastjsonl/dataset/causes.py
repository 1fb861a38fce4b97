"""Group rejects by table, field and type of error."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fastjsonl.errors import printable

_PLAIN_KINDS = {
    "Line is not valid UTF-8": "invalid_utf8",
    "Line is longer": "line_too_long",
    "Line is nested": "nested_too_deeply",
    "Row has the wrong width": "csv_wrong_width",
    "Row ": "csv_invalid",
}
_BATCH_ROWS = 16_384
_MOST_CAUSES = 10_000


@dataclass(frozen=True)
class Cause:
    """`count` rejects of a table have this error; one with several errors counts under each.

    `share` is their part of the table's rejects. The rest describes the first of them.
    """

    table: str
    field: str
    kind: str
    count: int
    share: float
    message: str
    source_file: str | None
    line_no: int | None
    raw_record: str | None

    @property
    def where(self) -> str:
        return f"{self.source_file or '(batch)'}{'' if self.line_no is None else f':{self.line_no}'}"

    def __str__(self) -> str:
        return f"{self.count} in {self.table}, {self.field or 'record'}: {self.message} (first at {self.where})"


def group_rejects(parts: Iterable[Path], table: str | None = None) -> list[Cause]:
    """The causes, the commonest first."""
    causes: dict[tuple[str, str, str], Cause] = {}
    totals: dict[str, int] = {}
    for batch in read_rejects(parts, table):
        for entry in batch["table_name"].value_counts().to_pylist():
            totals[entry["values"]] = totals.get(entry["values"], 0) + entry["counts"]
        for group in _groups(batch):
            key = (group["table"], group["field"], group["kind"])
            key = key if key in causes or len(causes) < _MOST_CAUSES else (key[0], "(other fields)", key[2])
            if known := causes.get(key):
                causes[key] = replace(known, count=known.count + group["row_count_distinct"])
            else:
                (row,) = batch.slice(group["row_min"], 1).to_pylist()
                example = (row["source_file"], row["line_no"], row["raw_record"])
                message = _message(row["error_detail"], *key[1:])
                causes[key] = Cause(key[0], key[1], key[2], group["row_count_distinct"], 0, message, *example)
    shared = [replace(cause, share=cause.count / totals[cause.table]) for cause in causes.values()]
    return sorted(shared, key=lambda cause: (-cause.count, cause.table, cause.field, cause.kind))


def read_rejects(parts: Iterable[Path], table: str | None = None) -> Iterator[pa.RecordBatch]:
    for path in parts:
        with pq.ParquetFile(path) as part:
            for group in range(part.num_row_groups):
                for batch in part.iter_batches(_BATCH_ROWS, [group], use_threads=False):
                    yield batch if table is None else batch.filter(pc.equal(batch["table_name"], table))


def _groups(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    """Errors are cut out of the JSON text natively, and only their distinct beginnings are read in Python."""
    detail, rows = batch["error_detail"], pa.arange(0, len(batch))
    structured = pc.starts_with(detail, '[{"type": "')
    entries = pc.split_pattern(detail.filter(structured), '{"type": "')
    heads = pc.list_element(pc.split_pattern(entries.flatten(), '], "msg": "', max_splits=1), 0)
    is_entry = pc.less(pc.binary_length(heads), pc.binary_length(entries.flatten()))
    owners = rows.filter(structured).take(entries.value_parent_indices()).filter(is_entry)
    others = pc.invert(structured)
    kinds = pc.if_else(batch["line_no"].filter(others).is_null(), "file_refused", "json_invalid")
    for start, kind in reversed(_PLAIN_KINDS.items()):
        kinds = pc.if_else(pc.starts_with(detail.filter(others), start), kind, kinds)
    encoded = pa.concat_arrays([heads.filter(is_entry), kinds]).dictionary_encode()
    parsed = [_parse_head(head) for head in encoded.dictionary.to_pylist()]
    row = pa.concat_arrays([owners, rows.filter(others)])
    columns = {"table": batch["table_name"].take(row), "row": row}
    for at, name in enumerate(("kind", "field")):
        columns[name] = pa.array([head and head[at] for head in parsed], pa.string()).take(encoded.indices)
    table = pa.table(columns).filter(columns["kind"].is_valid())
    grouped = table.group_by(["table", "field", "kind"], use_threads=False)
    return list(grouped.aggregate([("row", "count_distinct"), ("row", "min")]).to_pylist())


def _parse_head(head: str) -> tuple[str, str] | None:
    """The kind and the field; None for text of the input that only looks like an entry."""
    kind, _, loc = head.partition('", "loc": [')
    try:
        return None if '"' in kind else (kind, _field(json.loads(f"[{loc}]")))
    except ValueError:
        return None


def _field(loc: list[object]) -> str:
    return printable("".join("[]" if isinstance(step, int) else f".{step}" for step in loc).removeprefix("."))


def _message(detail: str, field: str, kind: str) -> str:
    if not detail.startswith('[{"type": "'):
        return detail
    entries = json.loads(detail)
    own = (entry for entry in entries if entry["type"] == kind and _field(entry["loc"]) == field)
    return printable(str(next(own, entries[0])["msg"]))
