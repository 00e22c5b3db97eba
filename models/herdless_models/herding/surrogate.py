"""Algorithms 1 and 2 of Wang, Wang and Wang (KDD 2014): Eq. 2 minimised through the surrogate of Eq. 3.

The paper writes them for one item. For a category, each item has its own μ and Eq. 2 is averaged over the items.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from herdless_models.arrays import Floats, mean_rows, ranks, sums_before
from herdless_models.herding.histories import Histories
from herdless_models.herding.posterior import Likelihood

MAX_ROUNDS = 150
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Parameters:
    """`mu` is (levels, items), `theta` (levels, levels), and `f[i - 1]` is f(i)."""

    mu: Floats
    theta: Floats
    f: Floats


@dataclass(frozen=True)
class State:
    """Parameters, their `objective` (Eq. 2), and y - β of every rating, (levels, ratings)."""

    parameters: Parameters
    objective: float
    residuals: Floats


def initial_mu(counts: Floats) -> Floats:
    """Eq. 8, with half a rating added to each level so that an unused one has a logarithm, and centred."""
    logits: Floats = np.log(counts + 0.5)
    logits -= logits.mean(axis=0)
    return logits


def updated_mu(mu: Floats, mean_residuals: Floats, penalty: Floats | float) -> Floats:
    """Eq. 4, with N divided out."""
    levels = len(mu)
    return (levels * mean_residuals + 2 * (levels - 1) * mu) / (2 * (levels - 1) + levels * penalty)


def out_of_sample_mu(likelihood: Likelihood, penalty: Floats | float) -> Floats:
    """Algorithm 2: μ of items whose θ and f are given."""
    mu, sizes = initial_mu(likelihood.counts), np.maximum(likelihood.sizes, 1)
    for _ in range(MAX_ROUNDS):
        mu, last = updated_mu(mu, (likelihood.counts - likelihood.sizes * likelihood.shares(mu)) / sizes, penalty), mu
        if np.abs(mu - last).max() < 1e-3:
            break
    return mu


class Inference:
    """Algorithm 1 on non-empty histories. With `constant`, f stays 1 after the first rating: HEARD_C."""

    def __init__(self, histories: Histories, penalty: float, constant: bool) -> None:
        self.histories, self.penalty, self.constant = histories, penalty, constant
        self.position = ranks(histories.lengths)
        self.y = np.eye(histories.n_levels).take(histories.levels, axis=1)
        self.x = sums_before(self.y, histories.starts) / np.maximum(self.position, 1)
        self.weight = np.repeat(1 / histories.lengths, histories.lengths) / len(histories)

    def states(self) -> Iterator[State]:
        """The start, and the state after each round until the objective stops falling.

        θ = f = 0 is a saddle point, into which the paper's order falls at once: the f = 0 of Eq. 8 makes Eq. 5 return
        θ = 0. So μ is settled first, f is updated before θ, and the rounds go on while θ is still moving.
        """
        levels, f = self.histories.n_levels, np.full(self.histories.lengths.max(), float(self.constant))
        f[0] = 0
        theta = np.random.default_rng(0).normal(0, 0.1, (levels, levels))
        mu = out_of_sample_mu(Likelihood(self.histories.histograms().T.astype(np.float64)), self.penalty)
        state = self.evaluate(Parameters(mu, theta, f))
        yield state
        for _ in range(MAX_ROUNDS):
            last = state
            if not self.constant and len(f) > 1:
                state = self.evaluate(replace(state.parameters, f=self.updated_f(state)))
            state = self._descend(state)
            yield state
            size, moved = np.linalg.norm(
                [last.parameters.theta, state.parameters.theta - last.parameters.theta], axis=(1, 2)
            )
            if last.objective - state.objective < TOLERANCE and moved < 0.01 * size + TOLERANCE:
                return

    def evaluate(self, parameters: Parameters) -> State:
        """Eq. 1 for every rating, and Eq. 2."""
        mu, theta, f = parameters.mu, parameters.theta, parameters.f
        logits = np.repeat(mu, self.histories.lengths, axis=1) + f[self.position] * (theta @ self.x)
        weights = np.exp(logits)
        total = weights.sum(axis=0)
        likelihood = self.weight @ (np.einsum("kn,kn->n", logits, self.y) - np.log(total))
        size = (mu**2).sum() / len(self.histories) + (theta**2).sum() + (np.diff(f) ** 2).sum()
        return State(parameters, float(self.penalty / 2 * size - likelihood), self.y - weights / total)

    def updated_theta(self, state: State) -> Floats:
        """Eq. 5."""
        levels, shown = self.histories.n_levels, state.parameters.f[self.position] * self.x
        weighted = self.weight * shown
        curvature = 2 * (levels - 1) * np.einsum("kn,kn->k", weighted, shown)
        slope = levels * state.residuals @ weighted.T
        theta: Floats = (slope + curvature * state.parameters.theta) / (curvature + levels * self.penalty)
        return theta

    def updated_f(self, state: State) -> Floats:
        """Eq. 6 and the Euler-Lagrange equation, Eq. 7: a tridiagonal system, with f(1) = 0 and a free far end."""
        from scipy.linalg import solve_banded

        theta, f = state.parameters.theta, state.parameters.f
        pushed = (theta - theta.mean(axis=0)) @ self.x
        a = np.bincount(self.position, self.weight * np.einsum("kn,kn->n", pushed, pushed))
        b = -np.bincount(self.position, self.weight * np.einsum("kn,kn->n", pushed, state.residuals)) - 2 * a * f
        bands = np.full((3, len(f) - 1), -float(self.penalty))
        bands[1] = 2 * a[1:] + 2 * self.penalty
        bands[1, -1] -= self.penalty
        return np.append(0.0, solve_banded((1, 1), bands, -b[1:]))

    def _descend(self, state: State) -> State:
        """Eq. 4 and 5 move coupled parameters at once, which the surrogate does not cover: halve a step that rises."""
        old = state.parameters
        mu = updated_mu(old.mu, mean_rows(state.residuals, self.histories.starts), self.penalty)
        theta = self.updated_theta(state)
        for _ in range(8):
            moved = self.evaluate(Parameters(mu, theta, old.f))
            if moved.objective <= state.objective:
                return moved
            mu, theta = (mu + old.mu) / 2, (theta + old.theta) / 2
        return state
