"""CL-FULL (Liu and Liu 2017, section 4): pool everyone's rewards, converted to the user's own scale.

The three variants differ only in how they estimate that scale.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.crowd.distortion import converted_mean, distortion, undistorted_moments
from herdless_models.crowd.policies.ucb import clock, confidence_radius, optimistic
from herdless_models.crowd.policy import Indices, Parameters, Tuning, widened
from herdless_models.crowd.tallies import Tallies, ratio

SWEEPS = 3
"""Scales and means depend on each other, and are estimated in turn."""
POOLED_RATINGS = 5.0
"""In the joint estimate, the user's other options count as this many ratings of each option."""

Scales = Callable[[Tallies, Floats], tuple[Floats, Floats]]
"""From users and each option's mean ℓ: s for each entry, and for each user's unrated options. 0 means unknown."""


def one_scale(users: Tallies, mean_loss: Floats) -> tuple[Floats, Floats]:
    """Section 4.2: δ is the same for every option."""
    scale = distortion(users, mean_loss)
    return scale[users.user], scale


def scale_per_option(users: Tallies, mean_loss: Floats) -> tuple[Floats, Floats]:
    """Section 4.3: δ_k = r̂_k^i / r̂_k^j, which needs a rating of the user's own."""
    return ratio(users.loss, users.ratings * mean_loss[users.option], 0), np.zeros(len(users))


def joint_scale(users: Tallies, mean_loss: Floats) -> tuple[Floats, Floats]:
    """Equation (2). Any δ = si/sj solves it; we take the solution that draws on all of a user's samples."""
    overall, mean = distortion(users, mean_loss), mean_loss[users.option]
    loss = users.loss + POOLED_RATINGS * overall[users.user] * mean
    return ratio(loss, (users.ratings + POOLED_RATINGS) * mean, 0), overall


def pooled_rewards(
    own: Floats, reward: Floats, pooled: Floats, mean: Floats, variance: Floats, scale: Floats
) -> tuple[Floats, Floats]:
    """The index's first term, NaN with no samples, and the samples behind it.

    The user has `own` ratings that sum to `reward`. They are taken to be among the crowd's `pooled` ones.
    """
    others = np.maximum(pooled - own, 0) * (scale > 0)
    return ratio(reward + others * converted_mean(mean, variance, scale), own + others, np.nan), own + others


@dataclass(frozen=True)
class Full:
    scales: Scales

    def fit(self, crowd: Tallies, tuning: Tuning) -> Parameters:
        mean, variance = undistorted_moments(crowd, np.ones(len(crowd.option)))
        for _ in range(SWEEPS):
            mean, variance = undistorted_moments(crowd, self.scales(crowd, mean)[0])
        return {"ratings": crowd.by_option(crowd.ratings) * tuning.unsampled, "mean": mean, "variance": variance}

    def index(self, parameters: Parameters, users: Tallies, tuning: Tuning) -> Indices:
        pooled, mean, variance = (widened(parameters[name], users.options) for name in ("ratings", "mean", "variance"))
        of_entry, of_user = self.scales(users, mean)
        scale = np.repeat(of_user[:, None], users.options, axis=1)
        scale[users.user, users.option] = of_entry
        own, reward = users.table(users.ratings), users.table(users.reward)
        expected, samples = pooled_rewards(own, reward, pooled, mean, variance, scale)
        tries = np.where(samples > 0, samples, users.table(users.choices))
        return optimistic(expected, confidence_radius(clock(users, tuning.picks), tries))


CL_FULL = Full(one_scale)
CL_FULL_PER_OPTION = Full(scale_per_option)
CL_FULL_JOINT = Full(joint_scale)
