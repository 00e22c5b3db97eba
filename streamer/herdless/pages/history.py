"""How an item's displayed mean came about, in few enough points to draw."""

import msgspec
import numpy as np

from herdless.engine.facts.logs import Logs
from herdless.events.times import is_timed, iso_times
from herdless.settings.scale import Scale
from herdless_models.herding.summaries import Summaries

POINTS = 200
DECIMALS = 4


class History(msgspec.Struct, gc=False):
    """The raw `mean` after each number of `ratings`, and the `times` of those ratings if they are known."""

    ratings: list[int]
    mean: list[float]
    times: list[str] | None


def history_of(log: Logs, scale: Scale) -> History:
    """From the log of one item."""
    levels = log.histories(scale.levels).levels
    ratings = np.linspace(1, len(levels), min(len(levels), POINTS)).round().astype(np.int64)
    mean = scale.low + scale.step * np.cumsum(levels, dtype=np.int64)[ratings - 1] / ratings
    times = log.times[ratings - 1]
    return History(ratings.tolist(), mean.round(DECIMALS).tolist(), iso_times(times) if is_timed(times).all() else None)


def outline_of(summary: Summaries, scale: Scale) -> History:
    """From the summary of one item, which has a point wherever the number of ratings doubles."""
    counts = np.cumsum(summary.blocks[:, : scale.levels], axis=0, dtype=np.float64)
    counts = counts[counts.sum(axis=1) > 0.5]
    ratings = counts.sum(axis=1)
    mean = counts @ scale.values / ratings
    return History(ratings.round().astype(np.int64).tolist(), mean.round(DECIMALS).tolist(), None)
