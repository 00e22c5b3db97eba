"""The table `reviews`: where each review has been. Any worker's ingest agent may add to any entry.

It lies beside the input offsets, so that a Redis that goes back takes both back together.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from herdless.engine.facts.reviews import Places
from herdless.engine.facts.rules import Facts, time_of
from herdless.engine.facts.users import Users
from herdless.tables import wire
from herdless.tables.control import Control
from herdless.tables.packing import fields_of, keys_from, pack_ragged, records, unpack_ragged
from herdless_models.arrays import Keys, owners

PLACE = np.dtype([("user", "<u8"), ("item", "<u8"), ("revision", "<i8"), ("time", "<i8"), ("withdrawn", "?")])

_SWAP = b"""
local swapped, at = 1, 1
while at <= #ARGV[1] do
  local count, fields, held, blobs = 0, {}, {}, {}
  while at <= #ARGV[1] and count < 1000 do
    count = count + 1
    fields[count], held[count], blobs[count], at = struct.unpack('<c8I4c0I4c0', ARGV[1], at)
  end
  local found, writes = redis.call('HMGET', KEYS[1], unpack(fields)), {}
  for row = 1, count do
    if (found[row] or '') == held[row] then
      local size = #writes
      writes[size + 1], writes[size + 2] = fields[row], blobs[row]
    else
      swapped = 0
    end
  end
  if #writes > 0 then redis.call('HSET', KEYS[1], unpack(writes)) end
end
return swapped
"""
"""Its one argument has each review's key, old entry and new entry. Commands and arguments for each cost more."""
_LENGTH = struct.Struct("<I").pack


class Reviews:
    def __init__(self, control: Control) -> None:
        self._client, self._key = control.client, control.key("reviews").encode()

    def add(self, places: Places) -> Places:
        """All the places of these reviews, merged, once the new ones are stored."""
        return self._update(np.unique(places.review), lambda held: Places.concatenate([held, places]))

    def read(self, reviews: Keys) -> Places:
        """Of these sorted keys, merged."""
        return _unpack(reviews, self._held(fields_of(reviews)))

    def forget(self, users: Users, facts: Facts) -> None:
        """Of the reviews among these facts, keep each erased version, but not whose it was or what it rated.

        The users are in order of key. A later version stays, though it may still be on its way to its user.
        """

        def without_them(held: Places) -> Places:
            row = np.searchsorted(users.keys, held.user).clip(max=len(users.keys) - 1)
            stays = (users.keys[row] != held.user) | (held.time > users.erased_until[row])
            return replace(held, user=held.user * stays, item=held.item * stays)

        if "review" in facts.details.used:
            erased = facts.details.review[time_of(facts.stamp) <= users.erased_until[facts.owner]]
            if erased.any():
                self._update(np.unique(erased[erased > 0]), without_them)

    def scan(self) -> Iterator[Places]:
        cursor = None
        while cursor != 0:
            cursor, page = self._client.hscan(self._key, cursor or 0, count=1000)
            yield _unpack(keys_from(page), list(page.values()))

    def _update(self, reviews: Keys, change: Callable[[Places], Places]) -> Places:
        """An entry is replaced only if nobody else has changed it since it was read. Otherwise all is done again."""
        fields = fields_of(reviews)
        while True:
            held = self._held(fields)
            places = change(_unpack(reviews, held)).merged()
            starts = np.append(np.searchsorted(places.review, reviews), len(places))
            blobs = pack_ragged(records(PLACE, *places.columns()[1:]), starts)
            changed = (row for row in zip(fields, held, blobs, strict=True) if row[1] != row[2])
            swaps = b"".join([field + _LENGTH(len(old)) + old + _LENGTH(len(new)) + new for field, old, new in changed])
            if not swaps or self._client.eval(_SWAP, 1, self._key, swaps):
                return places

    def _held(self, fields: list[bytes]) -> list[bytes]:
        return [blob or b"" for blob in wire.ask(self._client, [[b"HMGET", self._key, *fields]], [])[0]]


def _unpack(reviews: Keys, blobs: list[bytes]) -> Places:
    table, starts = unpack_ragged(blobs, PLACE)
    return Places(reviews[owners(starts)], *(table[name].copy() for name in PLACE.names or ()))
