"""Statistics, predictions and lists for a batch of users, from the crowd's model and their own raw facts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.facts.recent import Recent
from herdless.engine.recommending.arms import arms_of
from herdless.engine.recommending.audience import Audience
from herdless.engine.recommending.baselines import rating_of_reward
from herdless.engine.recommending.features import Scope
from herdless.engine.recommending.history import History
from herdless.engine.recommending.inventory import Inventory
from herdless.engine.recommending.lists import lists_of
from herdless.engine.recommending.model import CrowdModel, tuning_of
from herdless.engine.recommending.pool import Pool
from herdless.engine.recommending.ranking import scope_of
from herdless.engine.recommending.records import Listed, Recommendations, records_of
from herdless.engine.recommending.request import Request
from herdless.engine.recommending.statistics import Pairs, UserStatistics, recent_bias, tally
from herdless.engine.scoring.directory import Lookup
from herdless.settings.recommending import CONTROL, RecommendingSettings
from herdless.settings.scale import Scale
from herdless_models.arrays import Floats, Ints, Keys, find, owners, pick, starts_of, take_rows
from herdless_models.crowd.distortion import distortion
from herdless_models.crowd.policies import policy_named
from herdless_models.crowd.policy import Parameters, Tuning
from herdless_models.crowd.tallies import Tallies

USERS_AT_ONCE = 1000
CELLS_AT_ONCE = 250_000
"""Users times options: what bounds the memory of a batch."""
TIE_TO_CHOSEN = 1e-3
"""With no bonus, options that are expected to be rated alike go by how often the user, then the crowd, chose them."""
SCOPES = 4
"""So many are kept, for requests that differ only in their length or in being `alike`."""
USUAL = Request()


@dataclass(frozen=True)
class Derived:
    """What is derived from some users' activity, whatever the policy."""

    activity: Activity
    pairs: Pairs
    tallies: Tallies
    options: Keys
    """Those of the tallies."""
    recent_bias: Floats


class Recommender:
    """Construction does no work, and a user's results do not depend on who else is in the batch."""

    def __init__(
        self, model: CrowdModel, recent: Recent, lookup: Lookup, scale: Scale, settings: RecommendingSettings
    ) -> None:
        """`model` must have been fitted with the same `settings.options`."""
        self.model, self.recent, self.lookup, self.scale, self.settings = model, recent, lookup, scale, settings
        self._scopes: dict[tuple[int, bool], Scope] = {}

    def refreshed(self, recent: Recent) -> Recommender:
        """With later popularity, and the directory's entries as this one has read them."""
        later = Recommender(self.model, recent, self.lookup, self.scale, self.settings)
        if not self.inventory.full:
            later.inventory = self.inventory
        return later

    def statistics(self, activity: Activity) -> UserStatistics:
        return self._statistics(self._derive(activity))

    def recommend(self, activity: Activity, request: Request = USUAL) -> tuple[list[Recommendations], UserStatistics]:
        """The `lists` and the `statistics`, for little more than the cost of the lists."""
        derived = self._derive(activity)
        return self._lists(derived, request), self._statistics(derived)

    def lists(self, activity: Activity, request: Request = USUAL) -> list[Recommendations]:
        """Each user's list."""
        return self._lists(self._derive(activity), request)

    def for_visitors(self, items: list[Keys], request: Request) -> list[tuple[Activity, Recommendations]]:
        """The history and list of people with no id, and so of no arm, who have each just chosen some items in turn."""
        flat, starts = np.concatenate(items), starts_of(np.array([*map(len, items)]))
        pool = (shared := self.pool_for(request)).including(flat)
        if pool is not shared and len(items) > 1:  # What one brings to the pool must not be offered to another.
            return [self.for_visitors([own], request)[0] for own in items]
        count, policy = len(flat), "crowd" if request.alike else self._main_policy
        entries = flat, np.full(count, pool.now), np.full(count, CHOSEN), np.zeros(count, bool)
        visitors = Activity(np.array([own.sum() for own in items]), [""] * len(items), starts, *entries)
        scope, records = self._scope(pool, request), []
        for _, audience in self._audiences(pool, self._derive(visitors), np.arange(len(items)), policy):
            lists = lists_of(replace(audience, visitors=True), scope, request, self.settings)
            records += records_of(audience.keys, [""] * len(audience), policy, *lists)
        return [(visitors.take(np.array([row])), record) for row, record in enumerate(records)]

    def audiences(self, activity: Activity, request: Request = USUAL) -> Iterator[tuple[Ints, Audience]]:
        """The users some at a time, with their rows, whatever their arm."""
        everyone = np.arange(len(activity))
        return self._audiences(self.pool_for(request), self._derive(activity), everyone, self._main_policy)

    def expected_ratings(self, activity: Activity, items: Keys) -> Floats:
        """The `expected_rating` of one item for each user."""
        rows, rewards = self.inventory.rows(items), np.zeros(len(activity))
        for users, audience in self.audiences(activity):
            rewards[users] = self.pool.rewards(audience.expected, np.arange(len(users)), rows[users])
            rewards[users] += audience.recent_bias
        return rating_of_reward(rewards, self.scale)

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self.model, self.lookup, self.scale)

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.inventory, self.recent)

    def pool_for(self, request: Request) -> Pool:
        return self.pool if request.candidates is None else self.pool.including(request.candidates)

    def _scope(self, pool: Pool, request: Request) -> Scope:
        count = request.count or self.settings.list_items
        if pool is not self.pool or request.narrows:
            return scope_of(pool, request, count)
        if (terms := (count, request.alike)) not in self._scopes:
            self._scopes = dict([*self._scopes.items()][1 - SCOPES :]) | {terms: scope_of(pool, request, count)}
        return self._scopes[terms]

    @property
    def _main_policy(self) -> str:
        """The first that is personal, if any is."""
        return min(self.settings.policies or [self.settings.policy], key=lambda name: name == "popular")

    def _lists(self, derived: Derived, request: Request) -> list[Recommendations]:
        activity, arms = derived.activity, arms_of(derived.activity.users, self.settings)
        records: dict[int, Recommendations] = {}
        for place, arm in enumerate(self.settings.arms):
            members = (arms == place).nonzero()[0]
            if arm == CONTROL:
                none: list[Listed[Any]] = [Listed.empty(len(members))] * 2
                made = records_of(activity.users[members], pick(activity.names, members), arm, *none)
                records.update(zip(members.tolist(), made, strict=True))
                continue
            scope = self._scope(self.pool_for(request), request)
            for users, audience in self._audiences(scope.pool, derived, members, arm):
                lists = lists_of(audience, scope, request, self.settings)
                made = records_of(audience.keys, pick(activity.names, users), arm, *lists)
                records.update(zip(users.tolist(), made, strict=True))
        return list(map(records.__getitem__, range(len(activity))))

    def _derive(self, activity: Activity) -> Derived:
        pairs, baselines = Pairs.of(activity, self.scale.levels), self.model.baselines
        rows = self.inventory.rows(pairs.items)
        membership, ratings = self.inventory.options(rows), self.inventory.ratings(rows)
        effects = ratings.effects_for_raters(baselines.item_spread, pairs.item, pairs.reward)
        bias = recent_bias(pairs, ratings.usual[pairs.item] + effects)
        return Derived(activity, pairs, tally(pairs, membership, effects), membership.keys, bias)

    def _statistics(self, derived: Derived) -> UserStatistics:
        mean_loss = self.model.baselines.loss[find(self.model.baselines.options, derived.options)]
        return UserStatistics.of(derived.tallies, derived.options, distortion(derived.tallies, mean_loss))

    def _audiences(self, pool: Pool, derived: Derived, members: Ints, policy: str) -> Iterator[tuple[Ints, Audience]]:
        if not len(members):
            return
        activity, pairs = derived.activity, derived.pairs
        tallies = derived.tallies.renumbered(pool.option_numbers(derived.options), len(pool.options))
        history = History.of(activity, pairs, pool.numbers(pairs.items), self.model.kinds, self.scale.levels)
        size = min(USERS_AT_ONCE, CELLS_AT_ONCE // (len(pool.options) + 1))
        for first in range(0, len(members), size):
            users, own, some, shown = members[first : first + size], history, tallies, activity.impressions
            if len(users) < len(activity):
                index, starts = take_rows(pairs.starts, users)
                own, some = replace(history.take(index), user=owners(starts)), tallies.take(users)
                shown = shown and shown.take(users)
            indices, bias = self._indices(policy, some), derived.recent_bias[users]
            yield users, Audience(pool, policy, activity.users[users], own.numbered(), shown, some, *indices, bias)

    def _indices(self, policy: str, users: Tallies) -> tuple[Floats, Floats]:
        """The index by option, and the expected reward with one more column, for any other option."""
        tuning, baselines = tuning_of(self.settings), self.model.baselines
        parameters = self.model.policies[policy] if policy in self.model.policies else _unfitted(policy, tuning)
        indices = policy_named(policy).index(parameters, users, tuning)
        index, view = indices.index, indices.expected
        expected = np.full((len(users), users.options + 1), baselines.reward[-1])
        expected[:, :-1] = np.where(np.isnan(view), baselines.rewards(users.options), view)
        greedy = (users.starts[1:] == users.starts[:-1]) | self.settings.no_exploration
        if policy != "popular" and greedy.any():
            chosen = users.table(users.choices)[greedy] + baselines.shares(users.options)
            index[greedy] = expected[greedy, :-1] + TIE_TO_CHOSEN * chosen / chosen.sum(axis=1, keepdims=True)
        return index, expected


@cache
def _unfitted(policy: str, tuning: Tuning) -> Parameters:
    return policy_named(policy).fit(Tallies.nobody(), tuning)
