"""Lists of items."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from herdless.engine.scoring.directory import Directory
from herdless_models.arrays import Bools, Ints

Order = Literal["score", "lower_bound", "overrated", "underrated", "flattered", "count"]

MERITS: dict[Order, Callable[[Directory], NDArray[Any]]] = {
    "score": lambda items: items.score,
    "lower_bound": lambda items: items.score_low,
    "overrated": lambda items: -items.herding_adjustment,
    "underrated": lambda items: items.herding_adjustment,
    "flattered": lambda items: items.raw_mean - items.score,
    "count": lambda items: items.count,
}
"""What each list puts highest first."""

CORRECTIONS: tuple[Order, ...] = ("overrated", "underrated", "flattered")
"""The lists that thinly rated items would lead."""
THRESHOLDS = (20, 5, 1)
ENOUGH_ITEMS = 100
NOTICEABLE = 0.005
"""A smaller correction would print as 0.00."""


class Entry(msgspec.Struct, gc=False):
    """An item in a list. `category` has all its names, joined by |."""

    item_id: str
    title: str | None
    category: str
    available: bool
    count: int
    raw_mean: float
    score: float
    score_low: float
    score_high: float
    herding_adjustment: float
    campaign_adjustment: float


def ranked(items: Directory, by: Order, count: int, among: Bools | bool = True) -> Ints:
    """The first rows of a list. One of the CORRECTIONS holds only the items that its name is true of."""
    listed = among & ~items.deleted
    return ordered(items, by, count, listed & (MERITS[by](items) > 0) if by in CORRECTIONS else listed)


def ordered(items: Directory, by: Order, count: int, among: Bools | bool = True) -> Ints:
    """The first rated items in an order. Ties go to the most rated."""
    merit = MERITS[by](items)
    rows = np.flatnonzero(among & (items.count > 0))
    if len(rows) > count:
        rows = rows[merit[rows] >= np.partition(merit[rows], -count)[-count]]
    return rows[np.lexsort((items.keys[rows], -items.count[rows], -merit[rows]))[:count]]


def least_ratings(items: Directory) -> int:
    """Items with few ratings all tell the same story, so a summary asks for a count that enough items have."""
    return next((count for count in THRESHOLDS if np.count_nonzero(items.count >= count) >= ENOUGH_ITEMS), 1)


def telling(items: Directory, by: Order, least: int) -> Bools:
    """The items that a summary of corrections may list. One for herding that the others mostly undo is no news."""
    enough, herding = (items.count >= least) & (MERITS[by](items) >= NOTICEABLE), items.herding_adjustment
    if by in ("overrated", "underrated"):
        return enough & ((items.score - items.raw_mean) * herding >= herding**2 / 2)
    return enough


def entries(items: Directory) -> list[Entry]:
    titles = [title or None for title in items.title.tolist()]
    columns = [getattr(items, name).tolist() for name in Entry.__struct_fields__[2:]]
    return list(map(Entry, items.name.tolist(), titles, *columns, strict=True))
