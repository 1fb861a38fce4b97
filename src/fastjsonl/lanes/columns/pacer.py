"""Keep the column lane to the input on which it wins. The choice changes the time, never the output."""

from collections.abc import Callable

_GRACE = 2
_LONGEST_REST = 256


class Pacer:
    """After two chunks on which the column lane lost, it rests, for longer each time that it loses again."""

    def __init__(self) -> None:
        self._chunks = self._losses = self._resting = 0
        self._rest = 8
        self._row_cost: float | None = None

    def wants_columns(self) -> bool:
        self._resting = max(self._resting - 1, 0)
        return not self._resting

    def saw_rows(self, cost: float) -> None:
        """Note the seconds for each byte of a chunk that went wholly down the row lane."""
        self._row_cost = cost

    def saw_columns(self, cost: float, probe: Callable[[], float]) -> None:
        """Note the same for a chunk that was offered to the column lane. `probe` times the row lane on a bit of it."""
        self._chunks += 1
        if self._chunks < _GRACE:
            return
        if self._row_cost is None or self._chunks % 64 == 0:
            self._row_cost = probe()
        self._losses = self._losses + 1 if cost > self._row_cost else 0
        if not self._losses:
            self._rest = 8
        elif self._losses >= 2:
            self._resting, self._rest = self._rest, min(4 * self._rest, _LONGEST_REST)
