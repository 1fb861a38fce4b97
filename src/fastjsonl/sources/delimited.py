"""Read the rows of CSV and TSV, the same however the lines are cut into blocks."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastjsonl.settings import MIB

if TYPE_CHECKING:
    from _csv import Reader

# A stray quote makes the parser hold all that follows it, at several bytes for each one.
_SPAN_LIMIT = 16 * MIB
_CELL_LIMIT = 2**31 - 1
_STILL_OPEN, _NEVER_CLOSED = "end of data", "never closed"
# What lies past a row's first line may be in another block, so it must not decide the words.
_UNCLOSED = "a quoted cell is not closed as it should be, or its row is longer than the limit"
_WORDS = {
    _STILL_OPEN: _UNCLOSED,
    _NEVER_CLOSED: _UNCLOSED,
    "expected after": 'text follows the closing quote of a cell; a quote inside a cell is written ""',
    "new-line character": "a cell holds a CR, but is not quoted",
}

Row = tuple[int, int, list[str], str | None]
"""A row's first line, the line after its last, its cells and, if it is malformed, its fault."""


@dataclass(frozen=True)
class Dialect:
    """In a `spaced` file, the spaces after a separator are not part of the cell."""

    separator: str
    spaced: bool = False

    def reader(self, lines: Iterable[str]) -> "Reader":
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.spaced, strict=True)


@dataclass(frozen=True)
class Header:
    """How to read a file's rows. The header begins at line index `start`, and ends after `length` bytes of the file."""

    dialect: Dialect
    keys: tuple[str, ...]
    start: int
    length: int


@dataclass(frozen=True)
class ExpectedKeys:
    """The keys that the model or its transform reads. When `complete`, no other column is of any use."""

    names: frozenset[str] = frozenset()
    complete: bool = False


def split_lines(data: bytes) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", data.decode("utf-8", "surrogateescape"))


def to_bytes(lines: Iterable[str]) -> bytes:
    return "".join(lines).encode("utf-8", "surrogateescape")


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def read_rows(lines: list[str], dialect: Dialect, max_size: int) -> Iterator[Row]:
    """A malformed row costs only its first line, and so does one that goes on over lines past the limit."""
    csv.field_size_limit(_CELL_LIMIT)
    start, limit = 0, min(max_size, _SPAN_LIMIT)
    while start < len(lines):
        base, fault = start, None
        reader = dialect.reader(map(lines.__getitem__, range(base, len(lines))))
        try:
            for cells in reader:
                end = base + reader.line_num
                if end > start + 1 and len(to_bytes(lines[start:end])) > limit:
                    break
                yield start, end, cells, None
                start = end
            else:
                return
        except csv.Error as error:
            fault = _STILL_OPEN if _STILL_OPEN in str(error) else _NEVER_CLOSED
        for row in _salvage(lines, start, base + reader.line_num, fault, dialect, limit):
            yield row
            start += 1


def unfinished_length(data: bytes, dialect: Dialect, max_size: int) -> int:
    """How many bytes at the end belong to a row whose quoted cell may yet be closed."""
    if b'"' in data:
        lines = split_lines(data)
        for start, _, _, fault in read_rows(lines, dialect, max_size):
            if fault == _STILL_OPEN:
                return len(to_bytes(lines[start:]))
    return 0


def in_words(fault: str) -> str:
    return next((words for mark, words in _WORDS.items() if mark in fault), fault)


def _salvage(lines: list[str], start: int, end: int, fault: str | None, dialect: Dialect, limit: int) -> Iterator[Row]:
    """Read one by one the lines that a bad row swallowed, apart from the last, which may begin a good row.

    Any of them that leaves a quote open would run into the same `fault`. To try each would take quadratic time.
    """
    left = len(to_bytes(lines[start:end]))
    for at in range(start, max(end - 1, start + 1)):
        try:
            yield at, at + 1, next(dialect.reader([lines[at]])), None
        except csv.Error as error:
            if _STILL_OPEN not in str(error):
                yield at, at + 1, [], str(error)
            elif left > limit:
                yield at, at + 1, [], _NEVER_CLOSED
            elif fault:
                yield at, at + 1, [], fault
            else:
                return
        left -= len(to_bytes([lines[at]]))
