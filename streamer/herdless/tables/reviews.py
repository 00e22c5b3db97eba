"""The table `reviews`: where each review has been. Any worker's ingest agent may add to any entry.

It lies beside the input offsets, so that a Redis that goes back takes both back together.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from herdless.engine.facts.reviews import Places
from herdless.engine.ordering import mix
from herdless.tables import wire
from herdless.tables.control import Control
from herdless.tables.packing import fields_of, keys_from, pack_ragged, records, unpack_ragged
from herdless_models.arrays import Keys, owners

PLACE = np.dtype([("user", "<u8"), ("item", "<u8"), ("revision", "<i8"), ("time", "<i8"), ("withdrawn", "?")])

_SWAP = b"""
local swapped = 1
for at = 1, #ARGV, 3 do
  if (redis.call('HGET', KEYS[1], ARGV[at]) or '') == ARGV[at + 1] then
    redis.call('HSET', KEYS[1], ARGV[at], ARGV[at + 2])
  else
    swapped = 0
  end
end
return swapped
"""


class Reviews:
    def __init__(self, control: Control) -> None:
        self._client, self._key = control.client, control.key("reviews").encode()

    def add(self, places: Places) -> Places:
        """All the places of these reviews, merged, once the new ones are stored."""
        return self._update(np.unique(places.review), lambda held: Places.concatenate([held, places]))

    def forget(self, review: Keys, user: Keys) -> None:
        """Keep the versions that erased users wrote, but not whose they were or what they rated."""

        def without_them(held: Places) -> Places:
            stays = ~np.isin(mix(held.review, held.user), mix(review, user))
            return replace(held, user=held.user * stays, item=held.item * stays)

        if len(review):
            self._update(np.unique(review), without_them)

    def scan(self) -> Iterator[Places]:
        cursor = None
        while cursor != 0:
            cursor, page = self._client.hscan(self._key, cursor or 0, count=1000)
            yield _unpack(keys_from(page), list(page.values()))

    def _update(self, reviews: Keys, change: Callable[[Places], Places]) -> Places:
        """An entry is replaced only if nobody else has changed it since it was read. Otherwise all is done again."""
        fields = fields_of(reviews)
        while True:
            held = [blob or b"" for blob in wire.ask(self._client, [[b"HMGET", self._key, *fields]], [])[0]]
            places = change(_unpack(reviews, held)).merged()
            starts = np.append(np.searchsorted(places.review, reviews), len(places))
            blobs = pack_ragged(records(PLACE, *places.columns()[1:]), starts)
            swaps = list(chain.from_iterable(row for row in zip(fields, held, blobs, strict=True) if row[1] != row[2]))
            if not swaps or self._client.eval(_SWAP, 1, self._key, *swaps):
                return places


def _unpack(reviews: Keys, blobs: list[bytes]) -> Places:
    table, starts = unpack_ragged(blobs, PLACE)
    return Places(reviews[owners(starts)], *(table[name].copy() for name in PLACE.names or ()))
