"""What is usual in each option, against which a user's harshness and an item's merit are measured."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.parameters import LIKING
from herdless.engine.recommending.statistics import Pairs
from herdless.engine.scoring.directory import Directory
from herdless.settings.scale import Scale
from herdless_models.arrays import Floats, Ints, Keys, find
from herdless_models.crowd.policy import widened
from herdless_models.crowd.tallies import Tallies, ratio, reward_of, sums

PSEUDO_RATINGS = 5.0
"""An option's mean reward leans on the site's as if on this many ratings."""
ITEM_SPREAD, PSEUDO_ITEMS = 0.2, 5.0
"""The `item_spread` assumed, and how many well-rated items that is worth."""
WELL_RATED = 10
PSEUDO_OWN_RATINGS = 3.0


def reward_of_rating(rating: Floats, scale: Scale) -> Floats:
    return reward_of((rating - scale.low) / scale.step, scale.levels)


def rating_of_reward(reward: Floats, scale: Scale) -> Floats:
    rating = reward * (scale.step * (scale.levels + 1)) + (scale.low - scale.step)
    return np.minimum(np.maximum(rating, scale.low), scale.high)


def place_of_reward(reward: Floats, levels: int) -> Floats:
    """From 0 at the bottom of the scale to 1 at its top."""
    return (reward * (levels + 1) - 1) / (levels - 1)


def liking_of_level(level: Ints, levels: int) -> Floats:
    """0 for a dislike, 1 for a like or a choice, and between for a middling rating. Levels are as in `Activity`."""
    return _likings(levels)[level]


@cache
def _likings(levels: int) -> Floats:
    """The last is that of CHOSEN."""
    share = (np.linspace(0, 1, levels) - LIKING.disliked) / (LIKING.liked - LIKING.disliked)
    return np.append(share.round(6).clip(0, 1), 1)


@dataclass(frozen=True)
class Baselines:
    """`reward`, `loss` and `share` have one more entry than there are options: the site's, for any other option."""

    options: Keys
    """Sorted."""
    reward: Floats
    loss: Floats
    """The mean of −log X."""
    share: Floats
    """Of all choices."""
    item_spread: float = ITEM_SPREAD
    """The variance between the items of one option, over the variance between the ratings of one item."""
    items: Keys = field(default_factory=lambda: np.zeros(0, np.uint64))
    leniency: Floats = field(default_factory=lambda: np.zeros(1, np.float32))
    """For each of the sorted `items`, how far above the usual its raters rate everything. The last entry is 0."""

    @classmethod
    def of(cls, crowd: Tallies, kept: Keys, places: Ints, levels: int) -> Baselines:
        """The baselines of the options `kept`, which are at `places` in the crowd's tallies."""
        ratings, total = crowd.by_option(crowd.ratings)[places], crowd.ratings.sum()
        reward = crowd.reward.sum() / total if total else 0.5
        loss = crowd.loss.sum() / total if total else -np.log(reward_of(np.arange(levels), levels)).mean()
        rewards = (crowd.by_option(crowd.reward)[places] + PSEUDO_RATINGS * reward) / (ratings + PSEUDO_RATINGS)
        losses = ratio(crowd.by_option(crowd.loss)[places], ratings, float(loss))
        shares = (np.append(crowd.by_option(crowd.choices)[places], 0) + 1) / (crowd.choices.sum() + len(kept) + 1)
        return cls(kept, np.append(rewards, reward), np.append(losses, loss), shares)

    def with_items(self, pairs: Pairs, ratings: ItemRatings) -> Baselines:
        """With what the sample's ratings say of items. `ratings` is of `pairs.items`."""
        rated = np.flatnonzero(pairs.reward)
        user, item, reward = pairs.user[rated], pairs.item[rated], pairs.reward[rated]
        spread = ratings.spread(item, reward)
        left = reward - (ratings.usual + ratings.effects(spread))[item]
        of_user = sums(user, left, pairs.users) / (np.bincount(user, minlength=pairs.users) + PSEUDO_OWN_RATINGS)
        raters = np.bincount(item, minlength=len(pairs.items))
        leniency = sums(item, of_user[user], len(raters))[raters > 1] / raters[raters > 1]
        return replace(
            self, item_spread=spread, items=pairs.items[raters > 1], leniency=np.append(leniency, 0).astype(np.float32)
        )

    def rewards(self, options: int) -> Floats:
        """For the fitted options, then any newer ones."""
        return widened(self.reward[:-1], options, self.reward[-1])

    def shares(self, options: int) -> Floats:
        return widened(self.share[:-1], options, self.share[-1])

    def item_ratings(self, items: Keys, membership: Membership, directory: Directory, scale: Scale) -> ItemRatings:
        usual = membership.averaged(self.reward[find(self.options, membership.keys)])
        usual += self.leniency[find(self.items, items)]
        rows = directory.find(items)
        known = np.flatnonzero(rows >= 0)
        count, mean = np.zeros(len(items)), usual.copy()
        count[known] = directory.count[rows[known]]
        capped = directory.raw_mean[rows[known]] + directory.campaign_adjustment[rows[known]]
        mean[known] = np.nan_to_num(reward_of_rating(capped, scale))
        return ItemRatings(count, usual, count * (mean - usual))


@dataclass(frozen=True)
class ItemRatings:
    """How some items have been rated, against what is usual for their options and their raters."""

    count: Floats
    usual: Floats
    surplus: Floats
    """Σ (X − usual) over the item's ratings."""

    def effects(self, spread: float) -> Floats:
        """What each item adds to anyone's reward."""
        effects: Floats = spread * self.surplus / (1 + spread * self.count)
        return effects

    def effects_for_raters(self, spread: float, item: Ints, reward: Floats) -> Floats:
        """Likewise, for the author of one rating, going by the other ratings only."""
        others = np.maximum(self.count[item] - 1, 0)
        surplus: Floats = (others > 0) * (self.surplus[item] - reward + self.usual[item])
        effects: Floats = spread * surplus / (1 + spread * others)
        return effects

    def spread(self, item: Ints, reward: Floats) -> float:
        """Estimate `item_spread` from some ratings, by how far each agrees with the others of its item."""
        own, others = reward - self.usual[item], self.count[item] - 1
        weight = (others > 0) / self.count[item].clip(1) * np.minimum(others, WELL_RATED)
        agreement = weight @ (own * ratio(self.surplus[item] - own, others, 0))
        variance = weight @ own**2
        if variance <= 0:
            return ITEM_SPREAD
        between, evidence = np.clip(agreement / variance, 0, 0.8), weight.sum() / WELL_RATED
        return float((evidence * between / (1 - between) + PSEUDO_ITEMS * ITEM_SPREAD) / (evidence + PSEUDO_ITEMS))
