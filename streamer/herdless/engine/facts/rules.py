"""Ratings, choices and impressions as facts, and the rule that says which of them stand.

A user has one fact per `identity`: for a rating that is the item and any review id, for a choice its event id. Of two
facts with one identity the greater revision is kept, and then the greater `stamp`. So the result depends on the set of
events and never on their order.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from herdless.engine.ordering import mix, order_by, run_starts
from herdless.events.batches import Choices, Columns, Impressions, Ratings, filled, optional
from herdless.events.details import FIELDS, Details
from herdless.events.texts import Texts, id_keys
from herdless_models.arrays import Bools, Ints, Keys

NEVER = -(2**62)
"""Earlier than any time."""
MOVED, IMPRESSION, CHOICE, ECHOED_CHOICE = 251, 252, 253, 254
"""Codes beside a rating's level and WITHDRAWN. MOVED marks where a review used to be."""
EXPERIENCED = 3
"""A rater's earlier ratings are counted up to this."""


def stamp_of(time: Ints, code: Ints | int) -> Ints:
    """Time and code in one number that sorts by time, then by code."""
    return (time << 8) | code


def time_of(stamp: Ints) -> Ints:
    return stamp >> 8


def code_of(stamp: Ints) -> NDArray[np.uint8]:
    return stamp.astype(np.uint8)


def is_choice(stamp: Ints) -> Bools:
    code = code_of(stamp)
    return (code >= CHOICE) & (code <= ECHOED_CHOICE)


def is_rating(stamp: Ints) -> Bools:
    """Whether the code is a level."""
    return code_of(stamp) < MOVED


def is_about_rating(stamp: Ints) -> Bools:
    """A rating, a withdrawal or a move."""
    code = code_of(stamp)
    return (code < IMPRESSION) | (code > ECHOED_CHOICE)


def rating_identity(item: Keys, details: Details) -> Keys:
    return np.where(details.review, mix(item, details.review), item) if "review" in details.used else item


def unnamed_identity(item: Keys, time: Ints) -> Keys:
    """The identity of a choice that has no event id."""
    return mix(item, time.view(np.uint64) | np.uint64(1 << 62))


def tie_breaks(details: Details) -> Keys:
    """What decides between facts that differ only in their details. Any detail beats none."""
    digest = np.zeros(len(details), np.uint64)
    for number, name in enumerate(FIELDS):
        if name in details.used:
            bits = details.used[name].view(f"u{details.used[name].itemsize}").astype(np.uint64)
            digest += mix(bits, np.array([number + 1], np.uint64)) * details.stated(name)
    return digest


@dataclass(frozen=True)
class UserEvents(Columns):
    """Facts on their way to their users."""

    TAG = 2

    user: Texts
    identity: Keys
    item: Keys
    stamp: Ints
    details: Details = optional(Details.of)
    unnamed: Keys = optional(filled(0, np.uint64))
    """The user's key where that is all that is known of them, and otherwise 0."""

    @classmethod
    def of(cls, events: Ratings | Choices | Impressions) -> UserEvents:
        item, details = events.item.keys, events.details
        if isinstance(events, Ratings):
            return cls(events.user, rating_identity(item, details), item, stamp_of(events.time, events.level), details)
        if isinstance(events, Impressions):
            identity = mix(unnamed_identity(item, events.time), details.list_id)
            return cls(events.user, identity, item, stamp_of(events.time, IMPRESSION), details)
        named = id_keys(events.event_id)
        identity = np.where(named, named, unnamed_identity(item, events.time + events.ahead))
        if any(events.kind.values):
            details = details.plus(kind=events.kind.keys * events.kind.stated)
        stamp = stamp_of(events.time, np.where(events.echoed, ECHOED_CHOICE, CHOICE))
        return cls(events.user, identity, item, stamp, details)

    @property
    def keys(self) -> Keys:
        """Of each row's user."""
        return np.where(self.unnamed, self.unnamed, self.user.keys)

    def users(self) -> tuple[Keys, list[str], Ints]:
        """The distinct users' sorted keys, their names where known, and each row's place among them."""
        if not self.unnamed.any():
            return self.user.distinct()
        keys, owner = np.unique(self.keys, return_inverse=True)
        row = np.empty(len(keys), np.int64)
        named_last = np.argsort(self.unnamed == 0, kind="stable")
        row[owner[named_last]] = named_last
        return keys, self.user[row].tolist(), owner


@dataclass(frozen=True)
class Facts(Columns):
    owner: Ints
    """The user, as a row number."""
    identity: Ints
    item: Ints
    stamp: Ints
    details: Details = optional(Details.of)

    def latest(self) -> Bools:
        """Whether each row is the one kept for its identity, where there are no revisions.

        Few rows have a rival, so a cheap hash picks out those that need ranking.
        """
        bits = (8 * len(self) + 1).bit_length()
        pair = mix(self.owner.astype(np.uint64), self.identity.astype(np.uint64))
        repeated = np.sort(pair)
        shared = np.zeros(1 << bits, bool)
        shared[repeated[~run_starts(repeated)] >> np.uint64(64 - bits)] = True
        contested = np.flatnonzero(shared[(pair >> np.uint64(64 - bits)).view(np.int64)])
        rivals = self.take(contested)
        order = order_by(rivals.owner, rivals.identity, rivals.stamp, tie_breaks(rivals.details))
        kept = np.ones(len(self), bool)
        kept[contested[order]] = np.roll(run_starts(rivals.owner[order], rivals.identity[order]), -1)
        return kept
