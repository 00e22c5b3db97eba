"""Testing the score itself on a site's own ratings: stop the clock, score the items, and see how they were rated."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints, owners, ranks, starts_of
from herdless_models.herding.histories import Histories
from herdless_models.herding.registry import MODELS, fit, score
from herdless_models.herding.summaries import summarise

KNOWN_SHARE = 0.8
PARTNERS = 20
"""The most ratings of the same user that one is compared with."""


@dataclass(frozen=True)
class LaterTrial:
    """Each model's loss on each later rating, with that rating's `user` and `item`.

    `order` measures the share of a user's other, unequal ratings that the scores put on the wrong side of it; a tie
    counts half. `predict` measures its squared error in levels, and `within` the same less its user's mean error.
    """

    test: str
    history: int
    """The median number of ratings that those scores knew."""
    user: Ints
    item: Ints
    losses: dict[str, Floats]


def try_on_later_ratings(histories: Histories, category: Ints, n_categories: int, penalty: float) -> list[LaterTrial]:
    """All three trials, or none unless two users have each given unequal later ratings to items that had a score."""
    time, item = histories.column("time"), owners(histories.starts)
    known = time <= np.quantile(time, KNOWN_SHARE, method="lower")
    past = histories.where(known)
    later = np.flatnonzero(~known & (past.lengths[item] > 0))
    _, rater, sizes = np.unique(histories.column("rater")[later], return_inverse=True, return_counts=True)
    later, user = later[np.argsort(rater, kind="stable")], owners(starts_of(sizes))
    item, level, others = item[later], histories.levels[later].astype(np.float64), sizes[user] - 1
    partner = _partners(sizes)
    wanted = np.sign(level - level[partner])
    pairs = np.count_nonzero(wanted, axis=0)
    if len(np.unique(user[pairs > 0])) < 2:
        return []
    order: dict[str, Floats] = {}
    predict: dict[str, Floats] = {}
    within: dict[str, Floats] = {}
    summaries = summarise(past)
    for name in MODELS:
        scores = score(fit(name, past, category, n_categories, penalty)[0], category, summaries).mean[item]
        wrong = (np.abs(wanted) - wanted * np.sign(scores - scores[partner])).sum(axis=0) / 2
        order[name], error = wrong[pairs > 0] / pairs[pairs > 0], level - scores
        apart = error - (np.bincount(user, error) / sizes)[user]
        predict[name], within[name] = error**2, (apart**2 * (1 + 1 / np.maximum(others, 1)))[others > 0]
    history = int(np.median(past.lengths[item]))
    return [
        LaterTrial("order", history, user[pairs > 0], item[pairs > 0], order),
        LaterTrial("predict", history, user, item, predict),
        LaterTrial("within", history, user[others > 0], item[others > 0], within),
    ]


def _partners(sizes: Ints) -> Ints:
    """(PARTNERS, ratings): for each rating, the next ones of its user, in a ring; or itself, once all are used."""
    place, size, ahead = ranks(sizes), np.repeat(sizes, sizes), np.arange(1, PARTNERS + 1)[:, None]
    partners: Ints = np.arange(len(place)) + np.where(ahead < size, (place + ahead) % size - place, 0)
    return partners
