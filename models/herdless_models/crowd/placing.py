"""The kernels of `tastes`, which has the model and its symbols. `ratings` and `taste` are tallies, ragged by user."""

import math

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.compiled import kernel


@kernel
def place_users(
    starts: Ints, option: Ints, ratings: Floats, taste: Floats, means: Floats, loadings: Floats, quirk: Floats,
    noise: float, log_shares: Floats, membership: Floats, traits: Floats, covariance: Floats,
) -> None:  # fmt: skip
    """Fill the last three, which are a `Placement` and start as zeros."""
    groups, rank = means.shape[1], loadings.shape[1]
    pull = np.empty((groups, rank))
    for user in range(len(starts) - 1):
        for i in range(rank):
            covariance[user, i, i] = 1
            for group in range(groups):
                pull[group, i] = 0
        for entry in range(starts[user], starts[user + 1]):
            k = np.uint32(option[entry])
            unit = 1 / (noise + ratings[entry] * quirk[k])
            weight, reading = unit * ratings[entry], unit * taste[entry]
            for group in range(groups):
                membership[user, group] += means[k, group] * (reading - 0.5 * weight * means[k, group])
            for i in range(rank):
                for j in range(rank):
                    covariance[user, i, j] += weight * loadings[k, i] * loadings[k, j]
                for group in range(groups):
                    pull[group, i] += loadings[k, i] * (reading - weight * means[k, group])
        for pivot in range(rank):  # So far it is the precision: invert it by Gauss-Jordan.
            scale, covariance[user, pivot, pivot] = 1 / covariance[user, pivot, pivot], 1
            for j in range(rank):
                covariance[user, pivot, j] *= scale
            for i in range(rank):
                if i != pivot:
                    factor, covariance[user, i, pivot] = covariance[user, i, pivot], 0
                    for j in range(rank):
                        covariance[user, i, j] -= factor * covariance[user, pivot, j]
        greatest, total = -math.inf, 0.0
        for group in range(groups):
            for i in range(rank):
                for j in range(rank):
                    traits[user, group, i] += covariance[user, i, j] * pull[group, j]
                membership[user, group] += 0.5 * traits[user, group, i] * pull[group, i]
            membership[user, group] += log_shares[group]
            greatest = max(greatest, membership[user, group])
        for group in range(groups):
            membership[user, group] = math.exp(membership[user, group] - greatest)
            total += membership[user, group]
        for group in range(groups):
            membership[user, group] /= total


@kernel
def believe(
    starts: Ints, option: Ints, ratings: Floats, taste: Floats, quirk: Floats, noise: float,
    mean: Floats, variance: Floats,
) -> None:  # fmt: skip
    """Turn the mean and the mean square of m_gk + W_k · z into the mean and the variance of θ, in place."""
    for user in range(len(starts) - 1):
        for k in range(len(quirk)):
            variance[user, k] = max(variance[user, k] - mean[user, k] * mean[user, k], 0.0) + quirk[k]
        for entry in range(starts[user], starts[user + 1]):
            k = option[entry]
            unit = 1 / (noise + ratings[entry] * quirk[k])
            borrowed = noise * unit
            mean[user, k] = borrowed * mean[user, k] + quirk[k] * unit * taste[entry]
            variance[user, k] = borrowed * (borrowed * (variance[user, k] - quirk[k]) + quirk[k])
