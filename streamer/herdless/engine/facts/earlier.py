"""The loop that finds each rater's first ratings in a whole site's logs."""

import numpy as np

from herdless.engine.facts.rules import EXPERIENCED, NEVER, time_of
from herdless_models.arrays import Ints
from herdless_models.compiled import kernel


def count_earlier(rater: Ints, raters: int, stamp: Ints) -> Ints:
    """`Logs.earlier` of ratings in order of item, which is also how a rater's equal times are ordered."""
    oldest, rows = np.full((raters, EXPERIENCED), -NEVER), np.full((raters, EXPERIENCED), len(rater), np.uint32)
    _keep_oldest(rater, time_of(stamp), oldest, rows)
    earlier = np.full(len(rater) + 1, EXPERIENCED, np.uint8)
    earlier[rows] = np.arange(EXPERIENCED)
    return earlier[:-1]


@kernel
def _keep_oldest(rater: Ints, time: Ints, oldest: Ints, rows: Ints) -> None:
    """Keep each rater's `oldest` times in order, and the `rows` that have them."""
    for row in range(len(rater)):
        own, place = rater[row], oldest.shape[1] - 1
        if time[row] < oldest[own, place]:
            while place and time[row] < oldest[own, place - 1]:
                oldest[own, place], rows[own, place] = oldest[own, place - 1], rows[own, place - 1]
                place -= 1
            oldest[own, place], rows[own, place] = time[row], row
