"""Where the items of a list come from: co-occurrence, recent popularity, and one slot for exploration."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.recommending.eligibility import Eligibility
from herdless.engine.recommending.pool import Pool
from herdless.engine.recommending.shelves import Shelves
from herdless.events.batches import Columns
from herdless_models.arrays import Bools, Floats, Ints, Keys, find
from herdless_models.crowd.neighbours import SOURCES, recency
from herdless_models.crowd.ranking import best, pair_codes, pairs_of, summed

REASONS = ["popular", "similar", "again", "explore", "new"]
POPULAR, SIMILAR, AGAIN, EXPLORE, NEW = range(len(REASONS))
POPULARITY = 0.3
"""The weight of popularity beside co-occurrence."""


@dataclass(frozen=True)
class Candidates(Columns):
    user: Ints
    item: Ints
    weight: Floats
    reason: Ints


@dataclass(frozen=True)
class Past(Columns):
    """The items that users have had, as far as they are in the pool."""

    user: Ints
    item: Ints
    age: Ints
    """How many of the user's items came after it."""


def popular(pool: Pool, eligibility: Eligibility, ranking: Ints, users: int, wanted: int) -> Candidates:
    """Each user's first eligible items of `ranking`."""
    found = eligibility.first(Shelves.single(ranking), np.zeros(users, np.int64), np.arange(users), wanted)
    user, item = np.nonzero(found >= 0)[0], found[found >= 0]
    return Candidates(user, item, POPULARITY * pool.popularity[item], np.full(len(user), POPULAR))


def with_related(
    base: Candidates, pool: Pool, eligibility: Eligibility, past: Past, allowed: Bools | None, users: int, wanted: int
) -> Candidates:
    """`base`, and for each user the best items that go with their latest, weighed by both kinds of evidence."""
    latest = past.take(np.flatnonzero((past.age < SOURCES) & (past.item < len(pool.model.items))))
    codes, related = pool.model.neighbours.related(latest.user, latest.item, latest.age)
    user, item = pairs_of(codes)
    related *= pool.trend.take(item)
    weight = related + POPULARITY * pool.popularity.take(item)

    in_base = find(codes, pair_codes(base.user, base.item))
    extra = np.append(related, 0)[in_base]
    base = Candidates(base.user, base.item, base.weight + extra, np.where(extra > base.weight, SIMILAR, POPULAR))
    # The last place takes the writes for pairs that are not among the related.
    open_ = np.append(np.ones(len(codes), bool) if allowed is None else allowed[item], False)
    open_[in_base] = open_[find(codes, eligibility.had)] = False
    top = best(user, weight * open_[:-1], users, wanted)
    top = top[open_[top]]
    top = top[eligibility.available(item[top])]
    reason = np.where(2 * related[top] > weight[top], SIMILAR, POPULAR)
    return Candidates.concatenate([base, Candidates(user[top], item[top], weight[top], reason)])


def with_repeats(base: Candidates, eligibility: Eligibility, past: Past, allowed: Bools | None) -> Candidates:
    """`base` and each user's own latest items, for sites where people come back to the same ones."""
    usable = (past.age < SOURCES) & (True if allowed is None else allowed[past.item])
    own = past.take(np.flatnonzero(usable))
    own = own.take(np.flatnonzero(eligibility.available(own.item)))
    base_codes, own_codes = pair_codes(base.user, base.item), pair_codes(own.user, own.item)
    codes, weight = summed(np.append(base_codes, own_codes), np.append(base.weight, recency(own.age)).clip(1e-7, 1))
    reason = np.full(len(codes), AGAIN)
    reason[np.searchsorted(codes, base_codes)] = base.reason
    reason[np.searchsorted(codes, own_codes)] = AGAIN
    return Candidates(*pairs_of(codes), weight, reason)


def exploration(pool: Pool, eligibility: Eligibility, dice: Keys, listed: Ints, by_option: Ints) -> tuple[Ints, Ints]:
    """For each user an item that is not `listed`, or -1, and its reason.

    By their `dice`, half of users get a new item, if one is eligible. The others get the first item of their best
    option that the list lacks, which is how the policy's exploration reaches them. Both tables are (users, some).
    """
    new = np.full(len(dice), -1)
    if len(pool.fresh):
        drawn = pool.fresh[(dice >> np.uint64(1)) % np.uint64(len(pool.fresh))]
        new = np.where(eligibility.allows(np.arange(len(dice)), drawn), drawn, -1)
    offers = np.column_stack([np.where(dice & np.uint64(1), new, -1), by_option, new])
    offers[(offers[:, :, None] == listed[:, None]).any(axis=2)] = -1
    item = offers[np.arange(len(dice)), (offers >= 0).argmax(axis=1)]
    return item, np.where(item == new, NEW, EXPLORE)
