"""Find the header and the separator of a CSV or TSV file."""

import re
from codecs import BOM_UTF8
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from statistics import mode

from fastjsonl.settings import MIB
from fastjsonl.sources.delimited import Dialect, ExpectedKeys, Header, filled, read_rows, split_lines, to_bytes
from fastjsonl.sources.files import UnreadableFile

SEPARATORS = {"csv": ",", "tsv": "\t"}
HEADER_LIMIT = MIB
_OTHER_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 30


@dataclass(frozen=True)
class _Candidate:
    """A row that might be the header. `named` counts its expected keys; `fits` says that the rows are as wide."""

    dialect: Dialect
    cells: list[str]
    start: int
    end: int
    keys: list[str]
    named: int
    fits: bool

    @property
    def merit(self) -> tuple[int, bool, int]:
        return self.named, self.fits and len(self.keys) > 1, len(self.keys)


def find_header(head: bytes, usual: str, chosen: str | None, expected: ExpectedKeys, max_size: int) -> Header:
    """`head` is how the file begins, and `chosen` the separator setting."""
    text = head.removeprefix(BOM_UTF8)
    if len(head) < HEADER_LIMIT and not text.replace((chosen or usual).encode(), b"").strip():
        return Header(Dialect(chosen or usual), (), 0, 0)
    lines = split_lines(text)
    separators = dict.fromkeys((chosen or usual) + _OTHER_SEPARATORS)
    found = [row for separator in separators if (row := _header_row(lines, Dialect(separator), expected.names))]
    row = _choose(found, chosen)
    if len(row.cells) > 1 and all(cell.startswith(" ") for cell in row.cells[1:]):
        row = _header_row(lines, replace(row.dialect, spaced=True), expected.names) or row
    length = len(head) - len(text) + len(to_bytes(lines[: row.end]))
    if length >= HEADER_LIMIT or length > max_size:
        raise UnreadableFile("its header does not end within 1 MiB, or within max_line_size")
    _refuse_useless(row, lines[row.start], expected)
    return Header(row.dialect, tuple(key or f"column_{n}" for n, key in enumerate(row.keys, 1)), row.start, length)


def _choose(found: list[_Candidate], chosen: str | None) -> _Candidate:
    """By the separator that names most of the expected keys or, failing that, gives the widest even table."""
    if not found:
        raise UnreadableFile("it has no header: its first rows are empty, or not valid CSV")
    own, best = found[0], max(found, key=lambda row: row.merit)
    if not chosen:
        return best
    unsplit = not own.named and len(own.keys) == 1 < len(best.keys)
    if own.dialect.separator != chosen or own.named < best.named or unsplit:
        raise UnreadableFile(f"separator is {chosen!r}, but its header is separated by {best.dialect.separator!r}")
    return own


def _header_row(lines: list[str], dialect: Dialect, names: frozenset[str]) -> _Candidate | None:
    """The first row, unless it is only a title."""
    written = (row for row in read_rows(lines, dialect, HEADER_LIMIT) if row[3] or "".join(row[2]).strip())
    rows = [(start, end, cells) for start, end, cells, fault in islice(written, _ROWS_SEARCHED) if not fault]
    if not rows:
        return None
    # A tie goes to the later rows, since titles come first.
    width = mode(len(cells) for _, _, cells in reversed(rows))
    spellings = _spellings(names)
    candidates = []
    for start, end, cells in rows:
        keys = _keys(cells, names, spellings)
        candidates.append(
            _Candidate(dialect, cells, start, end, keys, len(names.intersection(keys)), len(keys) == width)
        )
        if names and candidates[-1].named == len(names):
            break
    best = max(candidates, key=lambda row: row.named)
    if best.named:
        # Values may spell the names of fields too, but a title never has as many cells as its table.
        return next(row for row in candidates if row.named and filled(row.keys) >= filled(best.keys))
    return next((row for row in candidates if width == 1 or filled(row.keys[1:])), candidates[0])


def _refuse_useless(row: _Candidate, line: str, expected: ExpectedKeys) -> None:
    shown = repr(line.strip()[:80])
    if re.search("[\udc80-\udcff]", "".join(row.keys)):
        raise UnreadableFile(f"its header is not valid UTF-8 ({shown}): set encoding")
    if expected.complete and expected.names and not row.named:
        raise UnreadableFile(
            f"its header names no field of the model ({', '.join(sorted(expected.names)[:5])}): it reads {shown}. "
            "Check the header, and the separator setting"
        )
    if repeated := [key for key, count in Counter(row.keys).items() if key and count > 1]:
        raise UnreadableFile(f'its header names the column "{repeated[0]}" twice')


def _spellings(names: frozenset[str]) -> dict[str, str]:
    """The names by their folded spelling, where that leaves no doubt."""
    counts = Counter(map(_fold, names))
    return {_fold(name): name for name in names if counts[_fold(name)] == 1}


def _keys(cells: list[str], names: frozenset[str], spellings: dict[str, str]) -> list[str]:
    exact = names.intersection(cells)
    meant = (spellings.get(_fold(cell)) for cell in cells)
    return [
        cell if cell in exact else name if name and name not in exact else cell.strip()
        for cell, name in zip(cells, meant, strict=True)
    ]


def _fold(name: str) -> str:
    return "_".join(name.casefold().replace("_", " ").replace("-", " ").split())
