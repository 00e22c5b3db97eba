"""Predictors of a user's next rating (Liu and Liu 2017, section 6). None sees a rating before predicting it."""

from dataclasses import replace

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.baselines import rating_of_reward
from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.statistics import Pairs, tally
from herdless.evaluation.replay import Timeline
from herdless_models.arrays import Floats, Ints, owners, take_rows
from herdless_models.crowd.distortion import distortion
from herdless_models.crowd.groups import known_sets, nearest_group, preferred_sets
from herdless_models.crowd.policies.full import CL_FULL, pooled_rewards
from herdless_models.crowd.policy import Tuning
from herdless_models.crowd.tallies import Tallies, ratio, sums

GROUP_SIZES = (3, 6)
"""The paper's K."""
USER_PSEUDO_RATINGS, ITEM_PSEUDO_RATINGS = 3.0, 3.0


def bias_predictions(timeline: Timeline) -> Floats:
    """For every event: the site's mean, plus the user's and the item's mean residual, all updated after each rating."""
    user_sum, user_count = [0.0] * len(timeline.site.activity), [USER_PSEUDO_RATINGS] * len(timeline.site.activity)
    item_sum, item_count = [0.0] * len(timeline.site.directory), [ITEM_PSEUDO_RATINGS] * len(timeline.site.directory)
    rated, predictions = np.flatnonzero(~np.isnan(timeline.rating)), []
    total, count = (timeline.scale.low + timeline.scale.high) / 2, 1
    for user, item, rating in zip(
        *(c[rated].tolist() for c in (timeline.user, timeline.item, timeline.rating)), strict=True
    ):
        mean, of_user, of_item = total / count, user_sum[user] / user_count[user], item_sum[item] / item_count[item]
        predictions.append(mean + of_user + of_item)
        user_sum[user] += rating - mean - of_item
        item_sum[item] += rating - mean - of_user
        user_count[user] += 1
        item_count[item] += 1
        total, count = total + rating, count + 1
    by_event = np.full(len(timeline), np.nan)
    by_event[rated] = np.clip(predictions, timeline.scale.low, timeline.scale.high)
    return by_event


class PaperPredictors:
    """The user's own mean by option, and CL-FULL's index without its bonus within the user's group.

    Either is averaged over the item's options, and falls back on the user's mean, then on the site's.
    """

    def __init__(self, timeline: Timeline, kind: str) -> None:
        self.timeline, directory = timeline, timeline.site.directory
        self.membership = Membership.of(directory.keys, directory, kind)

    def refit(self, crowd: Activity) -> None:
        tallies = self.tallies(crowd)
        self._site_mean = float((tallies.reward.sum() + 0.5) / (tallies.ratings.sum() + 1))
        self._groups = {}
        for picks in GROUP_SIZES:
            sets = preferred_sets(tallies, picks)
            known = known_sets(sets)
            self._groups[picks] = known, CL_FULL.fit(_by_group(tallies, sets, known)[0], Tuning(picks))

    def predict(self, users: Activity, items: Ints) -> dict[str, Floats]:
        tallies = self.tallies(users)
        index, starts = take_rows(self.membership.starts, items)
        user, option = owners(starts), self.membership.option[index]
        own, reward = (tallies.table(values)[user, option] for values in (tallies.ratings, tallies.reward))
        rewards = {"own mean by option": ratio(reward, own, np.nan)}
        for picks, (known, fitted) in self._groups.items():
            grouped, group = _by_group(tallies, preferred_sets(tallies, picks), known)
            cell, scale = group[user] * tallies.options + option, distortion(grouped, fitted["mean"])[user]
            pooled, mean, variance = (fitted[name][cell] for name in ("ratings", "mean", "variance"))
            rewards[f"CL-FULL, K = {picks}"] = pooled_rewards(own, reward, pooled, mean, variance, scale)[0]
        fallback = ratio(tallies.by_user(tallies.reward), tallies.by_user(tallies.ratings), self._site_mean)

        def averaged(values: Floats) -> Floats:
            known = ~np.isnan(values)
            mean = ratio(sums(user[known], values[known], len(users)), np.bincount(user, known, len(users)), fallback)
            return rating_of_reward(mean, self.timeline.scale)

        return {name: averaged(values) for name, values in rewards.items()}

    def preference_ranks(self, events: Ints) -> tuple[Ints, Ints]:
        """For each option of each event's item: the place in `events`, and the option's rank for the user.

        Ranks start at 1 and go by the user's mean rating over the whole file, as in the paper's Table 1.
        """
        tallies = self.tallies(self.timeline.site.activity)
        order = np.lexsort((-ratio(tallies.reward, tallies.ratings, 0), tallies.user))
        rank = np.argsort(order) - tallies.starts[tallies.user] + 1
        index, starts = take_rows(self.membership.starts, self.timeline.item[events])
        cells = self.timeline.user[events][owners(starts)] * tallies.options + self.membership.option[index]
        return owners(starts), rank[np.searchsorted(tallies.user * tallies.options + tallies.option, cells)]

    def tallies(self, activity: Activity) -> Tallies:
        pairs, directory = Pairs.of(activity, self.timeline.scale.levels), self.timeline.site.directory
        pairs = replace(pairs, items=directory.keys, item=directory.find(pairs.items)[pairs.item])
        return tally(pairs, self.membership, np.zeros(len(pairs.item)))


def _by_group(users: Tallies, sets: Ints, known: Ints) -> tuple[Tallies, Ints]:
    """With each group's options numbered apart, so that one fit pools within groups only; and each user's group."""
    group = nearest_group(sets, known, users.options)
    option = group[users.user] * users.options + users.option
    return replace(users, options=len(known) * users.options, option=option), group
