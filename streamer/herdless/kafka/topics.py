"""Creating the deployment's topics, and asking Kafka about them."""

from collections.abc import Iterable
from typing import Any, Self

from kafka import OffsetSpec, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import TopicAlreadyExistsError, for_code
from kafka.protocol.consumer import IsolationLevel

from herdless.kafka import clients
from herdless.settings.service import INPUTS, OUTPUTS, ConnectionSettings
from herdless.tables.deployment import DEFAULT_SHARDS, Deployment

WEEK_MS = str(7 * 24 * 3600 * 1000)
_INPUT = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
"""A rebuild reads the inputs again, so they never expire."""
_INTERNAL = {"cleanup.policy": "delete", "retention.ms": WEEK_MS, "retention.bytes": "-1"}
"""A week is how far Redis can go back and be brought up to date by the workers alone."""
_OUTPUT = {"cleanup.policy": "compact", "max.compaction.lag.ms": WEEK_MS}
"""The lag bounds how long an erased user's last list outlives its tombstone."""
_DEAD_LETTERS = {"cleanup.policy": "delete", "retention.ms": str(4 * int(WEEK_MS)), "max.message.bytes": str(64 << 20)}

Offsets = dict[tuple[str, int], int]


class Topics:
    def __init__(self, connection: ConnectionSettings) -> None:
        self.connection = connection
        self.inputs = [connection.topic(name) for name in INPUTS]
        self.outputs = [connection.topic(name) for name in OUTPUTS]
        self._admin = clients.admin(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._admin.close()

    def create_public(self, shards: int | None) -> None:
        """The inputs and outputs. Those that exist are left as they are."""
        wide, wanted = shards or DEFAULT_SHARDS, {}
        for name in INPUTS + OUTPUTS:
            config = _INPUT if name in INPUTS else _DEAD_LETTERS if name == "dead-letters" else _OUTPUT
            busy = name in ("ratings", "choices", "scores", "recommendations")
            wanted[self.connection.topic(name)] = (wide if busy else 1, config)
        self._create(wanted)

    def create_internal(self, deployment: Deployment) -> None:
        self._create({deployment.topic(side): (deployment.shards, _INTERNAL) for side in ("users", "items")})

    def internal(self) -> list[str]:
        """Of all generations."""
        return [name for name in self.existing() if name.startswith(f"{self.connection.prefix}.internal.")]

    def delete(self, topics: list[str]) -> None:
        if topics:
            with clients.explained(self.connection):
                self._admin.delete_topics(topics)

    def existing(self) -> list[str]:
        with clients.explained(self.connection):
            return list(self._admin.list_topics())

    def ids(self, topics: Iterable[str]) -> dict[str, str]:
        """Of those that exist. A topic that is deleted and made again has another."""
        return {topic["name"]: str(topic.get("topic_id")) for topic in self._describe(topics)}

    def compacted(self, topics: Iterable[str]) -> list[str]:
        wanted = [ConfigResource("topic", topic, ["cleanup.policy"]) for topic in topics]
        with clients.explained(self.connection):
            configs = self._admin.describe_configs(wanted, config_filter="all")["topic"] if wanted else {}
        return sorted(topic for topic, config in configs.items() if "compact" in config["cleanup.policy"]["value"])

    def starts(self, topics: Iterable[str]) -> Offsets:
        return self._offsets(topics, OffsetSpec.EARLIEST)

    def ends(self, topics: Iterable[str]) -> Offsets:
        """Where a reader that leaves out unfinished transactions can get to."""
        return self._offsets(topics, OffsetSpec.LATEST)

    def written(self, topics: Iterable[str]) -> Offsets:
        """The ends, with unfinished transactions."""
        return self._offsets(topics, OffsetSpec.LATEST, IsolationLevel.READ_UNCOMMITTED)

    def _describe(self, topics: Iterable[str]) -> list[dict[str, Any]]:
        with clients.explained(self.connection):
            return [topic for topic in self._admin.describe_topics(list(topics)) if topic["partitions"]]

    def _offsets(
        self, topics: Iterable[str], which: OffsetSpec, isolation: int = IsolationLevel.READ_COMMITTED
    ) -> Offsets:
        partitions = [(t["name"], p["partition_index"]) for t in self._describe(topics) for p in t["partitions"]]
        with clients.explained(self.connection):
            wanted = {TopicPartition(*partition): which for partition in partitions}
            found = self._admin.list_partition_offsets(wanted, isolation)
        return {(partition.topic, partition.partition): place.offset for partition, place in found.items()}

    def _create(self, wanted: dict[str, tuple[int, dict[str, str]]]) -> None:
        existing = self.existing()
        new = {
            name: {"num_partitions": partitions, "configs": config}
            for name, (partitions, config) in wanted.items()
            if name not in existing
        }
        with clients.explained(self.connection):
            results = self._admin.create_topics(new, raise_errors=False)["topics"] if new else []
            for result in results:
                if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
                    raise for_code(result["error_code"])(f"on creating {result['name']}: {result['error_message']}")
            self._admin.wait_for_topics(list(wanted))


def create_topics(connection: ConnectionSettings, shards: int | None) -> None:
    with Topics(connection) as topics:
        topics.create_public(shards)
