"""The records of the recommendations topic."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, repeat

import msgspec
import numpy as np

from herdless.engine.ordering import mix
from herdless.engine.recommending.arms import signed
from herdless_models.arrays import Bools, Ints, Keys, starts_of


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
class Listed[Entry]:
    """The options or the items of some users' lists, end to end."""

    starts: Ints
    keys: Keys
    """(users, slots), with 0 in an empty one."""
    entries: list[Entry]

    @classmethod
    def of(cls, listed: Bools, keys: Keys, entries: Iterable[Entry]) -> Listed[Entry]:
        """`listed` is (users, slots)."""
        table = np.zeros(listed.shape, np.uint64)
        table[listed] = keys
        return cls(starts_of(listed.sum(axis=1)), table, list(entries))

    @classmethod
    def empty(cls, users: int) -> Listed[Entry]:
        return cls(np.zeros(users + 1, np.int64), np.zeros((users, 0), np.uint64), [])

    def by_user(self) -> list[list[Entry]]:
        entries = self.entries
        return [entries[first:end] for first, end in pairwise(self.starts.tolist())]


def records_of(
    users: Keys, names: list[str], policy: str, options: Listed[RecommendedOption], items: Listed[RecommendedItem]
) -> list[Recommendations]:
    keys = np.concatenate([users[:, None], options.keys, items.keys], axis=1)
    digests = (mix(keys, np.arange(keys.shape[1], dtype=np.uint64)) * (keys > 0)).sum(axis=1, dtype=np.uint64)
    ids = signed(digests, users, policy).astype(">u8").tobytes().hex(" ", 8).split()
    return list(map(Recommendations, names, ids, repeat(policy), options.by_user(), items.by_user()))
