"""What workers and commands share beside the shards: input offsets, categories, workers' heartbeats and a few flags."""

from collections.abc import Iterable, Mapping
from enum import StrEnum

import msgspec

from herdless.tables.connection import Client
from herdless.tables.deployment import Deployment

HEARTBEAT_LIFE = 5.0
"""Seconds after which a worker that has not reported counts as gone."""

_OTHERS = "|"
"""No category's name. In the register, it says that there are more."""
_REGISTER = """
for at = 3, #ARGV do
  if redis.call('SCARD', KEYS[1]) < tonumber(ARGV[1]) then
    redis.call('SADD', KEYS[1], ARGV[at])
  elseif redis.call('SISMEMBER', KEYS[1], ARGV[at]) == 0 then
    redis.call('SADD', KEYS[1], ARGV[2])
    return 0
  end
end
return 1
"""


class Heartbeat(msgspec.Struct):
    """A worker's report on itself. Counts run from its start."""

    worker: str
    time: float = 0
    trouble: str | None = "starting"
    """Why it is not ready, if it is not."""
    backlog: bool = False
    lag: int = 0
    """Input records that it has yet to read."""
    shards: int = 0
    """Item shards that it holds."""
    accepted: dict[str, int] = {}
    """Events, by kind."""
    refused: dict[str, int] = {}
    """Dead letters, by kind."""
    skipped: dict[str, int] = {}
    """Records that no source wants, by topic."""
    published: dict[str, int] = {}
    """Records, by output."""
    retries: int = 0
    """Times that an agent met an error and went back to the stored state."""
    settings: str = ""
    """A digest of the settings for scores and lists that it was started with."""
    overruled: list[str] = []
    """Those of them that it does not use, as other workers were there first with others."""
    refusing: list[str] = []
    """The kinds of which it has lately refused every record."""


class Probation(StrEnum):
    """What a new deployment's first ratings have shown of its scale."""

    UNRATED = ""
    BEGUN = "begun"
    PASSED = "passed"
    FAILED = "failed"


def _by_place(stored: Mapping[bytes, bytes], joint: str) -> dict[tuple[str, int], int]:
    places = {field.decode().partition(joint): value for field, value in stored.items()}
    return {(topic, int(partition)): int(value) for (topic, _, partition), value in places.items() if partition}


def _as_fields(numbers: Mapping[tuple[str, int], int], joint: str) -> dict[str, int]:
    return {f"{topic}{joint}{partition}": number for (topic, partition), number in numbers.items()}


class Control:
    def __init__(self, client: Client, deployment: Deployment) -> None:
        self.client = client
        self._namespace, self._workers = deployment.namespace, f"{deployment.prefix}:workers"

    def key(self, name: str) -> str:
        return f"{self._namespace}:{{control}}:{name}"

    def offsets(self) -> dict[tuple[str, int], int]:
        """The next offset to read in each input partition: all before it is safely on the internal topics."""
        return self._offsets("inputs")

    def offsets_and_bases(self) -> tuple[dict[tuple[str, int], int], dict[tuple[str, int], int]]:
        """A base carries the order of a partition's log past its offset; see `sources.order`."""
        stored = self.client.hgetall(self.key("inputs"))
        return _by_place(stored, "/"), _by_place(stored, "#")

    def store_offsets(self, offsets: Mapping[tuple[str, int], int], bases: Mapping[tuple[str, int], int] = {}) -> None:
        if offsets:
            self.client.hset(self.key("inputs"), mapping=_as_fields(offsets, "/") | _as_fields(bases, "#"))

    def reported(self) -> dict[tuple[str, int], int]:
        """The offsets before which an earlier generation has sent the refused records to the dead letters."""
        return self._offsets("reported")

    def store_reported(self, offsets: Mapping[tuple[str, int], int]) -> None:
        if offsets:
            self.client.hset(self.key("reported"), mapping=_as_fields(offsets, "/"))

    def _offsets(self, name: str) -> dict[tuple[str, int], int]:
        return _by_place(self.client.hgetall(self.key(name)), "/")

    def probation(self) -> Probation:
        return Probation((self.client.get(self.key("probation")) or b"").decode())

    def store_probation(self, probation: Probation) -> None:
        self.client.set(self.key("probation"), probation.value)

    def count_dead_letters(self, more: int) -> None:
        self.client.hincrby(self.key("inputs"), "dead-letters", more)

    def dead_letters(self) -> int:
        return int(self.client.hget(self.key("inputs"), "dead-letters") or 0)

    def register_categories(self, names: Iterable[str], limit: int) -> bool:
        """Whether there was room for them all."""
        return bool(self.client.eval(_REGISTER, 1, self.key("categories"), limit, _OTHERS, *names))

    def categories(self) -> set[str] | None:
        """All that events have named, or None if they are too many to register."""
        if self.client.sismember(self.key("categories"), _OTHERS):
            return None
        return {name.decode() for name in self.client.smembers(self.key("categories"))}

    def topic_ids(self, seen: Mapping[str, str]) -> dict[str, str]:
        """The id that each topic had when it was first seen."""
        known = {topic.decode(): id_.decode() for topic, id_ in self.client.hgetall(self.key("topics")).items()}
        for topic in seen.keys() - known.keys():
            self.client.hsetnx(self.key("topics"), topic, seen[topic])
        return dict(seen) | known

    def report(self, heartbeat: Heartbeat) -> None:
        stamped = msgspec.structs.replace(heartbeat, time=self.clock())
        self.client.hset(self._workers, heartbeat.worker, msgspec.json.encode(stamped))

    def withdraw(self, worker: str) -> None:
        self.client.hdel(self._workers, worker)

    def heartbeats(self) -> list[Heartbeat]:
        """Of the workers that are alive. The others are forgotten."""
        heartbeats = [msgspec.json.decode(stored, type=Heartbeat) for stored in self.client.hvals(self._workers)]
        now = self.clock()
        if gone := [heartbeat.worker for heartbeat in heartbeats if now - heartbeat.time > HEARTBEAT_LIFE]:
            self.client.hdel(self._workers, *gone)
        return sorted(
            (heartbeat for heartbeat in heartbeats if heartbeat.worker not in gone),
            key=lambda heartbeat: heartbeat.worker,
        )

    def clock(self) -> float:
        """Redis's time, on which all machines agree."""
        seconds, microseconds = self.client.eval("return redis.call('TIME')", 1, self._workers)
        return int(seconds) + int(microseconds) / 1e6

    def refitting(self) -> bool:
        return bool(self.client.exists(self.key("lease")))

    def raise_flag(self, name: str, seconds: float | None = None) -> None:
        self.client.set(self.key(name), 1, px=seconds and round(seconds * 1000))

    def lower_flag(self, name: str) -> None:
        self.client.delete(self.key(name))

    def flags(self) -> set[str]:
        return {name for name, up in zip(FLAGS, self.client.mget(list(map(self.key, FLAGS))), strict=True) if up}


REBUILDING = "rebuilding"
"""Nothing is published until the inputs have been read to their end."""
REFIT_COMING = "refit-coming"
"""Someone waits for a refit, so lists made now would only be made again."""
HURRY = "hurry"
"""Someone waits for the end of a backfill, so idle users are refreshed at full speed."""
FLAGS = (REBUILDING, REFIT_COMING, HURRY)
