"""How likely a user is to take an option at all. A bandit's index says only how well they would rate it."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.crowd.tallies import Tallies


@dataclass(frozen=True)
class Appetite:
    weight: float = 0.12
    """What it costs an option's index, as a reward, to be chosen e times less often than the user's most chosen."""
    half_own: float = 20.0
    """After so many choices, the user's own shares count as much as the crowd's."""
    uptake_low: float = 0.2
    uptake_high: float = 0.4
    """Between these rates of uptake, the weight falls to nothing."""

    def shares(self, users: Tallies, of_crowd: Floats) -> Floats:
        """The expected share of each option in each user's next choices, as (users, options)."""
        total = users.by_user(users.choices)[:, None]
        shares: Floats = (total * users.table(users.choices) + self.half_own**2 * of_crowd) / (
            total**2 + self.half_own**2
        )
        return shares

    def penalty(self, shares: Floats, uptake: float) -> Floats:
        """What to take off the indices. `uptake` is 1 if people always take a top option, and 0 if they ignore them.

        Where they take what the bandit offers, an option that they lack has not been declined but has yet to be
        offered, and a penalty would only stop the exploration.
        """
        declining = min(max((self.uptake_high - uptake) / (self.uptake_high - self.uptake_low), 0), 1)
        penalty: Floats = self.weight * declining * np.log(shares.max(axis=1, keepdims=True, initial=0) / shares)
        return penalty


APPETITE = Appetite()
