"""The simulated crowd of Liu and Liu 2017, section 5: a reward is Z^d, with Z a truncated exponential."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.crowd.policies import policy_named
from herdless_models.crowd.policies.ucb import confidence_radius
from herdless_models.crowd.policy import Parameters, Tuning
from herdless_models.crowd.tallies import Tallies, ratio

SCALES = np.array([0.1, 0.2, 0.3, 0.5, 1.0])
"""Of each option's exponential. The paper does not give its own."""
LEAST_DISTORTION = 0.1
CENTRALIZED = "centralized"
REFIT_GROWTH, COSTLY_REFIT_GROWTH = 0.01, 0.25
"""A policy is fitted again once the rounds have grown by this share: the second is for `crowd`."""


def _truncated_exponential(quantile: Floats) -> Floats:
    """Z in (0, 1] for each option, along the last axis."""
    z: Floats = -SCALES * np.log1p(quantile * np.expm1(-1 / SCALES))
    return z


@dataclass(frozen=True)
class World:
    distortion: Floats
    """d, as (users, options)."""
    draws: Floats
    """Z, as (rounds, users, options). Every policy meets the same ones."""

    @classmethod
    def drawn(cls, users: int, rounds: int, per_option: bool, random: np.random.Generator) -> World:
        distortion = np.maximum(random.normal(1, 1, (users, len(SCALES) if per_option else 1)), LEAST_DISTORTION)
        draws = _truncated_exponential(1 - random.random((rounds, users, len(SCALES))))
        return cls(np.broadcast_to(distortion, (users, len(SCALES))), draws)

    @property
    def means(self) -> Floats:
        """μ, as (users, options)."""
        z = _truncated_exponential((np.arange(1000)[:, None, None] + 0.5) / 1000)
        means: Floats = (z**self.distortion).mean(axis=0)
        return means


class Players(Protocol):
    def index(self, t: int) -> Floats: ...

    def observe(self, picked: Floats, draws: Floats) -> None:
        """`picked` is 1 or 0 for each user and option."""


class Learners:
    """Users of a policy, through the same fit and index that the service calls."""

    def __init__(self, world: World, name: str, tuning: Tuning) -> None:
        users, options = world.distortion.shape
        self.distortion, self.policy, self.tuning = world.distortion, policy_named(name), tuning
        self.growth = COSTLY_REFIT_GROWTH if name == "crowd" else REFIT_GROWTH
        self.sums = np.zeros((5, users, options))
        count, reward, squares, loss, loss_squares = self.sums.reshape(5, -1)
        starts, option = np.arange(users + 1) * options, np.tile(np.arange(options), users)
        self.tallies = Tallies(options, starts, option, count, count, reward, loss, loss_squares, reward, squares)
        self.parameters: Parameters = {}
        self.next_fit = 0.0

    def index(self, t: int) -> Floats:
        if t >= self.next_fit:
            self.parameters, self.next_fit = self.policy.fit(self.tallies, self.tuning), t * (1 + self.growth)
        return self.policy.index(self.parameters, self.tallies, self.tuning).index

    def observe(self, picked: Floats, draws: Floats) -> None:
        reward = picked * draws**self.distortion
        loss = -picked * self.distortion * np.log(draws)
        self.sums += np.array([picked, reward, reward**2, loss, loss**2])


class Centralized:
    """UCB Centralized: everyone's samples, converted with the true δ."""

    def __init__(self, world: World) -> None:
        self.distortion = world.distortion
        self.samples, self.rewards = np.zeros(len(SCALES)), np.zeros(world.distortion.shape)

    def index(self, t: int) -> Floats:
        return ratio(self.rewards, self.samples, 0) + confidence_radius(np.array(float(t)), self.samples)

    def observe(self, picked: Floats, draws: Floats) -> None:
        self.samples += picked.sum(axis=0)
        self.rewards += (picked * draws ** self.distortion[:, None]).sum(axis=1)


def regret(world: World, name: str, tuning: Tuning, random: np.random.Generator) -> Floats:
    """Equation (1) after each round, per user. `name` is a policy or CENTRALIZED."""
    players: Players = Centralized(world) if name == CENTRALIZED else Learners(world, name, tuning)
    means, ties = world.means, 1e-9 * random.random(world.distortion.shape)
    earned = np.zeros(len(world.draws))
    for t, draws in enumerate(world.draws, 1):
        rank: Ints = (-players.index(t) - ties).argsort(axis=1).argsort(axis=1)
        picked = 1.0 * (rank < tuning.picks)
        players.observe(picked, draws)
        earned[t - 1] = np.vdot(picked, means)
    lost: Floats = np.cumsum(np.sort(means, axis=1)[:, -tuning.picks :].sum() - earned) / len(means)
    return lost
