"""The split of users between arms, and the signature by which a list's id tells which arm made it."""

import numpy as np

from herdless.engine.ordering import mix
from herdless.events.texts import keys_of
from herdless.settings.recommending import ARMS, RecommendingSettings
from herdless_models.arrays import Ints, Keys

SALT = np.array([0x61726D73], np.uint64)
"""Shards and samples go by the key itself, and the split must not follow either."""
DIGEST_BITS = np.uint64(40)
"""Of an id's 64 bits. The rest are the signature."""
ARM_KEYS = {arm: keys_of([arm]) for arm in ARMS}


def arms_of(users: Keys, settings: RecommendingSettings) -> Ints:
    """Each user's place in `settings.arms`. It depends on their id and the shares alone."""
    if len(settings.arms) == 1:
        return np.zeros(len(users), np.int64)
    position = (mix(SALT, mix(users, SALT)) >> np.uint64(11)) / 2.0**53
    return np.searchsorted(np.cumsum(list(settings.arms.values()))[:-1], position, "right")


def signed(digests: Keys, users: Keys, arm: str) -> Keys:
    """The ids of these users' lists."""
    return _signatures(users, arm) << DIGEST_BITS | digests >> np.uint64(64) - DIGEST_BITS


def arms_served(list_ids: Keys, users: Keys) -> Ints:
    """The place in ARMS of the arm that made each list for its user, or -1 for an id that is not of such a list."""
    arms = np.full(len(users), -1)
    for place, arm in enumerate(ARMS):
        arms[list_ids >> DIGEST_BITS == _signatures(users, arm)] = place
    return arms


def _signatures(users: Keys, arm: str) -> Keys:
    return mix(mix(users, ARM_KEYS[arm]), SALT) >> DIGEST_BITS
