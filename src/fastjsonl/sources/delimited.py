"""CSV and TSV: finding the header, and reading rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from fastjsonl.sources.files import UnreadableFile

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 30
_CELL_LIMIT = 2**31 - 1

Row = tuple[int, int, list[str] | csv.Error]


@dataclass(frozen=True)
class Header:
    """How to read a file's rows. The header itself takes the lines from index `start` to `end`."""

    separator: str
    keys: tuple[str, ...]
    start: int
    end: int


@dataclass(frozen=True)
class ExpectedKeys:
    """The keys that the model or its transform reads. When `complete`, no other column is of any use."""

    names: frozenset[str] = frozenset()
    complete: bool = False


def split_lines(data: bytes) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", data.decode("utf-8", "surrogateescape"))


def read_rows(lines: list[str], separator: str, start: int = 0) -> Iterator[Row]:
    """Each row with its first line and the line after its last. A malformed row costs only its first line."""
    csv.field_size_limit(_CELL_LIMIT)
    while start < len(lines):
        base = start
        reader = csv.reader(map(lines.__getitem__, range(base, len(lines))), delimiter=separator, strict=True)
        try:
            for cells in reader:
                end = base + reader.line_num
                yield start, end, cells
                start = end
        except csv.Error as error:
            yield start, start + 1, error
            start += 1


def unfinished_length(data: bytes, separator: str) -> int:
    """How many bytes at the end belong to a row whose quoted cell is still open."""
    if b'"' in data:
        lines = split_lines(data)
        for start, _, cells in read_rows(lines, separator):
            if isinstance(cells, csv.Error) and "end of data" in str(cells):
                return len("".join(lines[start:]).encode("utf-8", "surrogateescape"))
    return 0


def find_header(head: bytes, usual: str, chosen: str | None, expected: ExpectedKeys) -> Header:
    """The row and separator that name most of the expected keys or, failing that, that give the widest table."""
    lines = split_lines(head.removeprefix(b"\xef\xbb\xbf"))[: 4 * _ROWS_SEARCHED]
    if not "".join(lines).strip():
        return Header(chosen or usual, (), 0, 0)
    folded = Counter(map(_fold, expected.names))
    spellings = {_fold(name): name for name in expected.names if folded[_fold(name)] == 1}
    best: dict[str, tuple[tuple[int, int], Header]] = {}
    for separator in dict.fromkeys((chosen or usual) + _SEPARATORS):
        rows = [(s, e, c) for s, e, c in read_rows(lines, separator) if isinstance(c, list) and "".join(c).strip()]
        widths = Counter(len(cells) for _, _, cells in rows)
        for start, end, cells in rows[:_ROWS_SEARCHED]:
            keys = tuple(_key(cell, cells, expected.names, spellings) for cell in cells)
            usual_width = len(cells) == widths.most_common(1)[0][0] and 2 * sum(map(bool, keys)) > len(keys)
            score = (len(expected.names.intersection(keys)), len(cells) if usual_width else 0)
            if separator not in best or _beats(score, best[separator][0]):
                best[separator] = (score, Header(separator, keys, start, end))
    if not best:
        raise UnreadableFile("its first rows are not valid CSV")
    score, header = max(best.values(), key=lambda entry: entry[0])
    if chosen and header.separator != chosen:
        own = best.get(chosen)
        if own is None or own[0][0] < score[0] or (len(own[1].keys) == 1 and not own[0][0]):
            raise UnreadableFile(f"separator is {chosen!r}, but its header is separated by {header.separator!r}")
        score, header = own
    if expected.complete and expected.names and not score[0]:
        raise UnreadableFile(
            f"no header names a field of the model ({', '.join(sorted(expected.names)[:5])}); its first row is "
            f"{lines[0].strip()[:80]!r}. Check the header, and the separator setting"
        )
    if repeated := [key for key, count in Counter(header.keys).items() if key and count > 1]:
        raise UnreadableFile(f'its header names the column "{repeated[0]}" twice')
    return header


def _beats(score: tuple[int, int], earlier: tuple[int, int]) -> bool:
    """Of two rows that name as many keys, the earlier is the header, unless it is only a title."""
    return score[0] > earlier[0] or (score[0] == earlier[0] and not earlier[1] and score[1] > 1 and not score[0])


def _key(cell: str, cells: list[str], names: frozenset[str], spellings: dict[str, str]) -> str:
    name = spellings.get(_fold(cell))
    return cell if cell in names else name if name and name not in cells else cell.strip()


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())
