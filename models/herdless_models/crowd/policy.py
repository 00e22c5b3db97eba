"""What every policy is: a fit on a sample of the crowd, and an index that costs the same however large the crowd."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from herdless_models.arrays import Floats
from herdless_models.crowd.tallies import Tallies

Parameters = dict[str, NDArray[Any]]
"""What a policy keeps of the crowd: small, and with nothing that identifies a user."""


@dataclass(frozen=True)
class Tuning:
    picks: int = 3
    """The paper's K."""
    gamma: float = 0.1
    horizon: int = 10_000
    """The paper's T."""
    unsampled: float = 1.0
    """How many users of the whole crowd each sampled one stands for."""


@dataclass(frozen=True)
class Indices:
    """Both are (users, options)."""

    index: Floats
    """Finite. The highest are picked."""
    expected: Floats
    """The predicted reward X, or NaN where the policy has no view."""


class Policy(Protocol):
    def fit(self, crowd: Tallies, tuning: Tuning) -> Parameters:
        """Learn from a sample, which may be empty."""

    def index(self, parameters: Parameters, users: Tallies, tuning: Tuning) -> Indices:
        """`users` have the options of the fit, in the same order, and then any that have appeared since."""


def widened(by_option: NDArray[Any], options: int, fill: float | Floats = 0.0) -> NDArray[Any]:
    """An array whose first axis is the fitted options, with `fill` for each newer option."""
    if len(by_option) == options:
        return by_option
    wide = np.full((options, *by_option.shape[1:]), fill, by_option.dtype)
    wide[: len(by_option)] = by_option
    return wide
