"""The experiments of Liu and Liu 2017, section 5, as a table and as plots."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from herdless.evaluation.means import Mean
from herdless_models.arrays import Floats
from herdless_models.crowd.policy import Tuning
from herdless_models.crowd.simulation import CENTRALIZED, World, regret

WORLDS = {"d per user": False, "d per user and option": True}
PANELS = {
    "Figure 1, left: γ": ("ucb", "cl-part-1, γ = 0.5", "cl-part-1"),
    "Figure 1, right: (I) and (II)": ("cl-part-1", "cl-part-2"),
    "Figure 2": ("ucb", "cl-full", "cl-full-per-option", "cl-full-joint", CENTRALIZED, "crowd"),
}
METHODS = list(dict.fromkeys(method for methods in PANELS.values() for method in methods))
POINTS = 200


class Regret(msgspec.Struct):
    world: str
    method: str
    regret: float | None
    """Per user, after the last round."""
    standard_error: float | None


@dataclass(frozen=True)
class Curves:
    rounds: Floats
    regrets: dict[tuple[str, str], Floats]
    """By world and method, as (runs, rounds)."""

    def finals(self) -> list[Regret]:
        means = {key: Mean.of(runs[:, -1], np.arange(len(runs))) for key, runs in self.regrets.items()}
        return [Regret(*key, mean.value, mean.error) for key, mean in means.items()]


def experiment(users: int, rounds: int, runs: int, picks: int, seed: int) -> Curves:
    kept, tuning = np.unique(np.linspace(1, rounds, POINTS).round()), Tuning(picks, horizon=max(rounds, 2))
    regrets: dict[tuple[str, str], Floats] = {(w, m): np.zeros((runs, len(kept))) for w in WORLDS for m in METHODS}
    for name, per_option in WORLDS.items():
        for run in range(runs):
            random = np.random.default_rng([seed, run])
            world = World.drawn(users, rounds, per_option, random)
            for method in METHODS:
                policy, _, gamma = method.partition(", γ = ")
                tuned = replace(tuning, gamma=float(gamma or tuning.gamma))
                regrets[name, method][run] = regret(world, policy, tuned, random)[kept.astype(int) - 1]
    return Curves(kept, regrets)
