"""The deployment's topics, and what Kafka says of them."""

import time
from collections.abc import Iterable, Sequence
from typing import Self

from kafka import OffsetSpec
from kafka.protocol.consumer import IsolationLevel

from herdless.errors import DeniedError, HerdlessError, UnreachableError
from herdless.kafka.cluster import RETRY_PAUSE, Cluster, allows
from herdless.kafka.cluster import Offsets as Offsets
from herdless.kafka.provisioning import provide
from herdless.kafka.topic_specs import PINS, internal_topics, public_topics
from herdless.settings.service import OUTPUTS, ConnectionSettings
from herdless.tables.deployment import Deployment

CONFIG_SECONDS = 10
"""How long the brokers may take to hear of a changed setting."""
_DELETABLE = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "compact,delete"}
"""Kafka deletes records on request only where they could expire. In this order, none ever does."""


class Topics:
    """A topic that does not exist is left out of an answer. One that we may not see raises DeniedError."""

    def __init__(self, connection: ConnectionSettings) -> None:
        self.connection = connection
        self.inputs = list(dict.fromkeys(source.topic for source in connection.inputs))
        self.outputs = [connection.topic(name) for name in OUTPUTS]
        self.pins = connection.topic(PINS)
        self.cluster = Cluster(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.cluster.close()

    def create_public(self, shards: int | None) -> None:
        """The inputs and outputs. Those that exist are checked, and mended if they are under our prefix."""
        provide(self.cluster, public_topics(self.connection, shards))

    def check_outputs(self) -> None:
        """As `create_public` does, for those that exist."""
        wanted = public_topics(self.connection, None)
        provide(self.cluster, {name: wanted[name] for name in self.ids(self.outputs)})

    def create_internal(self, deployment: Deployment) -> None:
        provide(self.cluster, internal_topics(deployment))

    def internal(self) -> list[str]:
        """Of all generations."""
        start = f"{self.connection.prefix}.internal."
        if not (found := [name for name in self.existing() if name.startswith(start)]):
            # A list leaves out what we may not see, where a question about one name is denied.
            self.cluster.describe([f"{start}any"])
        return found

    def delete(self, topics: list[str]) -> None:
        self.cluster.delete(topics)

    def existing(self) -> list[str]:
        return self.cluster.names()

    def require(self, operations: Sequence[str], topics: Iterable[str]) -> None:
        """Raise unless the ACLs allow these operations, such as `Delete` or `DescribeConfigs`, on each topic."""
        for topic in self.cluster.describe(topics):
            if lacking := [operation for operation in operations if not allows(topic, operation)]:
                raise _denied(" and ".join(lacking), topic["name"])

    def ids(self, topics: Iterable[str]) -> dict[str, str]:
        """A topic that is deleted and made again has another."""
        return {topic["name"]: str(topic.get("topic_id")) for topic in self.cluster.describe(topics)}

    def layout(self, outputs: Iterable[str]) -> dict[str, tuple[str, int]]:
        """By short name, each topic's id and number of partitions."""
        names = {self.connection.topic(name): name for name in outputs}
        described = self.cluster.describe(names)
        return {names[topic["name"]]: (str(topic.get("topic_id")), len(topic["partitions"])) for topic in described}

    def cut(self, offsets: Offsets) -> str | None:
        """Delete compacted topics' records before these offsets, or say why Kafka refuses."""
        topics = {topic for topic, _ in offsets}
        try:
            for topic in topics:
                for name, value in _DELETABLE.items():
                    if refusal := self.cluster.set_config(topic, name, value):
                        return refusal
            return self._delete_before(offsets) if offsets else None
        finally:
            for topic in topics:
                self.cluster.set_config(topic, "cleanup.policy", "compact")

    def _delete_before(self, offsets: Offsets) -> str | None:
        deadline = time.monotonic() + CONFIG_SECONDS
        while True:
            try:
                self.cluster.delete_before(offsets)
            except UnreachableError:
                raise
            except HerdlessError as error:
                if time.monotonic() > deadline:
                    return str(error)
                time.sleep(RETRY_PAUSE)
            else:
                return None

    def compacted(self, topics: Iterable[str]) -> list[str]:
        existing = self.ids(topics)
        configs = self.cluster.configs(existing)
        if unread := existing.keys() - configs.keys():
            raise _denied("DescribeConfigs", min(unread))
        return sorted(topic for topic, config in configs.items() if "compact" in config.values["cleanup.policy"])

    def starts(self, topics: Iterable[str]) -> Offsets:
        return self.cluster.offsets(topics, OffsetSpec.EARLIEST, IsolationLevel.READ_COMMITTED)

    def ends(self, topics: Iterable[str]) -> Offsets:
        """Where a reader that leaves out unfinished transactions can get to."""
        return self.cluster.offsets(topics, OffsetSpec.LATEST, IsolationLevel.READ_COMMITTED)

    def written(self, topics: Iterable[str]) -> Offsets:
        """The ends, with unfinished transactions."""
        return self.cluster.offsets(topics, OffsetSpec.LATEST, IsolationLevel.READ_UNCOMMITTED)


def create_topics(connection: ConnectionSettings, shards: int | None) -> None:
    with Topics(connection) as topics:
        topics.create_public(shards)


def _denied(operations: str, topic: str) -> DeniedError:
    return DeniedError(f"Kafka denies {operations} on the topic {topic}; docs/deployment.md lists the ACLs to grant")
