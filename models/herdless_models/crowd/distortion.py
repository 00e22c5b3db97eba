"""The log-linear model (Liu and Liu 2017, section 4), with one scale per user in place of one δ per pair.

With ℓ = −log X, user i's ℓ is distributed as δij times user j's. We write δij = si/sj, where s = 1 is the crowd.
"""

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.crowd.tallies import Tallies, ratio

PSEUDO_LOSS = 0.1
"""Keeps s at 1 for a user with no ratings."""


def distortion(users: Tallies, mean_loss: Floats) -> Floats:
    """s for each user: their total ℓ, over what the crowd's mean ℓ for each option would give on the same ratings."""
    usual = users.by_user(users.ratings * mean_loss[users.option])
    return (users.by_user(users.loss) + PSEUDO_LOSS) / (usual + PSEUDO_LOSS)


def undistorted_moments(crowd: Tallies, scale: Floats) -> tuple[Floats, Floats]:
    """The mean and variance by option of ℓ/s over all ratings, given s for each entry."""
    ratings = crowd.by_option(crowd.ratings)
    mean = ratio(crowd.by_option(ratio(crowd.loss, scale, 0)), ratings, 0)
    return mean, np.maximum(ratio(crowd.by_option(ratio(crowd.loss_squares, scale**2, 0)), ratings, 0) - mean**2, 0)


def converted_mean(mean: Floats, variance: Floats, scale: Floats) -> Floats:
    """Λ: the mean of the crowd's rewards X^δ as a user of this scale would feel them.

    That is E exp(−s·ℓ), which is closed-form if we take ℓ as gamma-distributed with these two moments.
    """
    spread = np.maximum(ratio(variance, mean, 0), 1e-9)
    return np.exp(-mean / spread * np.log1p(scale * spread))
