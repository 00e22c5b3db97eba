"""Reading format 1, which release 0.1.0 stored. It relies on no layout of today's.

Only facts and descriptions are read, from the tables and from the records still in flight between the agents. All else
is derived from them again.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import msgspec
import numpy as np

from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.rules import UserEvents
from herdless.events.batches import Erasures
from herdless.events.texts import Texts
from herdless.kafka.topics import Offsets
from herdless.settings.scale import Scale
from herdless.tables.connection import Client
from herdless.tables.control import Probation
from herdless_models.arrays import owners, starts_of

Batch = UserEvents | Erasures | Descriptions

_RATING = np.dtype([("item", "<u8"), ("stamp", "<i8")])
_CHOICE = np.dtype([("item", "<u8"), ("stamp", "<i8"), ("identity", "<u8")])
_DESCRIPTION = (
    *("name", "first_seen", "named", "named_at", "listed", "listed_at"),
    *("title", "title_at", "availability", "availability_at"),
)
_PAGE = 1000


class Tables:
    def __init__(self, client: Client, stored: dict[str, Any]) -> None:
        self.client, self.prefix, self.generation = client, stored["prefix"], stored["generation"]
        self.shards: int = stored["shards"]
        self.rebuilt: bool = stored["rebuilt"]
        self.scale = Scale(*(stored["scale"][name] for name in ("low", "high", "step")))

    @classmethod
    def find(cls, client: Client, prefix: str) -> Tables | None:
        stored = msgspec.json.decode(client.get(f"{prefix}:deployment") or b"{}")
        return cls(client, stored) if stored.get("format") == 1 else None

    def input_offsets(self) -> Offsets:
        """Every input before these is on an internal topic."""
        places = {field.rpartition("/"): value for field, value in self._control("inputs").items()}
        return {(topic, int(partition)): int(value) for (topic, _, partition), value in places.items() if topic}

    def internal_offsets(self) -> Offsets:
        """Every internal record before these has had its effect on `facts` or `about`."""
        return {
            (f"{self.prefix}.internal.{self.generation}.{side}", index): state.get("offset", 0)
            for side in ("users", "items")
            for index in range(self.shards)
            for state in [
                msgspec.json.decode(self.client.hget(self._key(f"{side}-{index}", "state"), "state") or b"{}")
            ]
        }

    def topic_ids(self) -> dict[str, str]:
        return self._control("topics")

    def dead_letters(self) -> int:
        return int(self._control("inputs").get("dead-letters", 0))

    def probation(self) -> Probation:
        stored = msgspec.json.decode(self._control("inputs").get("probation", "{}"))
        if stored.get("failed"):
            return Probation.FAILED
        return Probation.PASSED if stored.get("seen") or self.rebuilt else Probation.UNRATED

    def models(self, field: str) -> dict[str, Any]:
        """The `fit` or the `scores`, or nothing before the first refit."""
        stored: dict[str, Any] = msgspec.json.decode(self.client.hget(self._key("models", "state"), field) or b"{}")
        return stored

    def batches(self) -> Iterator[Batch]:
        for page in self._scan("items", "about"):
            columns = zip(*map(msgspec.msgpack.decode, page.values()), strict=True)
            yield _descriptions(
                [Texts.of(list(c)) if isinstance(c[0], str) else np.array(c, np.int64) for c in columns]
            )
        for page in self._scan("users", "facts"):
            yield from _users(page)

    def _scan(self, side: str, table: str) -> Iterator[dict[bytes, bytes]]:
        for index in range(self.shards):
            cursor = None
            while cursor != 0:
                cursor, page = self.client.hscan(self._key(f"{side}-{index}", table), cursor or 0, count=_PAGE)
                if page:
                    yield page

    def _control(self, table: str) -> dict[str, str]:
        stored = self.client.hgetall(self._key("control", table))
        return {field.decode(): value.decode() for field, value in stored.items()}

    def _key(self, part: str, table: str) -> str:
        return f"{self.prefix}:{self.generation}:{{{part}}}:{table}"


def unpack_record(value: bytes) -> Batch | None:
    """None for deltas, which only repeat what the users' facts say."""
    tag, *packed = msgspec.msgpack.decode(value)
    if tag == "Deltas":
        return None
    columns = list(accumulate(packed[1:], _column, initial=_column(None, packed[0])))
    if tag == "Descriptions":
        return _descriptions(columns)
    if tag == "Erasures":
        user, key, time = columns
        return Erasures(user=user, key=key, time=time)
    user, identity, item, stamp = columns
    return UserEvents(user=user, identity=identity, item=item, stamp=stamp)


def _column(before: Any, packed: list[Any] | None) -> Any:
    if packed is None:
        return before
    if isinstance(packed[1], list):
        return Texts(_column(np.arange(len(packed[1]), dtype=np.int32), packed[0]), packed[1])
    dtype, data, repeats = packed
    return np.frombuffer(data * repeats, dtype)


def _descriptions(columns: list[Any]) -> Descriptions:
    return Descriptions(**dict(zip(_DESCRIPTION, columns, strict=True)))


def _users(page: dict[bytes, bytes]) -> Iterator[Batch]:
    keys = np.frombuffer(b"".join(page), "<u8")
    names, erased, rated, chosen = zip(*map(msgspec.msgpack.decode, page.values()), strict=True)
    user = Texts.of(list(names))
    rows = np.flatnonzero([time is not None for time in erased])
    yield Erasures(user=user[rows], key=keys[rows], time=np.array([erased[row] for row in rows], np.int64))
    for blobs, dtype, identity in (rated, _RATING, "item"), (chosen, _CHOICE, "identity"):
        facts = np.frombuffer(b"".join(blobs), dtype)
        owner = owners(starts_of(np.array(list(map(len, blobs))) // dtype.itemsize))
        yield UserEvents(user=user[owner], identity=facts[identity], item=facts["item"], stamp=facts["stamp"])
