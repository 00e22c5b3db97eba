"""The simple methods that are hardest to beat: popularity, EASE, and a ridge regression on the next item.

They are written as their papers have them, dense and over every rating or choice, and share no code with the engine.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.model import CrowdModel
from herdless.evaluation.hits import Methods
from herdless.evaluation.replay import Moment, Period, Timeline
from herdless.settings.recommending import RecommendingSettings
from herdless_models.arrays import Floats, Ints, Keys, find, owners, ranks, spans

MODELLED = 2500
"""The regressions cover so many of the most chosen items."""
LEADERS = 250
"""So many more, for each half-life, are ranked on their popularity alone."""
HALF_LIVES = (500, 2000, 10_000, np.inf)
"""In events."""
EASE_PENALTIES, RIDGE_PENALTIES = (300,), (200, 1000)
WINDOW, DECAY = 40, 0.7
"""The ridge regression's input: a user's latest items, each weighted by (its age + 1) to the minus DECAY."""
TREND, FLOOR = 0.8, 0.2
"""With a trend, it gives (prediction + FLOOR × share ever) × (share now / share ever) ** TREND."""


class Tables:
    """What the rivals share: the weights of one refit, and the popularity and predictions of one moment."""

    def __init__(self, timeline: Timeline, settings: RecommendingSettings) -> None:
        self.timeline, self.settings = timeline, settings
        self._period: Period | None = None
        self._users: Activity | None = None

    def refit(self, period: Period) -> None:
        if period is self._period:
            return
        self._period, self._counted = period, 0
        self._counts = np.zeros((len(HALF_LIVES), len(period.start.directory)))
        item = self.timeline.site.directory.find(period.crowd.item)
        chosen = np.bincount(item, minlength=self._counts.shape[1])
        self._modelled = np.sort(np.argsort(-chosen, kind="stable")[: min(MODELLED, np.count_nonzero(chosen))])
        had, user, column = self._inputs(period.crowd)
        self._weights: dict[tuple[str, int], Floats] = {}
        for penalty in EASE_PENALTIES:
            inverse = _inverse((had.T @ had).toarray(), penalty)
            self._weights["ease", penalty] = np.eye(len(inverse), dtype=np.float32) - inverse / inverse.diagonal()
        reach = np.minimum(ranks(np.bincount(user)), WINDOW)
        event, age = np.repeat(np.arange(len(user)), reach), ranks(reach)
        earlier = self._matrix((age + 1.0) ** -DECAY, event, column[event - 1 - age], len(user))
        following = self._matrix(np.ones(len(user)), np.arange(len(user)), column, len(user))
        gram, cross = (earlier.T @ earlier).toarray(), (earlier.T @ following).toarray()
        self._weights |= {("ridge", penalty): _inverse(gram, penalty) @ cross for penalty in RIDGE_PENALTIES}

    def attend(self, moment: Moment, users: Activity) -> None:
        """Set `items`, their `shares` by half-life, and the `predictions` of each regression for these users."""
        if users is self._users:
            return
        fresh = self.timeline.item[self._counted : moment.event]
        for counts, half_life in zip(self._counts, HALF_LIVES, strict=True):
            counts *= 0.5 ** (len(fresh) / half_life)
            counts += np.bincount(fresh, 0.5 ** (np.arange(len(fresh))[::-1] / half_life), len(counts))
        self._counted, self._users = moment.event, users
        depth = min(LEADERS + self.settings.list_items, self._counts.shape[1])
        leaders = np.argpartition(-self._counts, depth - 1, axis=1)[:, :depth]
        self.items = np.union1d(self._modelled, leaders[self._counts[-1][leaders] > 0])
        shares = self._counts[:, self.items] / (self._counts.sum(axis=1, keepdims=True) + 1e-9)
        self.shares = dict(zip(HALF_LIVES, shares.astype(np.float32), strict=True))

        had, user, column = self._inputs(users)
        lengths = np.bincount(user, minlength=len(users))
        kept = np.minimum(lengths, WINDOW)
        rows = spans(np.cumsum(lengths) - kept, kept)
        latest = self._matrix((np.repeat(kept, kept) - ranks(kept)) ** -DECAY, user[rows], column[rows], len(users))
        self.predictions = {}
        for name, weights in self._weights.items():
            self.predictions[name] = np.zeros((len(users), len(self.items)), np.float32)
            self.predictions[name][:, find(self.items, self._modelled)] = (
                had if name[0] == "ease" else latest
            ) @ weights
        place = find(self.items, moment.directory.find(users.item))
        seen = (place >= 0) & (self.settings.options != "item")
        self._seen = owners(users.starts)[seen], place[seen]

    def best(self, scores: Floats, users: int) -> tuple[Ints, Keys]:
        """Lists from scores of `items`, without what each user has had. Recent popularity settles ties."""
        scores = np.broadcast_to(scores, (users, len(self.items))) + 1e-9 * self.shares[HALF_LIVES[1]]
        scores[self._seen] = -np.inf
        length = min(self.settings.list_items, len(self.items))
        top = np.argpartition(-scores, max(length - 1, 0), axis=1)[:, :length] if length else np.zeros((users, 0), int)
        user, place = np.nonzero(np.take_along_axis(scores, top, 1) > -np.inf)
        return user, self.timeline.site.directory.keys[self.items[top[user, place]]]

    def _inputs(self, users: Activity) -> tuple[sparse.csr_array, Ints, Ints]:
        """Which modelled items each user has had; and the user and column of each such event."""
        column = find(self._modelled, self.timeline.site.directory.find(users.item))
        user, column = owners(users.starts)[column >= 0], column[column >= 0]
        return self._matrix(np.ones(len(user)), user, column, len(users)).sign(), user, column

    def _matrix(self, values: Floats, rows: Ints, columns: Ints, height: int) -> sparse.csr_array:
        return sparse.csr_array((values.astype(np.float32), (rows, columns)), (height, len(self._modelled)))


def _inverse(gram: Floats, penalty: float) -> Floats:
    penalised = gram + np.float32(penalty) * np.eye(len(gram), dtype=np.float32)
    return np.ascontiguousarray(linalg.inv(penalised, overwrite_a=True, check_finite=False))


@dataclass(frozen=True)
class Rival:
    tables: Tables
    regression: tuple[str, int] | None = None
    half_life: float | None = None
    """Of the popularity that it ranks by or, with a regression, takes the trend from."""

    def refit(self, period: Period, model: CrowdModel) -> None:
        self.tables.refit(period)

    def lists(self, moment: Moment, users: Activity) -> tuple[Ints, Keys]:
        tables = self.tables
        tables.attend(moment, users)
        if self.regression is None:
            return tables.best(tables.shares[self.half_life or np.inf], len(users))
        scores, ever = tables.predictions[self.regression], tables.shares[np.inf]
        if self.half_life:
            scores = (scores.clip(0) + FLOOR * ever) * ((tables.shares[self.half_life] + 1e-5) / (ever + 1e-5)) ** TREND
        return tables.best(scores, len(users))


def rivals(timeline: Timeline, settings: RecommendingSettings) -> Methods:
    tables, trends = Tables(timeline, settings), (None, *HALF_LIVES[1:-1])
    return {
        "next-item ridge": [Rival(tables, ("ridge", penalty), life) for penalty in RIDGE_PENALTIES for life in trends],
        "EASE": [Rival(tables, ("ease", penalty)) for penalty in EASE_PENALTIES],
        "recently popular": [Rival(tables, half_life=life) for life in HALF_LIVES[:-1]],
        "most popular ever": [Rival(tables)],
    }
