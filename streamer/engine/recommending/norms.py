"""What is usual in each option, against which a user's harshness and an item's merit are measured."""

from dataclasses import dataclass

import numpy as np

from herdless.models.arrays import Floats, Ints, Keys
from herdless.models.crowd.policy import widened
from herdless.models.crowd.tallies import Tallies, ratio, reward_of
from herdless.streamer.engine.directory import Directory
from herdless.streamer.engine.recommending.options import Membership, find
from herdless.streamer.settings.scale import Scale

PSEUDO_RATINGS = 5.0
"""An option's mean reward leans on the site's as if on this many ratings."""
ITEM_SPREAD, PSEUDO_ITEMS = 0.2, 5.0


def reward_of_rating(rating: Floats, scale: Scale) -> Floats:
    return reward_of((rating - scale.low) / scale.step, scale.levels)


def rating_of_reward(reward: Floats, scale: Scale) -> Floats:
    return np.clip(scale.low + scale.step * (reward * (scale.levels + 1) - 1), scale.low, scale.high)


@dataclass(frozen=True)
class Norms:
    """Each array has one more entry than there are options. The last is the whole site's, for any other option."""

    options: Keys
    """Sorted."""
    reward: Floats
    loss: Floats
    """The mean of −log X."""
    share: Floats
    """Of all choices."""
    item_spread: float = ITEM_SPREAD
    """The variance between the items of one option, over the variance between the ratings of one item."""

    @classmethod
    def of(cls, crowd: Tallies, kept: Keys, places: Ints, levels: int) -> "Norms":
        """The norms of the options `kept`, which are at `places` in the crowd's tallies."""
        ratings, total = crowd.by_option(crowd.ratings)[places], crowd.ratings.sum()
        reward = crowd.reward.sum() / total if total else 0.5
        loss = crowd.loss.sum() / total if total else -np.log(reward_of(np.arange(levels), levels)).mean()
        rewards = (crowd.by_option(crowd.reward)[places] + PSEUDO_RATINGS * reward) / (ratings + PSEUDO_RATINGS)
        losses = ratio(crowd.by_option(crowd.loss)[places], ratings, loss)
        shares = (np.append(crowd.by_option(crowd.choices)[places], 0) + 1) / (crowd.choices.sum() + len(kept) + 1)
        return cls(kept, np.append(rewards, reward), np.append(losses, loss), shares)

    def rewards(self, options: int) -> Floats:
        """For the fitted options, then any newer ones."""
        return widened(self.reward[:-1], options, self.reward[-1])

    def shares(self, options: int) -> Floats:
        return widened(self.share[:-1], options, self.share[-1])

    def standing(self, items: Keys, membership: Membership, directory: Directory, scale: Scale) -> "Standing":
        usual = membership.averaged(self.reward[find(self.options, membership.keys)])
        rows = directory.find(items)
        known = np.flatnonzero(rows >= 0)
        count, mean = np.zeros(len(items)), usual.copy()
        count[known] = directory.count[rows[known]]
        mean[known] = np.nan_to_num(reward_of_rating(directory.raw_mean[rows[known]], scale))
        return Standing(count, usual, count * (mean - usual))


@dataclass(frozen=True)
class Standing:
    """How some items have been rated, against what is usual in their options."""

    count: Floats
    usual: Floats
    surplus: Floats
    """Σ (X − usual) over the item's ratings."""

    def effects(self, spread: float) -> Floats:
        """What each item adds to anyone's reward."""
        return spread * self.surplus / (1 + spread * self.count)

    def effects_for_raters(self, spread: float, item: Ints, reward: Floats) -> Floats:
        """Likewise, for the author of one rating, going by the other ratings only."""
        others = np.maximum(self.count[item] - 1, 0)
        return (others > 0) * spread * (self.surplus[item] - reward + self.usual[item]) / (1 + spread * others)

    def spread(self, item: Ints, reward: Floats) -> float:
        """Estimate `item_spread` from some ratings, by how far each agrees with the others of its item."""
        own, others = reward - self.usual[item], self.count[item] - 1
        weight = (others > 0) / self.count[item].clip(1) * np.minimum(others, 10)
        agreement = weight @ (own * ratio(self.surplus[item] - own, others, 0))
        variance = weight @ own**2
        if variance <= 0:
            return ITEM_SPREAD
        between, evidence = np.clip(agreement / variance, 0, 0.8), weight.sum() / 10
        return float((evidence * between / (1 - between) + PSEUDO_ITEMS * ITEM_SPREAD) / (evidence + PSEUDO_ITEMS))
