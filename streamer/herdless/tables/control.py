"""What workers and commands share beside the shards: input offsets, categories, workers' heartbeats and a few flags."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from herdless.tables.connection import Client
from herdless.tables.deployment import Deployment

HEARTBEAT_LIFE = 5.0
"""Seconds after which a worker that has not reported counts as gone."""

_ADMIT = """
local refused = {}
for at = 2, #ARGV do
  if redis.call('SCARD', KEYS[1]) < tonumber(ARGV[1]) then
    redis.call('SADD', KEYS[1], ARGV[at])
  elseif redis.call('SISMEMBER', KEYS[1], ARGV[at]) == 0 then
    refused[#refused + 1] = ARGV[at]
  end
end
return refused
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
    published: dict[str, int] = {}
    """Records, by output."""
    retries: int = 0
    """Times that an agent met an error and went back to the stored state."""


class Probation(msgspec.Struct):
    """A new deployment's first ratings, which show whether its scale is right."""

    seen: int = 0
    off_scale: list[float] = []
    failed: bool = False


class Control:
    def __init__(self, client: Client, deployment: Deployment) -> None:
        self.client = client
        self._namespace = deployment.namespace

    def key(self, name: str) -> str:
        return f"{self._namespace}:{{control}}:{name}"

    def offsets(self) -> dict[tuple[str, int], int]:
        """The next offset to read in each input partition: all before it is safely on the internal topics."""
        stored = self.client.hgetall(self.key("inputs"))
        places = {field.decode().partition("/"): value for field, value in stored.items()}
        return {(topic, int(partition)): int(value) for (topic, _, partition), value in places.items() if partition}

    def store_offsets(self, offsets: Mapping[tuple[str, int], int], probation: Probation | None = None) -> None:
        values: dict[str, Any] = {f"{topic}/{partition}": offset for (topic, partition), offset in offsets.items()}
        if probation:
            values["probation"] = msgspec.json.encode(probation)
        if values:
            self.client.hset(self.key("inputs"), mapping=values)

    def probation(self) -> Probation:
        return msgspec.json.decode(self.client.hget(self.key("inputs"), "probation") or b"{}", type=Probation)

    def count_dead_letters(self, more: int) -> None:
        self.client.hincrby(self.key("inputs"), "dead-letters", more)

    def dead_letters(self) -> int:
        return int(self.client.hget(self.key("inputs"), "dead-letters") or 0)

    def admit(self, categories: Iterable[str], limit: int) -> set[str]:
        """Register categories while there is room, and give those for which there is none."""
        return {name.decode() for name in self.client.eval(_ADMIT, 1, self.key("categories"), limit, *categories)}

    def categories(self) -> list[str]:
        return sorted(name.decode() for name in self.client.smembers(self.key("categories")))

    def topic_ids(self, seen: Mapping[str, str]) -> dict[str, str]:
        """The id that each topic had when it was first seen."""
        known = {topic.decode(): id_.decode() for topic, id_ in self.client.hgetall(self.key("topics")).items()}
        for topic in seen.keys() - known.keys():
            self.client.hsetnx(self.key("topics"), topic, seen[topic])
        return dict(seen) | known

    def report(self, heartbeat: Heartbeat) -> None:
        stamped = msgspec.structs.replace(heartbeat, time=self.clock())
        self.client.hset(self.key("workers"), heartbeat.worker, msgspec.json.encode(stamped))

    def heartbeats(self) -> list[Heartbeat]:
        """Of the workers that are alive. The others are forgotten."""
        heartbeats = [msgspec.json.decode(stored, type=Heartbeat) for stored in self.client.hvals(self.key("workers"))]
        now = self.clock()
        if gone := [heartbeat.worker for heartbeat in heartbeats if now - heartbeat.time > HEARTBEAT_LIFE]:
            self.client.hdel(self.key("workers"), *gone)
        return sorted(
            (heartbeat for heartbeat in heartbeats if heartbeat.worker not in gone),
            key=lambda heartbeat: heartbeat.worker,
        )

    def clock(self) -> float:
        """Redis's time, on which all machines agree."""
        seconds, microseconds = self.client.eval("return redis.call('TIME')", 1, self.key("workers"))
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
"""Nothing is published until the inputs have been read again."""
REFIT_COMING = "refit-coming"
"""Someone waits for a refit, so lists made now would only be made again."""
HURRY = "hurry"
"""Someone waits for the end of a backfill, so idle users are refreshed at full speed."""
FLAGS = (REBUILDING, REFIT_COMING, HURRY)
