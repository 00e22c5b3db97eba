"""Statistics, predictions and lists for a batch of users, from the crowd's model and their own raw facts."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.appraisal import Appraisal
from herdless.engine.recommending.arms import arms_of
from herdless.engine.recommending.candidates import Past
from herdless.engine.recommending.lists import Audience, ListMaker, Request
from herdless.engine.recommending.model import CrowdModel, tuning_of
from herdless.engine.recommending.norms import rating_of_reward
from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.pool import Pool
from herdless.engine.recommending.records import Recommendations, records_of
from herdless.engine.recommending.statistics import Pairs, UserStatistics, mood, tally
from herdless.engine.scoring.directory import Lookup
from herdless.events.texts import keys_of
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless_models.arrays import Floats, Ints, Keys, find, owners, pick, take_rows
from herdless_models.crowd.distortion import distortion
from herdless_models.crowd.policies import policy_named
from herdless_models.crowd.policy import Parameters, Tuning
from herdless_models.crowd.tallies import Tallies

USERS_AT_ONCE = 2048
CELLS_AT_ONCE = 250_000
"""Users times options: what bounds the memory of a batch."""
CATEGORY_DEPTH = 512
"""A list for one category is chosen from this many of the category's best items, and as many of the site's."""
TIE_TO_CHOSEN = 1e-3
"""With no bonus, options that are expected to be rated alike go by how often the user, then the crowd, chose them."""


@dataclass(frozen=True)
class Derived:
    """What is derived from some users' activity, whatever the policy."""

    pairs: Pairs
    tallies: Tallies
    options: Keys
    """Those of the tallies."""
    mood: Floats


class Recommender:
    """Construction does no work, and a user's results do not depend on who else is in the batch."""

    def __init__(
        self, model: CrowdModel, recent: Keys, lookup: Lookup, scale: Scale, settings: RecommendingSettings
    ) -> None:
        """`recent` has the item of each of the site's latest ratings and choices, newest first."""
        self.model = model if model.kind == settings.options else CrowdModel.empty(scale.levels)
        self.recent, self.lookup, self.scale, self.settings = recent, lookup, scale, settings

    def statistics(self, activity: Activity) -> UserStatistics:
        return self._statistics(self._derive(activity))

    def recommend(
        self,
        activity: Activity,
        *,
        count: int | None = None,
        category: str | None = None,
        exclude: Keys | None = None,
        candidates: Keys | None = None,
    ) -> tuple[list[Recommendations], UserStatistics]:
        """Each user's list. The keywords set its length, and which items it may hold."""
        pool = self._pool if candidates is None else self._pool_with(candidates)
        excluded = pool.numbers(np.zeros(0, np.uint64) if exclude is None else exclude)
        request = Request(
            count or self.settings.list_items, excluded[excluded >= 0], self._choice(pool, category, candidates)
        )
        derived = self._derive(activity)
        records: dict[int, Recommendations] = {}
        tallies = derived.tallies.renumbered(pool.option_numbers(derived.options), len(pool.options))
        item = pool.numbers(derived.pairs.items)[derived.pairs.item]
        for policy, users in self._batches(activity, pool):
            some = tallies if len(users) == len(tallies) else tallies.take(users)
            past = _past(derived.pairs, item, users)
            audience = Audience(
                activity.users[users], policy, some, past, derived.mood[users], *self._indices(policy, some)
            )
            lists = ListMaker(pool, self.lookup, self.scale, self.settings, audience, request).make()
            made = records_of(audience.keys, pick(activity.names, users), policy, *lists)
            records.update(zip(users.tolist(), made, strict=True))
        return list(map(records.__getitem__, range(len(activity)))), self._statistics(derived)

    def expected_ratings(self, activity: Activity, items: Keys) -> Floats:
        """The `expected_rating` of one item for each user."""
        pool, derived, rewards = self._pool, self._derive(activity), np.zeros(len(activity))
        tallies = derived.tallies.renumbered(pool.option_numbers(derived.options), len(pool.options))
        keys, item = np.unique(items, return_inverse=True)
        appraisal = Appraisal(pool, keys, self.lookup(keys), self.scale, self.settings.options)
        for policy, users in self._batches(activity, pool):
            _, expected = self._indices(policy, tallies.take(users))
            rewards[users] = appraisal.over_options(expected, np.arange(len(users)), item[users])
        return rating_of_reward(rewards + appraisal.effect[item] + derived.mood, self.scale)

    @cached_property
    def _pool(self) -> Pool:
        return self._pool_with(None)

    def _pool_with(self, also: Keys | None) -> Pool:
        return Pool(self.model, self.recent, self.lookup, self.settings.options, also)

    def _derive(self, activity: Activity) -> Derived:
        pairs, norms = Pairs.of(activity, self.scale.levels), self.model.norms
        directory = self.lookup(pairs.items)
        membership = Membership.of(pairs.items, directory, self.settings.options)
        standing = norms.standing(pairs.items, membership, directory, self.scale)
        effects = standing.effects_for_raters(norms.item_spread, pairs.item, pairs.reward)
        tallies = tally(pairs, membership, effects)
        return Derived(pairs, tallies, membership.keys, mood(pairs, standing.usual[pairs.item] + effects))

    def _statistics(self, derived: Derived) -> UserStatistics:
        mean_loss = self.model.norms.loss[find(self.model.norms.options, derived.options)]
        return UserStatistics.of(derived.tallies, derived.options, distortion(derived.tallies, mean_loss))

    def _batches(self, activity: Activity, pool: Pool) -> list[tuple[str, Ints]]:
        arm, size = arms_of(activity.users, self.settings), min(USERS_AT_ONCE, CELLS_AT_ONCE // (len(pool.options) + 1))
        return [
            (policy, users[first : first + size])
            for place, policy in enumerate(self.settings.arms)
            for users in [np.flatnonzero(arm == place)]
            for first in range(0, len(users), size)
        ]

    def _indices(self, policy: str, users: Tallies) -> tuple[Floats, Floats]:
        """The index by option, and the expected reward with one more column, for any other option."""
        tuning, norms = tuning_of(self.settings), self.model.norms
        parameters = self.model.policies[policy] if policy in self.model.policies else _unfitted(policy, tuning)
        indices = policy_named(policy).index(parameters, users, tuning)
        index, view = indices.index, indices.expected
        expected = np.full((len(users), users.options + 1), norms.reward[-1])
        expected[:, :-1] = np.where(np.isnan(view), norms.rewards(users.options), view)
        greedy = (np.diff(users.starts) == 0) | self.settings.no_exploration
        if policy != "popular" and greedy.any():
            chosen = users.table(users.choices)[greedy] + norms.shares(users.options)
            index[greedy] = expected[greedy, :-1] + TIE_TO_CHOSEN * chosen / chosen.sum(axis=1, keepdims=True)
        return index, expected

    def _choice(self, pool: Pool, category: str | None, candidates: Keys | None) -> Ints | None:
        """The items that a list is to be chosen from, if not all."""
        items = None if candidates is None else pool.numbers(np.unique(candidates))
        if category is not None:
            key = keys_of([category])
            if items is None:
                shelf = pool.option_numbers(key)
                on_shelf, _ = pool.shelves.fronts(shelf[shelf >= 0], CATEGORY_DEPTH)
                items = np.union1d(on_shelf, pool.ranking[:CATEGORY_DEPTH])
            keys = np.sort(pool.items[items])
            membership = Membership.of(keys, self.lookup(keys), "category")
            items = pool.numbers(keys[membership.averaged(1.0 * (membership.keys == key)) > 0])
        return None if items is None else pool.by_popularity(items)


@cache
def _unfitted(policy: str, tuning: Tuning) -> Parameters:
    return policy_named(policy).fit(Tallies.nobody(), tuning)


def _past(pairs: Pairs, item: Ints, users: Ints) -> Past:
    """Of these `users`, given each pair's `item` number."""
    index, starts = take_rows(pairs.starts, users)
    return Past(owners(starts), item[index], pairs.age[index]).take(np.flatnonzero(item[index] >= 0))
