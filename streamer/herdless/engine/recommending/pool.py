"""The items and options on offer now: the model's, and those that the site's latest events have brought since."""

from copy import copy
from functools import cached_property

import numpy as np

from herdless.engine.facts.activity import CHOSEN
from herdless.engine.facts.recent import PER_PERSON, Recent
from herdless.engine.ordering import numbered
from herdless.engine.recommending.baselines import liking_of_level
from herdless.engine.recommending.campaigns import LEAST_RATINGS
from herdless.engine.recommending.history import History
from herdless.engine.recommending.inventory import Inventory
from herdless.engine.recommending.items import ItemTable, LabelIndex
from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.parameters import EXPLORATION, POPULARITY
from herdless.engine.scoring.directory import Directory
from herdless.events.limits import DAY
from herdless_models.arrays import Bools, Floats, Ints, Keys, find, mean_rows, owners, pick, take_rows
from herdless_models.crowd.tallies import sums
from herdless_models.ranking.lists import ItemLists

TRAITS = ("people ever", "age", "people just now", "people now", "people of late", "people long", "score", "repeats")
"""An item's own features. The counts of people and the age in days are logs."""
NEWCOMERS = 512
"""The most items that the model lacks and that are offered all the same, and the most options that they may bring."""
PSEUDO_PEOPLE = 0.5
CLOCK_RANK = 2 * PER_PERSON
"""The site's time is that of this recent entry, so that one or two users with wrong clocks cannot move it."""


def site_time(newest_first: Ints) -> int:
    return int(newest_first[min(CLOCK_RANK, len(newest_first) // 2)]) if len(newest_first) else 0


def is_new(first_seen: Ints, first_had: Ints, people: Ints, since: int) -> Bools:
    """Whether each item is due a chance. One that was seen before anyone had it was announced by the catalogue."""
    announced = (first_seen < first_had) | (people >= EXPLORATION.unlisted_people)
    return announced & (first_seen > since) & (people < EXPLORATION.new_until)


class Pool:
    """Item and option numbers start with the model's."""

    def __init__(self, inventory: Inventory, recent: Recent) -> None:
        self.inventory, self.model, self.lookup = inventory, inventory.model, inventory.lookup
        self.scale, model = inventory.scale, inventory.model
        self.now = max(site_time(recent.time), model.latest)
        level = recent.level
        liking = liking_of_level(level, self.scale.levels)
        keys, place = numbered(recent.item)
        self._latest = place, level, liking
        """For each recent entry: its item's place among `_recent_keys`, its level and its liking."""
        self._recent_keys, self._recent_time = keys, recent.time
        self._recent_people = np.bincount(place[liking > 0], minlength=len(keys))
        self._fitted_numbers = find(model.items.keys, keys)
        others = np.flatnonzero((self._fitted_numbers < 0) & (self._recent_people > 0))
        self._admit(np.sort(keys[others[np.argsort(-self._recent_people[others], kind="stable")[:NEWCOMERS]]]))

    def including(self, items: Keys) -> Pool:
        """A pool in which those of these items that the directory knows have a number."""
        if not len(lacking := items[self.numbers(items) < 0]):
            return self
        directory = self.lookup(lacking := np.unique(lacking))
        if not len(lacking := lacking[directory.find(lacking) >= 0]):
            return self
        pool = copy(self)
        pool.__dict__ = {name: value for name, value in vars(self).items() if not hasattr(Pool, name)}
        pool._admit(np.union1d(self._newcomers.keys, lacking))
        return pool

    def _admit(self, keys: Keys) -> None:
        model, directory = self.model, self.lookup(keys)
        rows = directory.find(keys)
        self._newcomers: Directory = directory.take(rows[rows >= 0])
        self._newcomer_numbers = np.arange(len(self._newcomers)) + len(model.items)
        self._membership = Membership.of(self._newcomers.keys, self._newcomers, model.option_kind)
        self.items = model.items
        if len(self._newcomers):
            nobody = np.zeros((len(self._newcomers), len(POPULARITY.sample_half_lives)), np.float32)
            newcomers = ItemTable.of(self._newcomers, History.empty(), nobody, model.baselines, self.scale)
            self.items = ItemTable.concatenate([model.items, newcomers])

    def __len__(self) -> int:
        return len(self.items)

    def numbers(self, items: Keys) -> Ints:
        """-1 for an item that is not in the pool."""
        numbers = find(self.model.items.keys, items)
        if not len(self._newcomers):
            return numbers
        newcomer = find(self._newcomers.keys, items)
        return np.where(newcomer < 0, numbers, len(self.model.items) + newcomer)

    def option_numbers(self, options: Keys) -> Ints:
        """Likewise."""
        keys, numbers = self._options_by_key
        return numbers[find(keys, options)]

    def rows(self, items: Ints) -> Ints:
        """In the inventory. It may cost a round trip."""
        return self.inventory.read(self._rows[items])

    def on_offer(self, items: Ints) -> Bools:
        """Going by the directory. It may cost a round trip."""
        rows = self.rows(items)
        return self.inventory.column["on_offer"][rows]

    def rewards(self, by_option: Floats, user: Ints, rows: Ints) -> Floats:
        """What each item of the inventory is worth to a user, given (users, options + 1) expected rewards."""
        options, starts = self.inventory.option_keys(rows)
        own = by_option[user.repeat(starts[1:] - starts[:-1]), self.option_numbers(options)]
        rewards: Floats = (own if len(own) == len(rows) else mean_rows(own, starts)) + self.inventory.column["effect"][
            rows
        ]
        return rewards

    def by_popularity(self, items: Ints) -> Ints:
        return items[np.argsort(-self.popularity[items], kind="stable")]

    def carrying(self, name: str, *, tag: bool) -> Ints:
        """The items that had a tag, or a category, when they entered the pool."""
        fitted, since = (self.model.tags, self._tags) if tag else (self.model.categories, self._categories)
        return np.append(fitted.carrying(name), since.carrying(name))

    @cached_property
    def maybe_on_offer(self) -> Bools:
        """Those that were on offer at the refit, and those with a recent event, which may have come back."""
        maybe, recent = self.items.offered.copy(), self._recent_numbers
        maybe[recent[(recent >= 0) & (self._recent_people > 0)]] = True
        return maybe

    @cached_property
    def popularity(self) -> Floats:
        """By item: about its share of the next choices."""
        shares = np.array(POPULARITY.mixture) / (self._people.sum(axis=1) + 1)
        popularity: Floats = shares.astype(np.float32) @ self._people
        return popularity

    @cached_property
    def trend(self) -> Floats:
        """How much more popular each item is now than it has been, damped. Links tell only of the past."""
        ever, rare = self._people[-1], 0.1 / max(len(self), 1)
        trend: Floats = ((self.popularity + rare) / (ever / (ever.sum() + 1) + rare)) ** POPULARITY.trend
        return trend

    @cached_property
    def traits(self) -> Floats:
        """(items, TRAITS)"""
        people = np.log(self._people + PSEUDO_PEOPLE)
        age = np.log1p(np.maximum(self.now - self.items.launch, 0).astype(np.float32) / DAY)
        return np.column_stack([people[-1], age, *people[:-1], self.items.score, self.items.repeat_rate])

    @cached_property
    def ranking(self) -> Ints:
        """All items, most popular first."""
        leaders = min(POPULARITY.leaders, len(self))
        leading = self.popularity >= np.partition(self.popularity, -leaders)[-leaders:].min(initial=np.inf)
        rest = np.append(self.model.ranking, self._newcomer_numbers)
        return np.append(self.by_popularity(np.flatnonzero(leading)), rest[~leading[rest]]).astype(np.int32)

    @cached_property
    def options(self) -> Keys:
        return np.append(self.model.baselines.options, self._membership.keys[self._new_options])

    @cached_property
    def option_shares(self) -> Floats:
        return self.model.baselines.shares(len(self.options))

    @cached_property
    def stock(self) -> Ints:
        """For each option, how many items it is known to have on offer. `Eligibility` raises it as it finds more."""
        return np.zeros(len(self.options), np.int64)

    @cached_property
    def option_names(self) -> list[str]:
        return self.model.option_names + pick(self._membership.names, self._new_options)

    @cached_property
    def options_of(self) -> ItemLists:
        """For each item its options. One that the pool lacks is numbered after the last."""
        fitted, since = self.model.options_of, self._membership
        option = np.append(fitted.item, self.option_numbers(since.keys)[since.option]) % (len(self.options) + 1)
        return ItemLists(np.append(fitted.starts, fitted.starts[-1] + since.starts[1:]), option.astype(np.int32))

    @cached_property
    def by_option(self) -> ItemLists:
        """For each option its items, best first."""
        if not len(self._newcomers):
            return self.model.by_option
        return self.model.by_option.followed_by(self._in_options(self.by_popularity(self._newcomer_numbers)))

    @cached_property
    def new_by_option(self) -> ItemLists:
        """For each option its new items."""
        first_had = np.full(len(self._recent_keys) + 1, np.iinfo(np.int64).max)
        np.minimum.at(first_had, self._latest[0], self._recent_time)
        place = find(self._recent_keys, self._newcomers.keys)
        new = is_new(
            self._newcomers.first_seen, first_had[place], np.append(self._recent_people, 0)[place], self.model.new_since
        )
        return self._in_options(np.append(self.model.new, self._newcomer_numbers[new]))

    def _in_options(self, items: Ints) -> ItemLists:
        index, starts = take_rows(self.options_of.starts, items)
        option = self.options_of.item[index]
        return ItemLists.of(np.where(option < len(self.options), option, -1), items[owners(starts)], len(self.options))

    @cached_property
    def _people(self) -> Floats:
        """(half-lives, items). An item's most telling recent entry is left out, so that one person makes no trend."""
        people = np.zeros((len(POPULARITY.mixture), len(self)), np.float32)
        numbers, keys, (place, level, liking) = self._recent_numbers, len(self._recent_keys), self._latest
        top, age = level == self.scale.levels - 1, np.cumsum(liking > 0, dtype=np.float32) - 1
        praised = np.flatnonzero((np.bincount(place[top], minlength=keys) >= LEAST_RATINGS) & (numbers >= 0))
        campaigns = self.inventory.campaigns(self.rows(numbers[praised]))
        doubted = np.flatnonzero(np.isin(place, praised[campaigns.held_back > 0]) & (level != CHOSEN))
        for row, half_life in enumerate(POPULARITY.recent_half_lives):
            fading, greatest = np.exp2(age / -half_life), np.zeros(keys)
            np.maximum.at(greatest, place, weight := liking * fading)
            counted = sums(place, weight, keys) - greatest
            counted[praised] -= campaigns.bought(find(praised, place[doubted]), top[doubted], fading[doubted])
            people[row, numbers[numbers >= 0]] = counted[numbers >= 0].clip(0)
        people[len(POPULARITY.recent_half_lives) :] = self.items.people.T
        return people

    @cached_property
    def _recent_numbers(self) -> Ints:
        return self.numbers(self._recent_keys) if len(self._newcomers) else self._fitted_numbers

    @cached_property
    def _rows(self) -> Ints:
        return np.append(np.arange(len(self.model.items)), self.inventory.rows(self._newcomers.keys))

    @cached_property
    def _options_by_key(self) -> tuple[Keys, Ints]:
        return np.sort(self.options), np.append(np.argsort(self.options), -1)

    @cached_property
    def _categories(self) -> LabelIndex:
        return LabelIndex.of(self._newcomers.category, self._newcomer_numbers)

    @cached_property
    def _tags(self) -> LabelIndex:
        return LabelIndex.of(self._newcomers.tags, self._newcomer_numbers)

    @cached_property
    def _new_options(self) -> Ints:
        return np.flatnonzero(find(self.model.baselines.options, self._membership.keys) < 0)[:NEWCOMERS]
