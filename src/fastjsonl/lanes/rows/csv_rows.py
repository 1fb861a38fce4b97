"""Turn CSV rows into records: each cell is text, and an empty one is a missing key."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import islice

from fastjsonl.lanes.chunks import Stretch
from fastjsonl.lanes.rejects import Rejection, not_utf_8, too_long
from fastjsonl.lanes.rows.flow import Flow
from fastjsonl.sources.delimited import Header, filled, in_words, read_rows, split_lines, to_bytes


class CsvRows:
    """The rows of one stretch. A row's slot is that of its first line."""

    def __init__(self, stretch: Stretch, header: Header, max_size: int) -> None:
        self._header, self._max_size = header, max_size
        self._lines = split_lines(stretch.data if stretch.offset else stretch.data.removeprefix(BOM_UTF8))
        self._ends: dict[int, int] = {}
        self._suspect = len(stretch.data) > max_size or not_utf_8(stretch.data) is not None
        self._header_slot = header.start if not stretch.offset and header.keys else -1
        self.titles = 0

    def flows(self, size: int) -> Iterator[Flow]:
        keys, width = self._header.keys, len(self._header.keys)
        rows = read_rows(self._lines, self._header.dialect, self._max_size)
        while batch := list(islice(rows, size)):
            owners: list[int] = []
            flow = Flow([], owners)
            for slot, end, cells, fault in batch:
                if end > slot + 1:
                    self._ends[slot] = end
                plain = len(cells) == width and slot > self._header_slot and not self._suspect
                if (plain and "".join(cells).strip()) or self._admit(slot, cells, fault, flow):
                    record = dict(zip(keys, cells))  # noqa: B905 (a keyword costs time)
                    flow.values.append(record if all(cells) else {key: cell for key, cell in record.items() if cell})
                    owners.append(slot)
            yield flow

    def raw(self, slot: int) -> bytes:
        return to_bytes(self._lines[slot : self._ends.get(slot, slot + 1)])

    def _admit(self, slot: int, cells: list[str], fault: str | None, flow: Flow) -> bool:
        """Whether an unusual row goes on to the model. If not, it is accounted for here."""
        width, raw = len(self._header.keys), self.raw(slot)
        verdict = None
        if slot == self._header_slot:
            pass
        elif len(raw.removesuffix(b"\n").removesuffix(b"\r")) > self._max_size:
            verdict = too_long(self._max_size)
        elif fault:
            verdict = Rejection(f"Row is not valid CSV: {in_words(fault)}")
        elif not filled(cells):
            flow.blank.append(slot)
        elif slot < self._header_slot and filled(cells) < max(width, 2):
            self.titles += 1
        elif slot < self._header_slot:
            verdict = Rejection("Row stands above the header")
        elif len(cells) != width:
            verdict = Rejection(f"Row has the wrong width: {len(cells)} cells, but the header has {width}")
        elif not (verdict := not_utf_8(raw)):
            return True
        if verdict:
            flow.rejected[slot] = verdict
        return False
