"""CL-PART (Liu and Liu 2017, section 3): explore less where similar users rarely go. Only choices are shared.

The paper's minimum over users commutes with its floor and its power, so one minimum per group and option is
all that a user needs of the crowd.
"""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.crowd.groups import known_sets, nearest_group, preferred_sets
from herdless_models.crowd.policies.ucb import clock, confidence_radius, optimistic, own_means
from herdless_models.crowd.policy import Indices, Parameters, Tuning, widened
from herdless_models.crowd.tallies import Tallies, ratio

OUTSIDER_WEIGHT = 0.5
"""ω for a user of another group."""


def frequencies(users: Tallies, picks: int) -> Floats:
    """n/t for each entry, over the rounds that the user has played."""
    return np.minimum(ratio(users.choices * picks, users.by_user(users.choices)[users.user], 0), 1)


def least_in_group(crowd: Tallies, group: Ints, groups: int, picks: int) -> Floats:
    """The minimum of n/t over each group's members, as (options, groups); 1 for a group with no members."""
    cell = crowd.option * groups + group[crowd.user]
    least = np.ones(crowd.options * groups)
    np.minimum.at(least, cell, frequencies(crowd, picks))
    by_all = np.bincount(cell, minlength=len(least)).reshape(-1, groups) == np.bincount(group, minlength=groups)
    return np.where(by_all, least.reshape(-1, groups), 0)


def least_outside_group(inside: Floats) -> Floats:
    """For each option and group, the minimum over all other groups."""
    lowest = np.sort(np.column_stack([inside, np.ones(len(inside))]), axis=1)
    return np.where(inside == lowest[:, :1], lowest[:, 1:2], lowest[:, :1])


@dataclass(frozen=True)
class Partial:
    outsiders: bool
    """Whether other groups count too: CL-PART(II)."""

    def fit(self, crowd: Tallies, tuning: Tuning) -> Parameters:
        sets = preferred_sets(crowd, tuning.picks)
        known = known_sets(sets)
        inside = least_in_group(crowd, nearest_group(sets, known, crowd.options), len(known), tuning.picks)
        return {"known": known, "inside": inside, "outside": least_outside_group(inside)}

    def index(self, parameters: Parameters, users: Tallies, tuning: Tuning) -> Indices:
        t = clock(users, tuning.picks)
        radius = confidence_radius(t, users.table(users.choices))
        # The paper's α = 1 − γ − ε(t), but ε needs the true gaps between options.
        alpha = 1 - tuning.gamma
        discount = alpha * (1 - self.group_recommendation(parameters, users, t, tuning))
        return optimistic(own_means(users), radius * np.where(users.table(users.choices) > 0, 1 - discount, 1))

    def group_recommendation(self, parameters: Parameters, users: Tallies, t: Floats, tuning: Tuning) -> Floats:
        """β̃, as (users, options)."""
        group = nearest_group(preferred_sets(users, tuning.picks), parameters["known"], users.options)
        floor = np.maximum(1 - np.log(t) / np.log(tuning.horizon), 0)
        inside = widened(parameters["inside"], users.options).T[group]
        beta: Floats = np.maximum(floor, np.minimum(inside, users.table(frequencies(users, tuning.picks))))
        if self.outsiders:
            outside = widened(parameters["outside"], users.options).T[group]
            beta = np.minimum(beta, np.maximum(floor, outside) ** OUTSIDER_WEIGHT)
        return beta


CL_PART_1 = Partial(outsiders=False)
CL_PART_2 = Partial(outsiders=True)
