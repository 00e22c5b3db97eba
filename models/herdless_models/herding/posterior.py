"""The posterior of μ under a normal prior, by Laplace's method, for many items at once."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.herding.beliefs import Beliefs, softmax, times
from herdless_models.herding.influence import Blocks
from herdless_models.matrices import invert

MAX_STEP = 2.0


class Likelihood:
    """Of μ, given items' `counts` (levels, items), and optionally what is added to μ in each of their blocks."""

    def __init__(self, counts: Floats, shifted: tuple[Blocks, Floats] | None = None) -> None:
        self.counts, self.sizes = counts, counts.sum(axis=0)
        self._shifted = None
        if shifted:
            factors = np.clip(shifted[1], -30, 30)
            self._shifted = shifted[0], np.exp(factors, out=factors)

    def shares(self, logits: Floats) -> Floats:
        """The distribution that these logits give an item's ratings, averaged over its positions."""
        plain = softmax(logits)
        if self._shifted is None:
            return plain
        blocks, factors = self._shifted
        weights = blocks.spread(plain)
        weights *= factors
        weights *= blocks.sizes / weights.sum(axis=0)
        expected = blocks.total(weights) + 1e-9 * plain
        shares: Floats = expected / expected.sum(axis=0)
        return shares


@dataclass(frozen=True)
class Posterior:
    """The `mode` of μ, the `covariance` around it, and the `shares` of the levels there."""

    mode: Floats
    covariance: Floats
    shares: Floats
    sizes: Floats

    def moments(self) -> tuple[Floats, Beliefs]:
        """The mean of μ, and the logits of the mean distribution. To second order, both differ from the mode."""
        pulled = times(self.covariance, self.shares)
        # Half the variance of each log-probability, bounded because the expansion fails where it is large.
        lift = np.einsum("kkn->kn", self.covariance) / 2 - pulled + (pulled * self.shares).sum(axis=0) / 2
        lift = np.log1p(np.maximum(lift, 0))
        skew = self.sizes * self.shares * (lift - (lift * self.shares).sum(axis=0))
        mean = self.mode - times(self.covariance, skew)
        return mean, Beliefs(mean + lift, self.covariance)


def first_guess(likelihood: Likelihood, prior_mean: Floats) -> Floats:
    expected = likelihood.shares(prior_mean)
    change = np.log((likelihood.counts + 2 * len(expected) * expected) / expected)
    guess: Floats = prior_mean + change - change.mean(axis=0)
    return guess


def find_posterior(
    likelihood: Likelihood, prior_mean: Floats, precision: Floats, start: Floats | None = None, steps: int = 40
) -> Posterior:
    """Newton's method. The curvature is that of one pooled block: an upper bound, and close."""
    mode = first_guess(likelihood, prior_mean) if start is None else start
    for _ in range(steps):
        shares = likelihood.shares(mode)
        expected = likelihood.sizes * shares
        gradient = likelihood.counts - expected - times(precision, mode - prior_mean)
        curvature = expected[:, None] * shares
        np.subtract(precision, curvature, out=curvature)
        np.einsum("kkn->kn", curvature)[...] += expected
        covariance = invert(curvature)
        step = times(covariance, gradient)
        longest = np.abs(step).max(axis=0)
        mode = mode + step * (MAX_STEP / np.maximum(longest, MAX_STEP))
        if longest.max(initial=0) < 1e-3:
            break
    return Posterior(mode, covariance, shares, likelihood.sizes)
