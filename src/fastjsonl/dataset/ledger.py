"""Keep the account of one load: what each file gave, which were refused, and which old rejects no longer hold."""

from collections import Counter
from dataclasses import dataclass, field, replace

from fastjsonl.dataset.merge.merger import Merger
from fastjsonl.lanes.rows.flow import Note
from fastjsonl.lanes.shards import Harvest, Reading, Refusal
from fastjsonl.planning.changes import Change
from fastjsonl.planning.decision import Decision
from fastjsonl.planning.manifest import FileRecord, RefusedFile, Tail

Key = tuple[str, str]
"""A table and a file's name."""
StaleReject = tuple[int, str, str, int | None]
"""The load, table, source file and line number of a reject that must go."""


@dataclass
class Account:
    """What one load read for one entity. `why_row_lane` is the reason if no line took the column lane."""

    files: int = 0
    records: int = 0
    rejected: int = 0
    dropped: int = 0
    blank: int = 0
    faults: int = 0
    batch_rejects: int = 0
    batch_faults: int = 0
    column_lines: int = 0
    why_row_lane: str | None = None

    @property
    def accepted(self) -> int:
        return self.records - self.rejected - self.dropped - self.blank

    def add(self, harvest: Harvest) -> None:
        for reading in harvest.readings:
            _add_counts(self, reading)
        self.batch_rejects += harvest.lineless_rejects
        self.batch_faults += harvest.lineless_faults
        self.column_lines += harvest.column_lines
        self.why_row_lane = self.why_row_lane or harvest.why_row_lane


@dataclass
class Outcome:
    """What a load adds to the manifest, apart from its parts."""

    files: list[FileRecord]
    refused: list[RefusedFile]
    untaken: list[str]
    accounts: dict[str, Account] = field(default_factory=dict)
    notes: Counter[Note] = field(default_factory=Counter)
    stale: list[StaleReject] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def count(self, entity: str, harvest: Harvest) -> None:
        self.accounts.setdefault(entity, Account()).add(harvest)
        self.notes.update({(table, key, what): count for table, key, what, count in harvest.notes})


class Ledger:
    """Takes harvests in source order. A file's rows and counts stand only once it has ended cleanly."""

    def __init__(self, decision: Decision, merger: Merger, load: int) -> None:
        self._decision, self._merger, self._load = decision, merger, load
        self._changes = {(change.table, change.file.name): change for change in decision.changes}
        self._known = {(r.table, r.name): r for r in (decision.base.refused if decision.base else ())}
        self._refused: dict[Key, RefusedFile] = {}
        self._records: dict[Key, FileRecord] = {}
        self._current: Key | None = None
        self._open: list[Harvest] = []
        self._outcome = Outcome([], [], decision.untaken)

    def add(self, entity: str, harvest: Harvest) -> None:
        key = (entity, harvest.readings[-1].source if harvest.readings else "")
        if key != self._current:
            self._end_file(keep=True)
            self._current = key
        if key in self._refused:
            self._merger.add(harvest.pieces)
            self._merger.end_file(keep=False)
        elif harvest.refusal:
            self._end_file(keep=False)
            self._merger.add(harvest.pieces)
            self._merger.end_file(keep=self._refuse(key, harvest.refusal))
        else:
            offsets = [self._read((entity, reading.source), reading) for reading in harvest.readings]
            self._merger.add(replace(piece, line_offset=offsets[0] if offsets else 0) for piece in harvest.pieces)
            self._open.append(harvest)

    def close(self) -> Outcome:
        self._end_file(keep=True)
        outcome, base = self._outcome, self._decision.base
        settled = {key: change for key, change in self._changes.items() if not self._is_refused(change)}
        continued = {id(change.stored) for change in settled.values()}
        for record in base.files if base else ():
            taken = (record.table, record.name) in settled
            if id(record) not in continued and not (taken and record.records == record.blank):
                outcome.files.append(record.model_copy(update={"current": False}) if taken else record)
        for key, change in settled.items():
            outcome.files.append(self._records.get(key) or self._opening(change))
            if change.is_work:
                outcome.accounts.setdefault(change.table, Account()).files += 1
            if change.rereads_reject and change.stored:
                load, name = change.stored.loads[-1]
                outcome.stale.append((load, change.table, name, change.stored.lines))
        outcome.files.sort(key=lambda record: (record.name, record.table, record.current))
        present = settled.keys() | {(c.table, c.file.archive.name) for c in self._changes.values() if c.file.archive}
        for key, old in self._known.items():
            if self._refused.get(key, old) is not old or (
                key not in self._refused and (key in present or key[1][-1] == "/")
            ):
                outcome.stale.append((old.load, *key, None))
            elif key not in self._refused:
                outcome.refused.append(old)
        outcome.refused = sorted([*outcome.refused, *self._refused.values()], key=lambda r: (r.name, r.table))
        outcome.errors = [refused.detail for refused in self._refused.values()]
        return outcome

    def _is_refused(self, change: Change) -> bool:
        names = (change.file.name, change.file.archive and change.is_work and change.file.archive.name)
        return any((change.table, name) in self._refused for name in names)

    def _refuse(self, key: Key, refusal: Refusal) -> bool:
        """Whether the refusal is news. If not, its old reject stands."""
        self._records.pop(key, None)
        old = self._known.get(key)
        new = RefusedFile(table=key[0], name=key[1], summary=refusal.summary, detail=refusal.detail, load=self._load)
        self._refused[key] = old if old and old.detail == new.detail else new
        return self._refused[key] is new

    def _end_file(self, keep: bool) -> None:
        self._merger.end_file(keep)
        for harvest in self._open if keep and self._current else ():
            self._outcome.count(self._current[0], harvest)  # type: ignore[index]
        self._open = []

    def _read(self, key: Key, reading: Reading) -> int:
        """Add a reading to its file's record. Returns how many earlier lines the worker did not know of."""
        if (record := self._records.get(key)) is None:
            record = self._records[key] = self._opening(self._changes[key])
            record.digests, record.loads = list(record.digests), [*record.loads, (self._load, key[1])]
        offset = record.lines - reading.lines_before
        if reading.digests:
            _add_counts(record, reading)
            record.digests += reading.digests
            record.lines, record.tail, record.is_csv = offset + reading.lines, _tail(reading), reading.is_csv
            record.fingerprint = reading.fingerprint or record.fingerprint
        return offset

    @staticmethod
    def _opening(change: Change) -> FileRecord:
        file = change.file
        stamp = {"name": file.name, "size": file.size, "modified": file.location.modified, "current": True}
        return change.resume.model_copy(update=stamp) if change.resume else FileRecord(table=change.table, **stamp)  # type: ignore[arg-type]


def _add_counts(total: Account | FileRecord, reading: Reading) -> None:
    total.records += reading.records
    total.rejected += reading.rejected
    total.dropped += reading.dropped
    total.blank += reading.blank
    total.faults += reading.faults


def _tail(reading: Reading) -> Tail | None:
    if not reading.ends_open:
        return None
    verdicts: dict[int, Tail] = {
        reading.last_blank: "blank",
        reading.last_rejected: "rejected",
        reading.last_fault: "fault",
    }
    return verdicts.get(reading.lines, "accepted")
