"""The commands that change nothing: plan, check and rejects."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from fastjsonl.dataset.causes import Cause, group_rejects
from fastjsonl.dataset.store import Dataset
from fastjsonl.dataset.stored_rejects import Export, export
from fastjsonl.errors import RunError, SetupError, suggest
from fastjsonl.lanes.rejects import REJECTED
from fastjsonl.planning.decision import decide, evolution_faults_by_table
from fastjsonl.planning.inputs import Inputs
from fastjsonl.planning.outline import Plan, outline
from fastjsonl.planning.project import Project, contract_issues
from fastjsonl.schema.compare import describe_type
from fastjsonl.settings import Settings


def run_plan(settings: Settings) -> Plan:
    project, dataset = Project.load(settings), Dataset.named_by(settings) if settings.output_dir else None
    project.hold_to_contracts()
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs.of(settings, dataset.folder if dataset else None, lambda: Path(scratch))
        return outline(project, decide(project, inputs, dataset.manifest if dataset else None))


@dataclass(frozen=True)
class CheckedColumn:
    name: str
    type: str
    nullable: bool


@dataclass(frozen=True)
class CheckedTable:
    """`columns` is None for a table that takes its types from its values."""

    columns: list[CheckedColumn] | None
    errors: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class CheckResult:
    tables: dict[str, CheckedTable]

    @property
    def valid(self) -> bool:
        return not any(table.errors for table in self.tables.values())


def run_check(settings: Settings) -> CheckResult:
    project = Project.load(settings)
    stored = Dataset.named_by(settings).manifest if settings.output_dir else None
    faults, tables = evolution_faults_by_table(project, stored) if stored else {}, {}
    for name, table in project.tables.items():
        said: dict[str, list[str]] = {"error": [], "warning": []}
        for issue in contract_issues(name, table.schema, table.settings):
            said[issue.severity.value].append(issue.message)
        said["error"] += [f"against the stored dataset, {fault}" for fault in faults.get(name, ())]
        columns = table.schema and [CheckedColumn(f.name, describe_type(f.type), f.nullable) for f in table.schema]
        tables[name] = CheckedTable(columns, said["error"], said["warning"])
    return CheckResult(tables)


@dataclass(frozen=True)
class RejectsResult:
    """`total` counts rejects. One with several errors stands under several causes."""

    total: int
    causes: list[Cause]
    export: Export | None


def run_rejects(folder: Path, table: str | None, export_to: Path | None) -> RejectsResult:
    dataset = Dataset(folder)
    manifest = dataset.existing()
    known = {*manifest.tables, *(file.table for file in manifest.files), *(file.table for file in manifest.refused)}
    if table is not None and table not in known:
        raise SetupError(f'the dataset has no table "{table}".{suggest(table, known)}')
    parts = dataset.tables()[REJECTED].parts
    try:
        exported = export(manifest, parts, table, export_to) if export_to else None
        causes = group_rejects((Path(part.file.path) for part in parts), table)
    except OSError as error:
        raise RunError(str(error)) from error
    totals = {cause.table: round(cause.count / cause.share) for cause in causes}
    return RejectsResult(sum(totals.values()), causes, exported)
