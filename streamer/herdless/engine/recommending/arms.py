"""The split of users between policies."""

import numpy as np

from herdless.engine.ordering import mix
from herdless.settings.recommending import RecommendingSettings
from herdless_models.arrays import Ints, Keys

SALT = np.array([0x61726D73], np.uint64)
"""Shards and samples go by the key itself, and the split must not follow either."""


def arms_of(users: Keys, settings: RecommendingSettings) -> Ints:
    """Each user's place in `settings.arms`. It depends on their id and the shares alone."""
    position = (mix(SALT, mix(users, SALT)) >> np.uint64(11)) / 2.0**53
    return np.searchsorted(np.cumsum(list(settings.arms.values()))[:-1], position, "right")
