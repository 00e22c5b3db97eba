"""Campaigns: runs of ratings at one end of the scale that are unlike their item's history.

A run must stand out in two ways: by its level, and by a quick pace or the newness of its raters. Level alone is an
honest change of quality, and pace alone a sale. As the evidence grows, further ratings at that end count for less,
and soon for nothing. The first few still count, so that nobody can bury honest ratings by buying more of the same.

Only an item's own earlier ratings are consulted. So a new rating never reweighs the others, and no refit does.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdless_models.arrays import Floats, Ints, owners, spans, starts_of
from herdless_models.herding.histories import FAKE, GENUINE, Histories

SECOND = 1e6
DAY = 86_400 * SECOND


class CampaignParameters(NamedTuple):
    """Evidence is a log-likelihood ratio, and times are in µs."""

    foreign_share: float = 0.8
    """The share of a campaign's ratings that are supposed to be bought, beside the item's usual ones."""
    quick: float = 8.0
    very_quick: float = 40.0
    """The two multiples of the item's usual pace that are looked for."""
    level_evidence: float = 3.0
    """That is needed of level, on a short history whose pace has only just changed."""
    arrival_evidence: float = 8.0
    """That is needed of pace and newness together."""
    level_doubt: float = 1.0
    arrival_doubt: float = 2.0
    """The cap grows from nothing to the whole over so much more of each."""
    thin_doubt: float = 20.0
    """`level_doubt` is greater by this over (1 + the ratings before the run): a few say little of what is usual."""
    per_history: float = 1.0
    """More of both is needed by this much times log(1 + ratings / 100), as chance has had more tries."""
    per_rush: float = 2.0
    """More of level is needed by this much times log(1 + r / 4), if a rush began r ratings before the run."""
    reserve: float = 6.0
    """How far evidence may exceed what is needed. It carries a campaign over a few ordinary ratings, and no further."""
    newness_fading: float = 0.4
    """The evidence of newness that is lost in one of the item's usual gaps."""
    fewest: int = 4
    """Ratings of a run that always count."""
    memory_ratings: float = 45.0
    memory_time: float = 7 * DAY
    """What is usual for an item is taken from about so many ratings or so long a time, whichever holds more."""
    longest: float = 180 * DAY
    """What has gone on for longer is the item's new normal."""


PARAMETERS = CampaignParameters()

WATCH = np.dtype(
    [
        ("latest", "<i8"),
        ("rush_start", "<i8"),
        *((name, "<f4") for name in ("usual_ratings", "usual_newcomers", "usual_time", "pace", "newness")),
        *((name, "<u4") for name in ("ratings", "ties", "rush_first")),
        ("usual_at_end", "<f4", 2),
        ("level", "<f4", 2),
        ("run_first", "<u4", 2),
        ("run_ratings", "<u4", 2),
        ("found", "<f4", 2),
    ]
)
"""All that the search remembers of an item, which starts as zeros. Pairs are for the low end and the high one.

`usual_*` are fading sums over the ratings outside campaigns. `pace`, `newness` and `level` are Page's cumulative sums.
A rush lasts while either of the first two is above 0, and a run while the last is too. `*_first` are positions.
`found` is the surest that the search has been of the run, from 0 to 1.
"""
Watch = NDArray[np.void]


@dataclass(frozen=True)
class Campaigns:
    """Campaign c is the ratings at one `end` of the scale (0 low, 1 high) among `first` up to `stop` of its `item`."""

    item: Ints
    first: Ints
    stop: Ints
    end: Ints
    capped: Floats
    """For each rating, the share that the cap takes: how sure its campaign was when it came."""

    def __len__(self) -> int:
        return len(self.item)

    def members(self, histories: Histories) -> tuple[Ints, Ints]:
        """The flat index of the campaigns' ratings, ragged by campaign, and its starts."""
        lengths = self.stop - self.first
        index, campaign = spans(histories.starts[self.item] + self.first, lengths), owners(starts_of(lengths))
        inside = ends(histories.n_levels)[histories.levels[index]] == self.end[campaign]
        return index[inside], starts_of(np.bincount(campaign[inside], minlength=len(self)))

    def held_back(self, histories: Histories) -> Floats:
        """The share of each rating that does not count, by the cap or by a verdict."""
        if not len(self) or "verdict" not in histories.known:
            return self.capped
        held, index = self.capped.copy(), self.members(histories)[0]
        verdict = histories.known["verdict"][index]
        held[index] = np.select([verdict == GENUINE, verdict == FAKE], [0, 1], held[index])
        return held


def ends(n_levels: int) -> Ints:
    """For each level: 0 in the lowest fifth of the scale, 1 in the highest, and otherwise -1."""
    low = np.arange(n_levels) <= (n_levels - 1) / 5
    return np.where(low, 0, np.where(low[::-1], 1, -1))


def find_campaigns(histories: Histories, watch: Watch | None = None) -> Campaigns:
    """By item and position. If these ratings follow others, `watch` is what those left, and is brought up to date."""
    from herdless_models.herding.kernels.campaign_search import search

    held = np.zeros(len(histories.levels), np.float32)
    runs = search(
        ends(histories.n_levels).take(histories.levels),
        histories.column("time"),
        histories.column("timed"),
        histories.column("newcomer"),
        histories.starts.astype(np.int64),
        np.zeros(len(histories), WATCH) if watch is None else watch,
        held,
        PARAMETERS,
    )
    item, first, stop, end = runs[np.lexsort((runs[:, 1], runs[:, 0]))].T
    return Campaigns(item, first, stop, end, held)
