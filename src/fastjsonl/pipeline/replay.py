"""Try the stored rejects again, under today's models and transforms."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from fastjsonl.dataset.ledger import Outcome
from fastjsonl.dataset.merge.parts import PartFile, merge_task, write_runs
from fastjsonl.dataset.merge.runs import Run
from fastjsonl.dataset.store import Dataset
from fastjsonl.dataset.stored_rejects import csv_files, obstacles
from fastjsonl.errors import SetupError
from fastjsonl.execution.job import Job
from fastjsonl.execution.progress import Progress
from fastjsonl.execution.runner import Task
from fastjsonl.lanes.chunks import Stretch, Tally
from fastjsonl.lanes.pieces import Piece, PieceWriter, write_arrow
from fastjsonl.lanes.rejects import REJECTED, REJECTED_PYARROW_SCHEMA, USER_FAULT
from fastjsonl.lanes.shards import Harvest, Reading
from fastjsonl.pipeline.load import Load, open_load
from fastjsonl.pipeline.result import IngestResult
from fastjsonl.pipeline.session import open_session
from fastjsonl.planning.decision import batch_objection, evolution_objection
from fastjsonl.planning.manifest import FileRecord, Manifest, Tail
from fastjsonl.planning.project import Project
from fastjsonl.planning.signature import keeping_input_settings
from fastjsonl.settings import Settings


def run_replay(settings: Settings, progress: Progress) -> IngestResult:
    dataset = Dataset.named_by(settings)
    dataset.existing()
    if settings.reset or settings.as_new:
        raise SetupError("--reset and --as-new are for ingest; replay only ever adds to the dataset")
    with open_session(project := Project.load(settings), dataset, progress) as session:
        base = dataset.existing()
        if objection := evolution_objection(project, base) or batch_objection(
            project, base, set(project.catalog.entities)
        ):
            raise SetupError(objection)
        size = sum(weight for part in base.tables[REJECTED].parts for _, weight in part.row_groups)
        with open_load(session, base, size) as load:
            outcome, rejects = _try_again(load, base)
            plan = keeping_input_settings(base.plan, project.signature)
            result = load.publish("replay", outcome, load.merger.finish(keep_stored=True), plan, rejects)
        return session.conclude(result)


@dataclass
class _Retried:
    """What came of one run of rejects."""

    remaining: Run
    changed: bool
    left_out: Counter[str]
    harvests: list[tuple[str, Harvest]] = field(default_factory=list)


def _try_again(load: Load, base: Manifest) -> tuple[Outcome, list[PartFile]]:
    load.session.progress.step("replaying")
    outcome = Outcome([record.model_copy() for record in base.files], base.refused, base.untaken)
    records = {(record.table, *named): record for record in outcome.files for named in record.loads}
    parts, left_out = [part for part in load.stored[REJECTED].parts if part.rows], Counter[str]()
    layout = load.merger.layout(REJECTED, REJECTED_PYARROW_SCHEMA)
    results = load.runner.in_order(
        Task("replay", _retry, (load.job, run, part.load, csv_files(base, part.load)))
        for part in parts
        for run in part.runs()
    )
    rewritten: list[Task[list[PartFile]] | PartFile] = []
    for part in parts:
        retried = [next(results).result for _ in part.row_groups]
        for one in retried:
            left_out += one.left_out
            for entity, harvest in one.harvests:
                load.merger.add(harvest.pieces)
                load.merger.end_file(keep=True)
                outcome.count(entity, harvest)
                for reading in harvest.readings:
                    _settle(records[entity, part.load, reading.source], reading, part.load)
        own = replace(layout, load=part.load)
        task = merge_task("write", own, write_runs, [one.remaining for one in retried], own)
        rewritten.append(load.runner.start(task) if any(one.changed for one in retried) else part)
    load.session.tell(*(f"{count} rejects were not tried again, because {why}" for why, count in left_out.items()))
    load.merger.new_rejects()
    kept = ([one] if isinstance(one, PartFile) else load.runner.finish(one) for one in rewritten)
    return outcome, [part for parts in kept for part in parts]


def _settle(record: FileRecord, reading: Reading, load: int) -> None:
    assert isinstance(reading, _Replayed)
    record.rejected -= reading.records - reading.rejected
    record.dropped += reading.dropped
    record.faults += reading.faults - reading.old_faults
    if record.tail and (reading.lines, load) == (record.lines, record.loads[-1][0]):
        still: Tail = "fault" if reading.last_fault else "rejected"
        record.tail = still if reading.last_rejected else "accepted"


@dataclass
class _Replayed(Reading):
    """The rejects of one file that were tried again. The `last_` fields describe the last of them."""

    old_faults: int = 0


@dataclass
class _Line(Tally):
    row: int = 0
    fresh_detail: str | None = None


class _Sink(PieceWriter):
    """Keeps each fresh error with its line, since that line's reject has its place already."""

    def reject(self, tally: Tally | None, line_no: int | None, raw: str | None, detail: str, fault: bool) -> None:
        assert isinstance(tally, _Line)
        tally.fresh_detail = detail


def _retry(job: Job, run: Run, load: int, csv_names: list[str]) -> _Retried:
    rejects = run.read(REJECTED_PYARROW_SCHEMA).combine_chunks()
    why = obstacles(rejects, csv_names)
    known = pc.is_in(rejects["table_name"], pa.array(list(job.catalog().entities)))
    reasons = pc.if_else(known, why, "their table has no model any more").to_pylist()
    tables, names, numbers, raws, old = (column.to_pylist() for column in rejects.columns)
    details, harvests = list(old), []
    for entity in dict.fromkeys(table for table, reason in zip(tables, reasons, strict=True) if not reason):
        rows = [row for row, reason in enumerate(reasons) if not reason and tables[row] == entity]
        lines, sink = [_Line(names[row], numbers[row] - 1, row=row) for row in rows], _Sink(job.folder, entity)
        job.judge(entity).run((Stretch(raws[x.row].encode(), x, (load << 40) + x.lines) for x in lines), sink)
        for line in lines:
            details[line.row] = line.fresh_detail
        harvests.append((entity, Harvest.of(sink, list(_by_file(lines, old)))))
    remaining = rejects.set_column(4, "error_detail", pa.array(details, pa.string()))
    remaining = remaining.filter(remaining["error_detail"].is_valid())
    piece = Piece(REJECTED, write_arrow(job.folder, remaining), len(remaining), run.weight * len(remaining) // run.rows)
    return _Retried(Run(piece.rows, piece.weight, (piece,)), details != old, Counter(filter(None, reasons)), harvests)


def _by_file(lines: list[_Line], old_details: list[str]) -> Iterator[Reading]:
    readings: dict[str, _Replayed] = {}
    for line in lines:
        reading = readings.get(line.source) or readings.setdefault(line.source, _Replayed(line.source))
        reading.records += 1
        reading.rejected += line.rejected
        reading.dropped += line.dropped + line.blank
        reading.faults += line.faults
        reading.old_faults += old_details[line.row].startswith(f'[{{"type": "{USER_FAULT}"')
        reading.lines, reading.last_rejected, reading.last_fault = line.lines, line.last_rejected, line.last_fault
    return iter(readings.values())
