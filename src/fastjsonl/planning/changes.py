"""Hold today's files against what the dataset has ingested."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Literal

import xxhash

from fastjsonl.planning.manifest import FileRecord
from fastjsonl.settings import MIB
from fastjsonl.sources.blocks import FINGERPRINT_SIZE, Reader, digest, digest_next, fingerprint
from fastjsonl.sources.files import SourceFile, UnreadableFile

State = Literal["new", "grown", "changed", "done"]


@dataclass(frozen=True)
class Change:
    """One of today's files. It is the file of the `stored` record, if any; reading goes on from `resume`."""

    table: str
    file: SourceFile
    state: State
    stored: FileRecord | None = None
    resume: FileRecord | None = None

    @property
    def is_work(self) -> bool:
        return self.state in ("new", "grown")

    @property
    def rereads_reject(self) -> bool:
        return bool(self.stored and self.resume and self.resume.rejected < self.stored.rejected)


@dataclass
class Changes:
    """`lost` has the records whose ingested bytes are in none of today's files."""

    files: list[Change] = field(default_factory=list)
    lost: list[FileRecord] = field(default_factory=list)


def compare(
    table: str,
    files: Sequence[SourceFile],
    records: Sequence[FileRecord],
    reader: Reader,
    as_new: Callable[[str], object],
) -> Changes:
    by_name = {record.name: record for record in records if record.current}
    # A file that gave nothing is the beginning of every other, so it identifies none.
    lost = {id(record): record for record in records if record.records > record.blank}
    changes, strangers = [], []
    for file in files:
        own = by_name.get(file.name)
        try:
            if own and own.modified and (own.size, own.modified) == (file.size, file.location.modified):
                change: Change | None = Change(table, file, "done", own, own)
            else:
                change = _continuation(table, file, own, reader) if own and id(own) in lost else None
        except UnreadableFile as error:
            change = Change(table, replace(file, trouble=str(error)), "grown", own, own)
        if change:
            changes.append(change)
            lost.pop(id(own), None)
        else:
            strangers.append(file)
    candidates: dict[str | None, list[FileRecord]] = defaultdict(list)
    for record in lost.values():
        candidates[record.fingerprint].append(record)
    unmatched = []
    for file in strangers:
        if lost and (change := _successor(table, file, candidates, lost, reader)):
            changes.append(change)
        else:
            unmatched.append(file)
    for file in unmatched:
        own = by_name.get(file.name)
        changed = id(own) in lost and not as_new(file.name)
        changes.append(Change(table, file, "changed", own) if changed else Change(table, file, "new"))
    return Changes(changes, list(lost.values()))


def _successor(
    table: str,
    file: SourceFile,
    candidates: dict[str | None, list[FileRecord]],
    lost: dict[int, FileRecord],
    reader: Reader,
) -> Change | None:
    """The file as the continuation of a lost one, whose ingested bytes it begins with. The longest wins."""
    try:
        with reader.open(file) as content:
            start = content.stream.read(FINGERPRINT_SIZE)
            alike = [record for record in candidates.get(fingerprint(start), ()) if id(record) in lost]
            openings = _openings(start, content.stream, {record.digests[0][0] for record in alike})
        for record in sorted((r for r in alike if r.digests[0] in openings), key=lambda r: -r.length):
            if change := _continuation(table, file, record, reader):
                del lost[id(record)]
                return change
    except UnreadableFile:
        pass  # it will be refused when it is read
    return None


def _openings(start: bytes, stream: IO[bytes], lengths: Iterable[int]) -> set[tuple[int, str]]:
    """The digests of the content's first bytes, for each of these lengths, in one pass."""
    hasher, done, found = xxhash.xxh3_128(), 0, set()
    for length in sorted(lengths):
        while done < length and (data := start[done:length] or stream.read(min(length - done, MIB))):
            hasher.update(data)
            done += len(data)
        found.add((done, hasher.hexdigest()))
    return found


def _continuation(table: str, file: SourceFile, record: FileRecord, reader: Reader) -> Change | None:
    """How the file goes on from the record, or None if it does not begin with the record's bytes."""
    with reader.open(file) as content:
        if any(digest_next(content.stream, stretch[0]) != stretch for stretch in record.digests):
            return None
        more = content.stream.read(3)
    resume = record.model_copy(update={"digests": list(record.digests), "loads": list(record.loads)})
    if more and record.tail == "accepted" and more != b"\r":
        line_end = next((end for end in (b"\n", b"\r\n") if more.startswith(end)), None)
        if line_end is None:
            return None
        resume.digests.append(digest(line_end))
        resume.tail, more = None, more.removeprefix(line_end)
    elif record.tail == "accepted":
        more = b""
    elif more and record.tail:
        resume.digests.pop()
        resume.lines, resume.records, resume.tail = record.lines - 1, record.records - 1, None
        resume.blank -= record.tail == "blank"
        resume.rejected -= record.tail != "blank"
        resume.faults -= record.tail == "fault"
    return Change(table, file, "grown" if more else "done", record, resume)
