"""From a policy's indices to each user's options and items."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.ordering import mix
from herdless.engine.recommending import candidates
from herdless.engine.recommending.appraisal import Appraisal
from herdless.engine.recommending.candidates import Candidates, Past
from herdless.engine.recommending.eligibility import Eligibility
from herdless.engine.recommending.model import MERIT
from herdless.engine.recommending.norms import rating_of_reward, reward_of_rating
from herdless.engine.recommending.pool import Pool
from herdless.engine.recommending.records import Listed, RecommendedItem, RecommendedOption
from herdless.engine.scoring.directory import Lookup
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Floats, Ints, Keys, distinct, pick
from herdless_models.crowd.ranking import best, rank_in_group
from herdless_models.crowd.tallies import Tallies

SPARE_CANDIDATES = 10
"""Each source offers this many more than the list holds, for taste and score to choose from."""
TASTE = 2.0
"""An item's weight is exp(TASTE × the user's expected reward for its options)."""
LIFT = 1.0
"""And, to this power, how much more than the crowd they choose those options."""
PSEUDO_CHOICES = 10.0
TIE_BREAK = 1e-6
"""Equal indices are ordered differently for each user, so that the crowd tries every new option."""
DECIMALS = 4


@dataclass(frozen=True)
class Request:
    """What is asked for. Items are given by their numbers in the pool."""

    count: int
    excluded: Ints
    only: Ints | None
    """The items to choose from, most popular first, if not all."""


@dataclass(frozen=True)
class Audience:
    """Some users of one policy. Their options are the pool's."""

    keys: Keys
    policy: str
    tallies: Tallies
    past: Past
    mood: Floats
    index: Floats
    expected: Floats
    """The reward, as (users, options + 1). The last column is for any other option."""


class ListMaker:
    def __init__(
        self,
        pool: Pool,
        lookup: Lookup,
        scale: Scale,
        settings: RecommendingSettings,
        audience: Audience,
        request: Request,
    ) -> None:
        self.pool, self.lookup, self.scale, self.settings = pool, lookup, scale, settings
        self.audience, self.request, self.users = audience, request, len(audience.keys)
        self.personal = audience.policy != "popular"
        had = audience.past.take(slice(0 if settings.options == "item" else None))
        self.eligibility = Eligibility(pool, lookup, self.users, had.user, had.item, request.excluded)

    def make(self) -> tuple[Listed[RecommendedOption], Listed[RecommendedItem]]:
        ties = mix(self.audience.keys[:, None], self.pool.options) >> np.uint64(40)
        index = self.audience.index + ties.astype(np.int32) * (TIE_BREAK / 2**24)
        options, by_option = self.eligibility.best_options(index, self.settings.list_options)
        return self._options(options), self._items(self._candidates(), by_option)

    def _options(self, table: Ints) -> Listed[RecommendedOption]:
        user, option = np.nonzero(table >= 0)[0], table[table >= 0]
        index, expected = self.audience.index[user, option].round(DECIMALS + 2), self.audience.expected[user, option]
        records = map(RecommendedOption, pick(self.pool.option_names, option), index.tolist(), self._ratings(expected))
        return Listed(user, self.pool.options[option], list(records))

    def _candidates(self) -> Candidates:
        pool, eligibility, only, past = self.pool, self.eligibility, self.request.only, self.audience.past
        wanted = self.request.count + SPARE_CANDIDATES
        found = candidates.popular(pool, eligibility, pool.ranking if only is None else only, self.users, wanted)
        if not self.personal:
            return found
        allowed: Bools | None = None if only is None else np.bincount(only, minlength=len(pool.items)) > 0
        found = candidates.with_related(found, pool, eligibility, past, allowed, self.users, wanted)
        return candidates.with_repeats(found, eligibility, past, allowed) if self.settings.options == "item" else found

    def _items(self, found: Candidates, by_option: Ints) -> Listed[RecommendedItem]:
        explores = self.personal and not self.settings.no_exploration and self.request.only is None
        more = np.append(by_option[by_option >= 0], self.pool.fresh) if explores else by_option[:0, 0]
        numbers, _ = distinct(np.append(found.item, more), len(self.pool.items))
        numbers = numbers[np.argsort(self.pool.items[numbers], kind="stable")]
        place = np.empty(len(self.pool.items), np.int64)
        place[numbers] = np.arange(len(numbers))
        keys = self.pool.items[numbers]
        directory = self.lookup(keys)
        appraisal = Appraisal(self.pool, keys, directory, self.scale, self.settings.options)
        score = np.full(len(keys), float(self.scale.low))
        score[appraisal.rows >= 0] = directory.score[appraisal.rows[appraisal.rows >= 0]]

        weight = found.weight
        if self.personal:
            item = place[found.item]
            weight = weight * np.exp(MERIT * reward_of_rating(score, self.scale))[item]
            weight *= appraisal.over_options(self._appeal(), found.user, item)
        listed = found.take(best(found.user, weight, self.users, self.request.count))
        if explores and self.request.count > 1:
            listed = self._with_exploration(listed, by_option)
        # An item may have gone between two look-ups.
        listed = listed.take(np.flatnonzero(appraisal.rows[place[listed.item]] >= 0))

        item = place[listed.item]
        expected = appraisal.over_options(self.audience.expected, listed.user, item) + appraisal.effect[item]
        expected += self.audience.mood[listed.user]
        names = directory.name[appraisal.rows[item]].tolist()
        reasons = pick(candidates.REASONS, listed.reason)
        records = map(RecommendedItem, names, score[item].tolist(), self._ratings(expected), reasons)
        return Listed(listed.user, keys[item], list(records))

    def _appeal(self) -> Floats:
        """How much each user favours each option, as (users, options + 1)."""
        tallies = self.audience.tallies
        lift = np.ones_like(self.audience.expected)
        lift[:, :-1] = tallies.table(tallies.choices) / self.pool.model.norms.shares(tallies.options) + PSEUDO_CHOICES
        lift[:, :-1] /= tallies.by_user(tallies.choices)[:, None] + PSEUDO_CHOICES
        return np.exp(TASTE * self.audience.expected + LIFT * np.log(lift))

    def _with_exploration(self, listed: Candidates, by_option: Ints) -> Candidates:
        """The last slot of a full list goes to exploration. A user with no history gets the crowd's best instead."""
        table = np.full((self.users, self.request.count), -1)
        table[listed.user, rank_in_group(listed.user, self.users)] = listed.item
        choices = self.audience.tallies.by_user(self.audience.tallies.choices).round().astype(np.uint64)
        dice = mix(self.audience.keys, choices)
        item, reason = candidates.exploration(self.pool, self.eligibility, dice, table, by_option)
        user = np.flatnonzero((item >= 0) & (table[:, -1] >= 0) & (choices > 0))
        last = np.searchsorted(listed.user, user, "right") - 1
        listed.item[last], listed.reason[last] = item[user], reason[user]
        return listed

    def _ratings(self, reward: Floats) -> list[float]:
        ratings: list[float] = rating_of_reward(reward, self.scale).round(DECIMALS).tolist()
        return ratings
