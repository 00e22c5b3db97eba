"""Ratings that have a review id. A later version may name another item or user, and a withdrawal may name neither.

So for each review we keep every place, a user and an item, that it has had. Each version goes to its own place, and
every place but the latest version's is told that the review has gone.
"""

from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.rules import MOVED, UserEvents, code_of, rating_identity, stamp_of, time_of
from herdless.engine.ordering import order_by, run_starts
from herdless.events.batches import WITHDRAWN, Columns
from herdless.events.details import Details
from herdless.events.texts import Texts, keys_of
from herdless_models.arrays import Bools, Ints, Keys

_ABSENT = keys_of([""])[0]


@dataclass(frozen=True)
class Places(Columns):
    """The latest version of some reviews at each of their places. A user of 0 is no place."""

    review: Keys
    user: Keys
    item: Keys
    revision: Ints
    time: Ints
    withdrawn: Bools

    @classmethod
    def of(cls, events: UserEvents) -> Places:
        events = events.take(np.flatnonzero(events.details.review))
        placed, details = has_place(events), events.details
        version = details.revision, time_of(events.stamp), code_of(events.stamp) == WITHDRAWN
        return cls(details.review, events.keys * placed, events.item * placed, *version)

    def merged(self) -> Places:
        """One row per review and place: by review, and then with the latest version last."""
        _, review = np.unique(self.review, return_inverse=True)
        version = self.revision, self.time, self.withdrawn.view(np.uint8)
        order = order_by(review, self.user, self.item, *version)
        order = order[np.roll(run_starts(review[order], self.user[order], self.item[order]), -1)]
        return self.take(order[order_by(*(key[order] for key in (review, *version, self.user, self.item)))])

    def departures(self) -> UserEvents:
        """Of merged places, the facts that take each review from those where it no longer is.

        Each has the revision and time of the version that it takes away. So it beats no later one, and an erasure of
        that version takes it along.
        """
        left = self.take(np.flatnonzero(~self._last() & (self.user > 0)))
        details, stamp = Details.of(len(left), review=left.review, revision=left.revision), stamp_of(left.time, MOVED)
        identity = rating_identity(left.item, details)
        return UserEvents(Texts.absent(len(left)), identity, left.item, stamp, details, left.user)

    def latest(self) -> Places:
        """Of merged places, that of each review's latest version."""
        return self.take(np.flatnonzero(self._last()))

    def _last(self) -> Bools:
        return np.roll(run_starts(self.review), -1)


def has_place(events: UserEvents) -> Bools:
    placed: Bools = (events.user.stated | (events.unnamed > 0)) & (events.item != _ABSENT)
    return placed


def placed(events: UserEvents, places: Places) -> UserEvents:
    """What users are to be told, given the merged places of all the reviews among these events."""
    return UserEvents.concatenate([events.take(np.flatnonzero(has_place(events))), places.departures()])
