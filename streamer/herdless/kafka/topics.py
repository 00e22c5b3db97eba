"""The deployment's topics, and what Kafka says of them."""

from collections.abc import Iterable
from typing import Self

from kafka import OffsetSpec
from kafka.protocol.consumer import IsolationLevel

from herdless.errors import DeniedError
from herdless.kafka.cluster import Cluster
from herdless.kafka.cluster import Offsets as Offsets
from herdless.kafka.provisioning import provide
from herdless.kafka.topic_specs import internal_topics, public_topics
from herdless.settings.service import INPUTS, OUTPUTS, ConnectionSettings
from herdless.tables.deployment import Deployment


class Topics:
    """A topic that does not exist is left out of an answer. One that we may not see raises DeniedError."""

    def __init__(self, connection: ConnectionSettings) -> None:
        self.connection = connection
        self.inputs = [connection.topic(name) for name in INPUTS]
        self.outputs = [connection.topic(name) for name in OUTPUTS]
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

    def require(self, operations: Iterable[str], topics: Iterable[str]) -> None:
        """Raise unless the ACLs allow these operations, such as `Delete` or `DescribeConfigs`, on each topic."""
        wanted = {operation.replace("_", "").upper(): operation for operation in operations}
        for topic in self.cluster.describe(topics):
            allowed = {operation.replace("_", "") for operation in topic["authorized_operations"] or wanted}
            if lacking := [wanted[operation] for operation in wanted if operation not in allowed]:
                raise _denied(" and ".join(lacking), topic["name"])

    def ids(self, topics: Iterable[str]) -> dict[str, str]:
        """A topic that is deleted and made again has another."""
        return {topic["name"]: str(topic.get("topic_id")) for topic in self.cluster.describe(topics)}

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
