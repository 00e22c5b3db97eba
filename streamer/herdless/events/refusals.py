"""Which rows are refused, and why."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from herdless_models.arrays import Bools


class Reason(NamedTuple):
    cause: str
    remedy: str = ""
    """A sentence that names the setting which would mend it."""


class Refusals:
    """A row is refused once, for the first reason found. A reason is put into words only if it is asked for."""

    def __init__(self, rows: int) -> None:
        self.refused = np.zeros(rows, bool)
        self._why = np.zeros(rows, np.uint8)
        self._reasons: list[Callable[[int], Reason]] = []

    def refuse(self, rows: Bools, reason: Reason | Callable[[int], Reason]) -> None:
        if rows.any():
            self._why[rows & ~self.refused] = len(self._reasons)
            self._reasons.append((lambda _: reason) if isinstance(reason, Reason) else reason)
            self.refused |= rows

    def reason(self, row: int) -> Reason:
        return self._reasons[int(self._why[row])](row)

    def __bool__(self) -> bool:
        return bool(self._reasons)
