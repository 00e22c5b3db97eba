"""What every format gives, and how a header is found among a sheet's first rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from herdless.files.columns import Layout

BLOCK = 4 * 2**20
"""Bytes of text in a batch."""
BATCH_ROWS = 500_000
HEAD_ROWS = 50
"""The header must be among this many first rows."""


@dataclass(frozen=True)
class Table:
    batches: Iterable[pl.DataFrame]
    """Each has the same fields, `line` from 1, and `fault` if the format has refused any of its rows."""
    unit: str
    """What `line` counts."""
    unused: Sequence[str] = ()
    """Names of the columns that were left out, though the user did not ask for that."""
    untyped: bool = False
    """Whether these are the cells of a sheet, which may be padded or blank."""
    dates: str | None = None
    """The default for `--dates`."""


@dataclass(frozen=True)
class Head:
    names: list[str]
    """The header, or the first row if there is none."""
    start: int
    """The number of rows above the data."""
    evidence: tuple[int, bool, int]
    """Larger for the likelier reading: fields recognised, several columns, rows of the same width."""


def find_head(rows: Sequence[list[str]], layout: Layout) -> Head:
    """The row that names most fields, else the first one that is about as full as the rows below it."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = list(map(layout.recognised, rows))
    at = known.index(max(known))
    # A familiar word, as in a film called "Movie", does not make a header of a row inside the table.
    inside = any(count >= filled[at] for count in filled[:at])
    if not known[at] or (inside and (known[at] == 1 or layout.order)):
        usual = sorted(filter(None, filled))[sum(map(bool, filled)) // 2] if any(filled) else 0
        at = next(at for at, count in enumerate(filled) if count >= min(usual, 2))
    names = [cell.strip() for cell in rows[at]]
    headed = not layout.order or _is_header(names, layout)
    return Head(names, at + headed, (known[at], len(names) > 1, sum(len(row) == len(names) for row in rows)))


def unused(names: Sequence[str], places: dict[str, int], layout: Layout) -> list[str]:
    if layout.order or "timestamp" in layout.named:
        return []
    return [name for at, name in enumerate(names) if name and at not in places.values()]


def _is_header(cells: list[str], layout: Layout) -> bool:
    """Whether a row that the user has labelled by position holds names, not values."""
    numeric = [cell for name, cell in zip(layout.order, cells, strict=False) if name in ("rating", "timestamp")]
    if any(re.search(r"\d", cell) for cell in numeric):
        return False
    return any(numeric) or 2 * layout.recognised(cells) > sum(map(bool, layout.order))
