"""The checkpoint: a journal of finished operations, from which an interrupted run goes on.

Nothing here is synced to disk. A resumed run trusts an operation only if its files still have their hashes.
"""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from pydantic import TypeAdapter

from fastjsonl.lanes.pieces import WorkFile

_JOURNAL = "checkpoint.jsonl"


@dataclass(frozen=True)
class Heading:
    """What a checkpoint is for. `base` is the commit that its load builds on."""

    dataset: str
    plan_hash: str
    base: str
    versions: str
    started: str
    shard_size: int
    part_size: int


class PiecesGone(Exception):
    """The input changed since the interruption, so that a part needs pieces that an outdated one has used up."""


class Checkpoint:
    """`heading` is the recorded one if the work goes on. `notice` says what became of an earlier run's work."""

    def __init__(self, folder: Path, heading: Heading) -> None:
        self.folder, self.heading = folder, heading
        self.notice: str | None = None
        self._entries: dict[str, dict[str, Any]] = {}
        self._met: set[str] = set()
        recorded, entries = _read(folder / _JOURNAL)
        if recorded and entries and (why := _mismatch(recorded, heading)):
            self.notice = None if recorded.base != heading.base else f"starting the interrupted run afresh: {why}"
        elif recorded and entries:
            self.heading, self._entries = recorded, entries
            self.notice = f"going on from an interrupted run, which finished {len(entries)} operations"
        self._used_up = {path for entry in self._entries.values() for path in entry["uses_up"]}
        self._rewrite()

    def recall(self, operation: str, kind: Any) -> Any:
        """The result of a finished operation, or None."""
        entry = self._entries.get(operation)
        if entry is None or not all(file.path in self._used_up or _intact(file) for file in _files(entry["result"])):
            return None
        self._met.update(entry["uses_up"])
        return _adapter(kind).validate_python(entry["result"])

    def record(self, operation: str, result: object, uses_up: Iterable[str]) -> None:
        """Note a finished operation, then delete the files that it has used up."""
        paths = list(uses_up)
        entry = {"operation": operation, "time": datetime.now(UTC), "result": result, "uses_up": paths}
        with (self.folder / _JOURNAL).open("ab") as journal:
            journal.write(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
        self._met.update(paths)
        for path in paths:
            Path(path).unlink(missing_ok=True)

    def forget_outdated(self) -> None:
        """After PiecesGone: trust used-up pieces only if a part that this run has come past holds their rows."""
        self._entries = _read(self.folder / _JOURNAL)[1]
        self._used_up, self._met = self._met, set()

    def _rewrite(self) -> None:
        """Drop a torn last line, and the files of operations that never finished."""
        if not self._entries:
            shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        needed = {file.path for entry in self._entries.values() for file in _files(entry["result"])}
        for path in self.folder.iterdir():
            if path.name != _JOURNAL and str(path) not in needed:
                path.unlink(missing_ok=True)
        draft = self.folder / f"{_JOURNAL}.new"
        draft.write_bytes(b"".join(orjson.dumps(line) + b"\n" for line in (self.heading, *self._entries.values())))
        draft.replace(self.folder / _JOURNAL)


def _read(path: Path) -> tuple[Heading | None, dict[str, dict[str, Any]]]:
    heading, entries = None, {}
    try:
        first, *lines = path.read_bytes().splitlines()
        heading = Heading(**orjson.loads(first))
        for entry in map(orjson.loads, lines):
            entries[entry["operation"]] = entry
    except (OSError, ValueError, TypeError, KeyError):
        pass
    return heading, entries


def _mismatch(recorded: Heading, today: Heading) -> str | None:
    reasons = {
        "base": "the dataset has changed since",
        "dataset": "the dataset has moved since",
        "plan_hash": "the plan has changed since",
        "versions": "fastjsonl or a library has changed since",
    }
    return next((why for key, why in reasons.items() if getattr(recorded, key) != getattr(today, key)), None)


def _files(value: Any) -> Iterator[WorkFile]:
    if isinstance(value, dict) and value.keys() == {"path", "hash"}:
        yield WorkFile(**value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files(item)


def _intact(file: WorkFile) -> bool:
    try:
        return WorkFile.of(file.path) == file
    except OSError:
        return False


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
