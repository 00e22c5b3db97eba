"""A user shard's tables: `facts`, `statistics`, the set `dirty`, and the shard's recent events."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from herdless.engine.facts.recent import Recent
from herdless.engine.facts.rules import Facts, is_choice
from herdless.engine.facts.users import NEVER, Users
from herdless.engine.recommending.statistics import UserStatistics
from herdless.tables.packing import pack, pack_ragged, records, unpack, unpack_ragged
from herdless.tables.shard import Shard, Shards
from herdless.tables.writes import Writes
from herdless_models.arrays import Ints, Keys, owners, starts_of

RATING = np.dtype([("item", "<u8"), ("stamp", "<i8")])
CHOICE = np.dtype([("item", "<u8"), ("stamp", "<i8"), ("identity", "<u8")])
HEADER = np.dtype([("fit", "<i8"), ("list", "<u8"), ("distortion", "<f4")])
OPTION = np.dtype([("option", "<u8"), ("choices", "<f4"), ("ratings", "<f4"), ("reward", "<f4"), ("log", "<f4")])

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[str, int | None, bytes, bytes]).decode
_UNKNOWN = _encode(("", None, b"", b""))


def read_users(shards: Shards, keys: Keys) -> Users:
    return unpack_users(keys, shards.read(keys, "facts")[0])


def unpack_users(keys: Keys, blobs: Sequence[bytes | None]) -> Users:
    if not len(keys):
        return Users.new(keys)
    names, erased, rated, chosen = zip(*map(_decode, [blob or _UNKNOWN for blob in blobs]), strict=True)
    (ratings, rating_starts), (choices, choice_starts) = unpack_ragged(rated, RATING), unpack_ragged(chosen, CHOICE)
    facts = Facts.concatenate(
        [
            Facts(owners(rating_starts), ratings["item"], ratings["item"], ratings["stamp"]),
            Facts(owners(choice_starts), choices["identity"], choices["item"], choices["stamp"]),
        ]
    )
    return Users(keys, list(names), np.array([NEVER if time is None else time for time in erased], np.int64), facts)


def put_users(writes: Writes, users: Users, rows: Ints) -> None:
    """Store these rows of `users`."""
    facts = users.facts.take(np.argsort(users.facts.owner, kind="stable"))
    choice, sections = is_choice(facts.stamp), []
    for dtype, part in (RATING, facts.take(np.flatnonzero(~choice))), (CHOICE, facts.take(np.flatnonzero(choice))):
        table = records(dtype, *(getattr(part, name) for name in dtype.names or ()))
        sections.append(pack_ragged(table, starts_of(np.bincount(part.owner, minlength=len(users.keys)))))
    erased = [None if time == NEVER else time for time in users.erased_until.tolist()]
    entries = list(zip(users.names, erased, *sections, strict=True))
    writes.put("facts", users.keys[rows], [_encode(entries[row]) for row in rows.tolist()])


@dataclass(frozen=True)
class Published:
    """What each user's record on the recommendations topic was made from. Zero for a user who has none."""

    fit: Ints
    list_id: Keys
    """The key of its `recommendation_id`."""

    @classmethod
    def unpack(cls, blobs: Sequence[bytes | None]) -> "Published":
        size = HEADER.itemsize
        headers = np.frombuffer(b"".join([blob[:size] if blob else bytes(size) for blob in blobs]), HEADER)
        return cls(headers["fit"], headers["list"])


def put_statistics(writes: Writes, keys: Keys, statistics: UserStatistics, published: Published) -> None:
    headers = records(HEADER, published.fit, published.list_id, statistics.distortion)
    means = statistics.reward_mean, statistics.log_reward_mean
    options = records(OPTION, statistics.option, statistics.choices, statistics.ratings, *means)
    parts = pack_ragged(headers, np.arange(len(keys) + 1)), pack_ragged(options, statistics.starts)
    writes.put("statistics", keys, list(map(bytes.__add__, *parts)))


def put_recent(writes: Writes, shard: Shard, recent: Recent) -> None:
    writes.put_in_state(shard.index, "recent", pack(recent))


def read_recent(shards: Shards) -> dict[Shard, Recent]:
    stored = zip(shards, shards.ask_each("HGET", "state", "recent"), strict=True)
    return {shard: unpack(packed, Recent) if packed else Recent.empty() for shard, packed in stored}
