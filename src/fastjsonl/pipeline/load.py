"""One load: its checkpoint, its workers, and its commit."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa

from fastjsonl import __version__
from fastjsonl.dataset.causes import Cause, group_rejects
from fastjsonl.dataset.ledger import Outcome
from fastjsonl.dataset.merge.merger import Merged, Merger
from fastjsonl.dataset.merge.parts import PartFile, write_part
from fastjsonl.dataset.report import render_report
from fastjsonl.dataset.stored_rejects import without_stale
from fastjsonl.errors import RunError, SetupError
from fastjsonl.execution.choice import open_executor
from fastjsonl.execution.job import Job, versions
from fastjsonl.execution.runner import Runner
from fastjsonl.lanes.entity import Catalog, LoadStamp
from fastjsonl.lanes.rejects import REJECTED, REJECTED_PYARROW_SCHEMA
from fastjsonl.lanes.shards import MOST_NOTES
from fastjsonl.pipeline.result import IngestResult, summarize
from fastjsonl.pipeline.session import Session
from fastjsonl.planning.checkpoint import Checkpoint, Heading
from fastjsonl.planning.manifest import LoadRecord, Manifest, TableRecord
from fastjsonl.planning.signature import Signature, plan_hash

LOAD_INFO = "_load_info"
_COUNTS = ("files", "records", "accepted", "rejected", "dropped", "blank")
_LOAD_INFO_SCHEMA = pa.schema(
    [("load_id", pa.int64()), ("command", pa.string())]
    + [(name, pa.timestamp("us", "UTC")) for name in ("started_at", "finished_at")]
    + [("plan_hash", pa.string()), ("version", pa.string())]
    + [(name, pa.int64()) for name in (*_COUNTS, "duplicates")]
)
_CAUSES_SHOWN = 5


@dataclass
class Load:
    """`base` is the manifest that the load adds to, and `stored` its tables."""

    session: Session
    catalog: Catalog
    base: Manifest | None
    stored: dict[str, Merged]
    checkpoint: Checkpoint
    job: Job
    runner: Runner
    merger: Merger = field(init=False)

    def __post_init__(self) -> None:
        self.start_merging()

    @property
    def number(self) -> int:
        return self.job.stamp.number

    def start_merging(self) -> None:
        self.merger = Merger(self.catalog, self.runner, self.stored, self.job.folder, self.number)

    def hold_to_reject_rate(self, outcome: Outcome) -> None:
        limit, accounts = self.catalog.settings.max_reject_rate, outcome.accounts.values()
        rejected = sum(account.rejected + account.batch_rejects for account in accounts)
        records = sum(account.records - account.blank for account in accounts)
        if limit is not None and rejected > limit * records:
            causes = "".join(f"\n  {cause}" for cause in _causes(self.merger.new_rejects()))
            raise RunError(
                f"{rejected} of {records} records were rejected, which is above max_reject_rate ({limit:g}). "
                f"Nothing was published. The commonest causes:{causes}"
            )

    def publish(
        self,
        command: str,
        outcome: Outcome,
        tables: dict[str, Merged],
        plan: Signature,
        rejects: list[PartFile] | None = None,
    ) -> IngestResult:
        """Commit what has changed, if anything has. `rejects` stands in for the stored ones."""
        dataset, base = self.session.dataset, self.base
        fresh_rejects = self.merger.new_rejects()
        tables = tables | {REJECTED: self._rejects(outcome, rejects, fresh_rejects)}
        manifest = self._manifest(outcome, plan)
        is_load = base is None or plan != base.plan or any(_differ(t, self.stored.get(n)) for n, t in tables.items())
        if is_load := is_load or _counts(manifest) != _counts(base):
            manifest.loads.append(self._record(command, outcome, tables, manifest))
            tables[LOAD_INFO] = self._load_info(manifest)
        if is_load or base is None or (manifest.files, manifest.untaken) != (base.files, base.untaken):
            self.session.progress.step("publishing")
            if not is_load and base:
                manifest.notes, tables = base.notes, self.stored
            dataset.publish(manifest, tables, render_report)
        causes = _causes(fresh_rejects if rejects is None else rejects)
        return summarize(dataset, base, outcome, causes, self.number if is_load else None)

    def _rejects(self, outcome: Outcome, replaced: list[PartFile] | None, fresh: list[PartFile]) -> Merged:
        layout = self.merger.layout(REJECTED, REJECTED_PYARROW_SCHEMA)
        stored = self.stored[REJECTED].parts if self.base else []
        kept = without_stale(self.runner, layout, stored if replaced is None else replaced, outcome.stale)
        parts = [part for part in kept + fresh if part.rows] or [part for part in stored if not part.rows]
        return Merged(TableRecord(arrow_schema=layout.arrow_schema), parts or [write_part([], layout)])

    def _manifest(self, outcome: Outcome, plan: Signature) -> Manifest:
        known, base = self.session.dataset.manifest, self.base
        # What the old plan did not know, the new one may.
        earlier = base.notes if base and base.plan == plan else []
        notes = outcome.notes + Counter({(table, key, what): count for table, key, what, count in earlier})
        faults = {name: account.batch_faults for name, account in outcome.accounts.items() if account.batch_faults}
        return Manifest(
            id=known.id if known else os.urandom(16).hex(),
            file_format=self.catalog.settings.loader_file_format,
            plan_hash=plan_hash(plan),
            plan=plan,
            loads=list(base.loads) if base else [],
            files=outcome.files,
            refused=outcome.refused,
            batch_faults=(base.batch_faults if base else {}) | faults,
            untaken=outcome.untaken,
            notes=[(*note, count) for note, count in sorted(notes.items())[:MOST_NOTES]],
        )

    def _record(self, command: str, outcome: Outcome, tables: dict[str, Merged], manifest: Manifest) -> LoadRecord:
        before = sum(table.record.duplicates for table in self.stored.values())
        return LoadRecord(
            load_id=self.number,
            command=command,
            started_at=datetime.fromisoformat(self.checkpoint.heading.started),
            finished_at=datetime.now(UTC),
            plan_hash=manifest.plan_hash,
            version=__version__,
            duplicates=sum(table.record.duplicates for table in tables.values()) - before,
            **{key: sum(getattr(account, key) for account in outcome.accounts.values()) for key in _COUNTS},
        )

    def _load_info(self, manifest: Manifest) -> Merged:
        layout = self.merger.layout(LOAD_INFO, _LOAD_INFO_SCHEMA)
        rows = pa.Table.from_pylist([dict(load) for load in manifest.loads], _LOAD_INFO_SCHEMA)
        return Merged(TableRecord(arrow_schema=layout.arrow_schema), [write_part([(rows, 0)], layout)])


@contextmanager
def open_load(session: Session, base: Manifest | None, size: int) -> Iterator[Load]:
    """`size` is roughly how many bytes the load has to read."""
    project, dataset, settings = session.project, session.dataset, session.project.settings
    stored = dataset.tables() if base else {}
    heading = Heading(
        dataset=str(dataset.folder),
        plan_hash=plan_hash(project.signature),
        base=f"{dataset.manifest and dataset.manifest.commit}/{'add' if base else 'build'}",
        versions=versions(),
        started=session.started.isoformat(),
        shard_size=settings.shard_size,
        part_size=settings.part_size,
    )
    checkpoint = Checkpoint(session.work_folder / "tasks", heading)
    session.tell(*filter(None, [checkpoint.notice]))
    catalog = project.catalog.with_sizes(checkpoint.heading.shard_size, checkpoint.heading.part_size)
    stamp = LoadStamp(len(base.loads) + 1 if base else 1, _now(checkpoint.heading))
    evolves = base is not None and base.plan != project.signature
    for table in stored.values():
        if evolves or (size and (table.record.unique_by or table.record.sort_by or table.record.partition_by)):
            size += sum(weight for part in table.parts for _, weight in part.row_groups)
    job = Job.start(catalog, project.code, stamp, checkpoint.folder)
    try:
        with open_executor(catalog.settings, size, checkpoint.folder) as executor:
            yield Load(session, catalog, base, stored, checkpoint, job, Runner(executor, session.progress, checkpoint))
    finally:
        job.end()


def _now(heading: Heading) -> datetime:
    if not (epoch := os.environ.get("SOURCE_DATE_EPOCH")):
        return datetime.fromisoformat(heading.started)
    try:
        return datetime.fromtimestamp(int(epoch), UTC)
    except (ValueError, OverflowError):
        raise SetupError(f"SOURCE_DATE_EPOCH must be a count of seconds since 1970, not {epoch!r}") from None


def _causes(rejects: list[PartFile]) -> list[Cause]:
    return group_rejects(Path(part.file.path) for part in rejects)[:_CAUSES_SHOWN]


def _differ(new: Merged, old: Merged | None) -> bool:
    return old is None or [part.file.hash for part in new.parts] != [part.file.hash for part in old.parts]


def _counts(manifest: Manifest | None) -> tuple[int, int]:
    files = manifest.files if manifest else []
    return sum(file.records for file in files), sum(file.rejected for file in files)
