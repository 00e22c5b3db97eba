"""Each user's items in order: the blend's, under the fixed guards and the request's rules."""

from dataclasses import dataclass, replace

import numpy as np

from herdless.engine.recommending.audience import Audience
from herdless.engine.recommending.eligibility import Eligibility
from herdless.engine.recommending.features import ALIKE_BLEND, STRANGER_BLEND, Scope, candidates_of
from herdless.engine.recommending.parameters import GUARDS, QUOTAS, Quotas
from herdless.engine.recommending.pool import Pool
from herdless.engine.recommending.request import Allowance, Labels, Request, labels_of
from herdless_models.arrays import Floats, Ints, find, owners
from herdless_models.crowd.picking import pair_codes
from herdless_models.ranking.description import AGAIN, POPULAR, SIMILAR
from herdless_models.ranking.lists import ItemLists
from herdless_models.ranking.past import VISIT_GAP

REASONS = np.array(["popular", "similar", "viewed", "again", "explore", "new"], object)
EXPLORE, NEW = AGAIN + 1, AGAIN + 2
USERS_AT_ONCE = 64
"""So few that their features stay in the processor's cache until the blend has weighed them."""
EMPTY = -1e9
"""The score of a slot with no candidate."""
RULES_DEPTH = 1000
"""If the rules leave a list short, it is filled from this many of the most popular items that may meet them."""


@dataclass(frozen=True)
class Ranked:
    """Each is (users, count). A short list is filled out with the item -1."""

    item: Ints
    reason: Ints
    because: Ints


class Ranker:
    def __init__(
        self, audience: Audience, scope: Scope, eligibility: Eligibility, request: Request, count: int
    ) -> None:
        self.audience, self.scope, self.eligibility = audience, scope, eligibility
        self.request, self.count = request, count

    def rank(self) -> Ranked:
        audience = self.audience
        # Before any fit there is nothing to rank by, and an agent must not be the one to wait for the compiler.
        if not (audience.personal and len(audience.pool.model.items)):
            ranked = Ranked(*(np.full((len(audience), self.count), value) for value in (-1, POPULAR, -1)))
            self._complete(ranked, np.arange(len(audience)))
            return ranked
        parts = [self._scored(slice(first, first + USERS_AT_ONCE)) for first in range(0, len(audience), USERS_AT_ONCE)]
        item, reason, because, scores = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        if audience.impressions is not None:
            scores -= GUARDS.ignored_penalty * np.maximum(times_ignored(audience, item) - GUARDS.free_showings, 0)
        scores[item < 0] = EMPTY

        slot = self._within_rules(item, scores) if self.request.rules else self._available(item, _best_first(scores))
        filled, cell = slot >= 0, slot + item.shape[1] * np.arange(len(item))[:, None]
        reason = np.where(filled, reason.take(cell), POPULAR)
        ranked = Ranked(
            np.where(filled, item.take(cell), -1), reason, np.where(reason == SIMILAR, because.take(cell), -1)
        )
        if self.request.candidates is None and not self.request.alike:
            self._complete(ranked, (slot[:, -1] < 0).nonzero()[0])
        return ranked

    def _scored(self, users: slice) -> tuple[Ints, Ints, Ints, Floats]:
        """The candidates' `item`, `reason` and `because`, and their scores."""
        model, starts = self.audience.pool.model, self.audience.starts
        found = candidates_of(self.audience, self.scope, model.links, users)
        scores = (ALIKE_BLEND if self.request.alike else model.blend).scores(found.features)
        if len(strangers := (starts[1:][users] == starts[:-1][users]).nonzero()[0]):
            scores[strangers] = STRANGER_BLEND.scores(found.features[strangers])
        scores -= GUARDS.dislike_penalty * found.averse
        return found.item, found.reason, found.because, scores

    def _available(self, items: Ints, order: Ints) -> Ints:
        """The first slots in `order` whose items are on offer now, as (users, count) filled out with -1."""
        slots, users = np.full((len(order), self.count), -1), np.arange(len(order))
        for depth in (self.count, order.shape[1]):
            item = items[users[:, None], order[users, :depth]]
            usable = item >= 0
            usable[usable] = self.eligibility.available(item[usable])
            if usable.shape == slots.shape and usable.all():
                return order[:, :depth]
            place = usable.cumsum(axis=1) - 1
            row, column = np.nonzero(usable & (place < self.count))
            slots[users[row], place[row, column]] = order[users[row], column]
            users = users[slots[users, -1] < 0]
        return slots

    def _within_rules(self, found: Ints, scores: Floats) -> Ints:
        """Likewise, with the boosts and within the filters and limits."""
        slots, rules = np.full((len(scores), self.count), -1), self.request.rules
        for user, items in enumerate(found):
            usable = np.flatnonzero(items >= 0)
            usable = usable[self.eligibility.available(items[usable])]
            labels, allowance = self._labels(items[usable]), Allowance(rules)
            order = np.argsort(-scores[user, usable] - np.array([rules.log_boost(each) for each in labels]))
            kept = [usable[at] for at in order if rules.admits(labels[at]) and allowance.take(labels[at])]
            slots[user, : len(kept)] = kept[: self.count]
        return slots

    def _complete(self, ranked: Ranked, users: Ints) -> None:
        """Fill up these users' lists with the most popular items that they may have."""
        if not len(users):
            return
        rules, ranking = self.request.rules, self.scope.lists[0][0]
        popular = ItemLists.single(ranking[self.scope.open[ranking]])
        more = self.eligibility.first(popular, np.zeros_like(users), users, RULES_DEPTH if rules else 2 * self.count)
        for user, row in zip(users.tolist(), more.tolist(), strict=True):
            listed = [item for item in ranked.item[user].tolist() if item >= 0]
            items = list(dict.fromkeys(listed + [item for item in row if item >= 0]))
            if rules:
                labels, allowance = self._labels(np.array(items, np.int64)), Allowance(rules)
                items = [i for i, own in zip(items, labels, strict=True) if rules.admits(own) and allowance.take(own)]
            ranked.item[user, : len(items)] = items[: self.count]

    def _labels(self, items: Ints) -> list[Labels]:
        keys = self.audience.pool.items.keys[items]
        directory = self.audience.pool.lookup(np.sort(keys))
        rows = directory.find(keys)
        labels = iter(labels_of(directory, rows[rows >= 0]))
        return [next(labels) if row >= 0 else Labels([], []) for row in rows.tolist()]


def _best_first(scores: Floats) -> Ints:
    """Each row's slots in order. They ride in the scores' spare low bits, as a sort is far faster than an argsort."""
    keys, low_bits = np.negative(scores, dtype=np.float64), (1 << 24) - 1
    bits = keys.view(np.int64)
    bits |= np.arange(scores.shape[1])
    keys.sort(axis=1)
    bits &= low_bits
    return bits


def scope_of(pool: Pool, request: Request, count: int) -> Scope:
    """Its first list has every item that may be offered, most popular first."""
    rules, open_, ranking = request.rules, pool.maybe_on_offer, pool.ranking
    quotas = QUOTAS.times(-(-count // 10) * (2 if rules.per_category or rules.per_tag else 1))
    if request.candidates is not None:
        ranking = np.unique(pool.numbers(request.candidates))
        ranking = pool.by_popularity(ranking[ranking >= 0])
        open_, quotas = np.ones(len(pool), bool), Quotas(0, max(len(ranking), 1), 0, 0, 0)
    else:
        wanted = [[pool.carrying(name, tag=True) for name in group] for group in rules.tags]
        for group in wanted + ([] if rules.category is None else [[pool.carrying(rules.category, tag=False)]]):
            open_ = open_ & (np.bincount(np.concatenate(group), minlength=len(pool)) > 0)
        for name in rules.not_tags:
            open_ = open_ & (np.bincount(pool.carrying(name, tag=True), minlength=len(pool)) == 0)
    if request.exclude is not None:
        excluded, open_ = pool.numbers(request.exclude), open_.copy()
        open_[excluded[excluded >= 0]] = False
    if request.alike:
        quotas = replace(quotas, linked=quotas.linked + quotas.popular + quotas.own, popular=0, own=0, per_option=count)
    boosted = [
        pool.by_popularity(np.append(pool.carrying(name, tag=True), pool.carrying(name, tag=False)))
        for name, factor in rules.boosts.items()
        if factor > 1
    ]
    return Scope(
        pool, open_, [(ranking, quotas.popular), *((items, count) for items in boosted)], quotas, request.alike
    )


def times_ignored(audience: Audience, items: Ints) -> Ints:
    """For (users, slots) of items: on how many visits each was shown to its user since they last had it."""
    shown, history = audience.impressions, audience.history
    assert shown is not None
    number = audience.pool.numbers(shown.item)
    rows = np.flatnonzero(number >= 0)
    codes, had = pair_codes(owners(shown.starts)[rows], number[rows]), pair_codes(history.user, history.item)
    order = np.argsort(had)
    since = np.append(history.time[order], np.iinfo(np.int64).min)[find(had[order], codes)]
    order = np.flatnonzero(shown.time[rows] > since)
    order = order[np.argsort(codes[order], kind="stable")]
    codes, time = codes[order], shown.time[rows[order]]
    anew = (np.diff(codes, prepend=-1) > 0) | (np.diff(time, prepend=0) > VISIT_GAP)
    codes, counts = np.unique(codes[anew], return_counts=True)
    asked = pair_codes(np.arange(len(items))[:, None], items.clip(0))
    return np.append(counts, 0)[find(codes, asked.ravel())].reshape(items.shape)
