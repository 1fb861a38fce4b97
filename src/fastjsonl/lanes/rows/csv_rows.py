"""Turn CSV rows into records: each cell is text, and an empty one is a missing key."""

import csv
from collections.abc import Iterator
from itertools import islice

from fastjsonl.lanes.chunks import Stretch
from fastjsonl.lanes.rejects import Rejection, not_utf_8, too_long
from fastjsonl.lanes.rows.flow import Flow
from fastjsonl.sources.delimited import Header, read_rows, split_lines


class CsvRows:
    """The rows of one stretch. A row's slot is that of its first line."""

    def __init__(self, stretch: Stretch, header: Header, max_size: int) -> None:
        self._header, self._max_size = header, max_size
        self._lines = split_lines(stretch.data if stretch.offset else stretch.data.removeprefix(b"\xef\xbb\xbf"))
        self._ends: dict[int, int] = {}
        self._suspect = len(stretch.data) > max_size or not_utf_8(stretch.data) is not None
        self._header_slot = header.start if not stretch.offset and header.keys else -1
        self.titles = 0

    def flows(self, size: int) -> Iterator[Flow]:
        keys, width = self._header.keys, len(self._header.keys)
        rows = read_rows(self._lines, self._header.separator)
        while batch := list(islice(rows, size)):
            owners: list[int] = []
            flow = Flow([], owners)
            for slot, end, cells in batch:
                if end > slot + 1:
                    self._ends[slot] = end
                plain = type(cells) is list and len(cells) == width and slot > self._header_slot and not self._suspect
                if (plain and "".join(cells).strip()) or self._admit(slot, cells, flow):  # type: ignore[arg-type]
                    record = dict(zip(keys, cells))  # type: ignore[arg-type]  # noqa: B905
                    flow.values.append(record if all(cells) else {k: cell for k, cell in record.items() if cell})  # type: ignore[arg-type]
                    owners.append(slot)
            yield flow

    def raw(self, slot: int) -> bytes:
        return "".join(self._lines[slot : self._ends.get(slot, slot + 1)]).encode("utf-8", "surrogateescape")

    def _admit(self, slot: int, cells: list[str] | csv.Error, flow: Flow) -> bool:
        width, raw = len(self._header.keys), self.raw(slot)
        if slot == self._header_slot:
            return False
        if isinstance(cells, csv.Error):
            verdict: Rejection | None = Rejection(f"Row is not valid CSV: {cells}")
        elif not "".join(cells).strip():
            flow.blank.append(slot)
            return False
        elif slot < self._header_slot and sum(map(bool, cells)) < max(width, 2):
            self.titles += 1
            return False
        elif slot < self._header_slot:
            verdict = Rejection("Row stands above the header")
        elif len(raw.rstrip(b"\r\n")) > self._max_size:
            verdict = too_long(self._max_size)
        elif len(cells) != width:
            verdict = Rejection(f"Row has the wrong width: {len(cells)} cells, but the header has {width}")
        else:
            verdict = not_utf_8(raw)
        if verdict:
            flow.rejected[slot] = verdict
        return verdict is None
