"""Ratings and choices as facts, and the rule that says which of them stand.

A user has one fact per `identity`: for a rating that is the item, for a choice its event id. Of two facts with one
identity the greater `stamp` stands, so the result depends on the set of events and never on their order.
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from herdless.engine.ordering import mix, order_by, run_starts
from herdless.events.batches import Choices, Columns, Ratings
from herdless.events.texts import Texts
from herdless_models.arrays import Bools, Ints, Keys

CHOICE, ECHOED_CHOICE = 253, 254
"""Codes beside a rating's level and WITHDRAWN."""
EXPORTED_ID = "herdless-key:"
"""Only the key of an event id is stored, so an export writes this and the key in hex, which reads back as the key."""
_EXPORTED = re.compile(EXPORTED_ID + "([0-9a-f]{16})")


def stamp_of(time: Ints, code: Ints) -> Ints:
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
    """Neither a choice nor a withdrawal."""
    return code_of(stamp) < CHOICE


def unnamed_identity(item: Keys, time: Ints) -> Keys:
    """The identity of a choice that has no event id."""
    return mix(item, time.view(np.uint64) | np.uint64(1 << 62))


@dataclass(frozen=True)
class UserEvents(Columns):
    """Ratings and choices on their way to their users."""

    user: Texts
    identity: Keys
    item: Keys
    stamp: Ints

    @classmethod
    def of(cls, events: Ratings | Choices) -> "UserEvents":
        item = events.item.keys
        if isinstance(events, Ratings):
            return cls(events.user, item, item, stamp_of(events.time, events.level))
        identity = np.where(events.event_id.stated, _id_keys(events.event_id), unnamed_identity(item, events.time))
        return cls(events.user, identity, item, stamp_of(events.time, np.where(events.echoed, ECHOED_CHOICE, CHOICE)))


def _id_keys(ids: Texts) -> Keys:
    # Inverted, so that an event id spelled like an item id is not taken for a rating of that item.
    keys = ~ids.value_keys
    if EXPORTED_ID in "".join(ids.values):
        for row, text in enumerate(ids.values):
            if exported := _EXPORTED.fullmatch(text):
                keys[row] = int(exported[1], 16)
    return keys[ids.codes]


@dataclass(frozen=True)
class Facts(Columns):
    owner: Ints
    """The user, as a row number."""
    identity: Ints
    item: Ints
    stamp: Ints

    def standing(self) -> Bools:
        """Whether each row stands. Few rows have a rival, so a cheap hash picks out those that need ranking."""
        bits = (8 * len(self) + 1).bit_length()
        pair = mix(self.owner.astype(np.uint64), self.identity.astype(np.uint64))
        repeated = np.sort(pair)
        marked = np.zeros(1 << bits, bool)
        marked[repeated[~run_starts(repeated)] >> np.uint64(64 - bits)] = True
        contested = np.flatnonzero(marked[(pair >> np.uint64(64 - bits)).view(np.int64)])
        order, first = self.take(contested)._ranked()
        stands = np.ones(len(self), bool)
        stands[contested[order]] = np.roll(first, -1)
        return stands

    def successions(self) -> tuple[Ints, Ints]:
        """Had the rows arrived one by one: each that stood on arrival, and the row that it replaced or -1.

        The result is in order of owner, and successive facts of one identity are adjacent.
        """
        rows = len(self)
        order, first = self._ranked(np.arange(rows, 0, -1))
        arrival = np.cumsum(first) * rows + order
        stood = order[arrival == np.minimum.accumulate(arrival[::-1])[::-1]]
        return stood, np.where(run_starts(self.owner[stood], self.identity[stood]), -1, np.roll(stood, 1))

    def _ranked(self, *tie_break: Ints) -> tuple[Ints, Bools]:
        order = order_by(self.owner, self.identity, self.stamp, self.item, *tie_break)
        return order, run_starts(self.owner[order], self.identity[order])
