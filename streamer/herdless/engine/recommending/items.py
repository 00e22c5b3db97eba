"""What the ranking knows of each item, and of which items carry each category and tag."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.activity import CHOSEN
from herdless.engine.recommending.baselines import Baselines, place_of_reward, reward_of_rating
from herdless.engine.recommending.campaigns import Campaigns
from herdless.engine.recommending.history import History
from herdless.engine.recommending.parameters import LIKING, POPULARITY, REPEATS
from herdless.engine.scoring.directory import Directory
from herdless.events.batches import Columns
from herdless.events.texts import Texts, keys_of
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Floats, Ints, Keys, find, owners, starts_of, take_rows
from herdless_models.crowd.tallies import sums
from herdless_models.ranking.lists import ItemLists

PSEUDO_BUYERS = 3
HALF_LIVES = POPULARITY.sample_half_lives


@dataclass(frozen=True)
class ItemTable(Columns):
    """One row per item. Its place is the item's number."""

    keys: Keys
    offered: Bools
    """As `on_offer` found it."""
    score: Floats
    """As a place on the scale, less the site's mean rating."""
    launch: Ints
    """When a sampled user first had it, or else when it was first seen."""
    people: Floats
    """(items, half-lives): the sampled users who had it and did not dislike it, the latest counting as 1."""
    repeat_rate: Floats
    """The share of its buyers who bought it again, or 0 if too few did."""

    @classmethod
    def of(cls, items: Directory, crowd: History, people: Floats, baselines: Baselines, scale: Scale) -> ItemTable:
        """`crowd` is numbered by the rows of `items`."""
        score = _place(items.score, scale) - place_of_reward(baselines.reward[-1], scale.levels)
        buyers, again = (sums(crowd.item, crowd.purchases > least, len(items)) for least in (0, 1))
        rate = (again >= REPEATS.people) * again / (buyers + PSEUDO_BUYERS)
        launch = np.where(np.bincount(crowd.item, minlength=len(items)), np.iinfo(np.int64).max, items.first_seen)
        np.minimum.at(launch, crowd.item, crowd.first_time)
        offered = on_offer(items, baselines, scale)
        return cls(items.keys, offered, score.astype(np.float32), launch, people, rate.astype(np.float32))


@dataclass(frozen=True)
class Takers:
    """The rows of a sample's history in order of time: what popularity at a refit is counted from."""

    item: Ints
    weight: Floats
    first_time: Ints
    doubted: Ints
    """The rows that are ratings of an item with a campaign..."""
    top: Bools
    """...and whether each is a top one."""
    campaigns: Campaigns

    @classmethod
    def of(cls, crowd: History, campaigns: Campaigns, levels: int) -> Takers:
        order = np.argsort(crowd.time)
        item, weight = crowd.item[order], (crowd.strength * crowd.liking).astype(np.float32)[order]
        doubted = np.flatnonzero(campaigns.held_back[item] > 0)
        level = crowd.level[order[doubted]]
        top = level[level != CHOSEN] == levels - 1
        return cls(item, weight, crowd.first_time[order], doubted[level != CHOSEN], top, campaigns)

    def people(self, before: int = np.iinfo(np.int64).max) -> Floats:
        """`ItemTable.people`, of those who first had each item `before` a time."""
        known, people = self.first_time < before, np.empty((len(self.campaigns.held_back), len(HALF_LIVES)), np.float32)
        weight = self.weight * known
        age = np.cumsum(weight[::-1] > 0, dtype=np.float32)[::-1] / max(int(np.count_nonzero(weight)), 1)
        for column, life in enumerate(HALF_LIVES):
            fading = np.exp(age * np.float32(-np.log(2) / life))
            bought = self.campaigns.bought(
                self.item[self.doubted], self.top, fading[self.doubted] * known[self.doubted]
            )
            people[:, column] = np.maximum(sums(self.item, weight * fading, len(people)) - bought, 0)
        return people


def poorly_rated(items: Directory, baselines: Baselines, scale: Scale) -> Bools:
    """Whether the crowd surely dislikes each item."""
    usual = float(place_of_reward(baselines.reward[-1], scale.levels))
    poor: Bools = _place(items.score_high, scale) < min(LIKING.disliked, usual - LIKING.below_usual)
    return poor & (items.count > 0)


def on_offer(items: Directory, baselines: Baselines, scale: Scale) -> Bools:
    return items.available & ~poorly_rated(items, baselines, scale)


def _place(rating: Floats, scale: Scale) -> Floats:
    return place_of_reward(reward_of_rating(rating, scale), scale.levels)


@dataclass(frozen=True)
class LabelIndex:
    """The items that carry each label. A label is a category, or a tag."""

    keys: Keys
    """Sorted."""
    items: ItemLists

    @classmethod
    def of(cls, labels: Texts, numbers: Ints) -> LabelIndex:
        """`labels` has the names, joined by `|`, of the items with these `numbers`."""
        labels = labels.trimmed()
        parts = [[name for name in text.split("|") if name] for text in labels.values]
        keys, label = np.unique(keys_of([name for part in parts for name in part]), return_inverse=True)
        index, starts = take_rows(starts_of(np.array([len(part) for part in parts], np.int64)), labels.codes)
        return cls(keys, ItemLists.of(label[index], numbers[owners(starts)], len(keys)))

    def carrying(self, name: str) -> Ints:
        (place,) = find(self.keys, keys_of([name]))
        return self.items.row(place) if place >= 0 else self.items.item[:0]
