"""The records of the recommendations topic."""

from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Generic, TypeVar

import msgspec
import numpy as np

from herdless.engine.ordering import mix
from herdless.engine.recommending.arms import signed
from herdless_models.arrays import Ints, Keys
from herdless_models.crowd.picking import rank_in_group

Entry = TypeVar("Entry")


class RecommendedOption(msgspec.Struct, gc=False):
    option: str
    index: float
    """The policy's index, in its own units. Options are ranked by it."""
    expected_rating: float


class RecommendedItem(msgspec.Struct, gc=False, omit_defaults=True):
    item_id: str
    score: float
    """The item's debiased score."""
    expected_rating: float
    reason: str
    because: str | None = None
    """The user's own item that speaks most for this one, where the reason is `similar`."""


class Recommendations(msgspec.Struct, gc=False):
    user_id: str
    recommendation_id: str
    """A hash of the user and the policy, then one of the options and items in their order."""
    policy: str
    options: list[RecommendedOption]
    items: list[RecommendedItem]
    version: int = 0


@dataclass(frozen=True)
class Listed(Generic[Entry]):
    """The options or the items of some users' lists, end to end."""

    user: Ints
    keys: Keys
    entries: list[Entry]

    @classmethod
    def empty(cls) -> "Listed[Entry]":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.uint64), [])

    def by_user(self, users: int) -> list[list[Entry]]:
        starts, entries = np.searchsorted(self.user, np.arange(users + 1)).tolist(), self.entries
        return [entries[first:end] for first, end in pairwise(starts)]

    def digests(self, users: int) -> Keys:
        digests = np.zeros(users, np.uint64)
        np.add.at(digests, self.user, mix(self.keys, rank_in_group(self.user, users).astype(np.uint64)))
        return digests


def records_of(
    users: Keys, names: list[str], policy: str, options: Listed[RecommendedOption], items: Listed[RecommendedItem]
) -> list[Recommendations]:
    count = len(users)
    digests = mix(mix(users, options.digests(count)), items.digests(count))
    ids = signed(digests, users, policy).astype(">u8").tobytes().hex(" ", 8).split()
    return list(map(Recommendations, names, ids, repeat(policy), options.by_user(count), items.by_user(count)))
