"""Kafka's admin requests, made to outlast a broker that fails and to leave no error unread."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import (
    BrokerResponseError,
    LeaderNotAvailableError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from herdless.errors import UnreachableError
from herdless.kafka import clients
from herdless.settings.service import ConnectionSettings

FAILOVER_SECONDS = 30
"""How long a request is repeated while some broker answers. A stock cluster takes 9 to 15 s to drop a silent one."""
RETRY_PAUSE = 0.25

Offsets = dict[tuple[str, int], int]


class NewTopic(NamedTuple):
    partitions: int
    replicas: int
    config: Mapping[str, str]


class TopicConfig(NamedTuple):
    values: dict[str, str]
    chosen: set[str]
    """The settings that were made for this topic. The others are the brokers' defaults."""


class Cluster:
    def __init__(self, connection: ConnectionSettings) -> None:
        self.connection = connection
        self._admin = clients.admin(connection)

    def close(self) -> None:
        self._admin.close()

    def names(self) -> list[str]:
        """Of the topics that we may see."""
        return list(self._ask(KafkaAdminClient.list_topics))

    def describe(self, topics: Iterable[str]) -> list[dict[str, Any]]:
        """Those that exist. One that we may not see is an error."""
        return self._ask(_describe, list(topics))

    def offsets(self, topics: Iterable[str], which: OffsetSpec, isolation: int) -> Offsets:
        return self._ask(_offsets, list(topics), which, isolation)

    def committed(self, group: str) -> Offsets:
        found = self._ask(KafkaAdminClient.list_group_offsets, group)[group]
        return {(partition.topic, partition.partition): place.offset for partition, place in found.items()}

    def configs(self, topics: Iterable[str]) -> dict[str, TopicConfig]:
        """Of those that exist, and whose settings we may read."""
        return self._ask(_configs, list(topics))

    def set_config(self, topic: str, name: str, value: str) -> str | None:
        """Why Kafka refuses, if it does."""
        change = [ConfigResource("topic", topic, {name: value})]
        answer = self._ask(lambda admin: admin.alter_configs(change, raise_on_unknown=False))["topic"][topic]
        return None if answer == "OK" else str(answer)

    def create(self, topics: Mapping[str, NewTopic], *, dry_run: bool = False) -> dict[str, BrokerResponseError]:
        """The refusals, by topic. That it exists is none."""

        def request(admin: KafkaAdminClient) -> dict[str, BrokerResponseError]:
            return _refusals(_create(admin, topics, dry_run), TopicAlreadyExistsError)

        return self._ask(request) if topics else {}

    def wait_for(self, topics: Iterable[str]) -> None:
        """Until each partition has a leader."""
        self._ask(KafkaAdminClient.wait_for_topics, list(topics))

    def delete(self, topics: list[str]) -> None:
        def request(admin: KafkaAdminClient) -> None:
            _check(admin.delete_topics(topics, raise_errors=False)["topics"], UnknownTopicOrPartitionError)

        if topics:
            self._ask(request)

    def delete_before(self, offsets: Offsets) -> None:
        self._ask(KafkaAdminClient.delete_records, {TopicPartition(*place): at for place, at in offsets.items()})

    def _ask[T](self, request: Callable[..., T], *arguments: Any) -> T:
        deadline = time.monotonic() + FAILOVER_SECONDS
        while True:
            try:
                with clients.explained(self.connection):
                    return request(self._admin, *arguments)
            except UnreachableError:
                if time.monotonic() > deadline:
                    raise
            clients.answering_broker(self.connection)
            # kafka-python would go on sending to the broker that it first took for the controller.
            self._admin._controller_id = None
            time.sleep(RETRY_PAUSE)


def allows(topic: Mapping[str, Any], operation: str) -> bool:
    """Whether a described topic's ACLs allow us an operation, such as `DescribeConfigs`. Some brokers do not say."""
    allowed = [name.replace("_", "") for name in topic["authorized_operations"] or ()]
    return not allowed or operation.upper() in allowed


def _describe(admin: KafkaAdminClient, topics: list[str]) -> list[dict[str, Any]]:
    described = admin.describe_topics(topics) if topics else []
    _check(described, UnknownTopicOrPartitionError)
    if unknown := {topic["name"]: NewTopic(1, -1, {}) for topic in described if topic["error_code"]}:
        # A broker may not have heard of a topic yet. Only the controller can tell, and it answers a request to create.
        for answer in _create(admin, unknown, dry_run=True):
            if answer["error_code"] == TopicAlreadyExistsError.errno:
                raise LeaderNotAvailableError(answer["name"])
    return [topic for topic in described if not topic["error_code"]]


def _configs(admin: KafkaAdminClient, topics: list[str]) -> dict[str, TopicConfig]:
    readable = [topic["name"] for topic in _describe(admin, topics) if allows(topic, "DescribeConfigs")]
    wanted = [ConfigResource("topic", topic) for topic in readable]
    found = admin.describe_configs(wanted, config_filter="all")["topic"] if wanted else {}
    # kafka-python drops the error of a broker that has yet to hear of a topic.
    if unknown := [topic for topic, config in found.items() if not config]:
        raise LeaderNotAvailableError(min(unknown))
    return {
        topic: TopicConfig(
            {name: entry["value"] for name, entry in config.items()},
            {name for name, entry in config.items() if entry["config_source"] == "DYNAMIC_TOPIC_CONFIG"},
        )
        for topic, config in found.items()
    }


def _offsets(admin: KafkaAdminClient, topics: list[str], which: OffsetSpec, isolation: int) -> Offsets:
    wanted = {
        TopicPartition(topic["name"], partition["partition_index"]): which
        for topic in _describe(admin, topics)
        for partition in topic["partitions"]
    }
    found = admin.list_partition_offsets(wanted, isolation)
    return {(partition.topic, partition.partition): place.offset for partition, place in found.items()}


def _create(admin: KafkaAdminClient, topics: Mapping[str, NewTopic], dry_run: bool) -> list[dict[str, Any]]:
    wanted = {
        name: {"num_partitions": topic.partitions, "replication_factor": topic.replicas, "configs": topic.config}
        for name, topic in topics.items()
    }
    return list(admin.create_topics(wanted, validate_only=dry_run, raise_errors=False)["topics"])


def _refusals(answers: list[dict[str, Any]], expected: type[BrokerResponseError]) -> dict[str, BrokerResponseError]:
    """By topic. An error that asking again may cure is raised."""
    errors = {
        answer["name"]: for_code(answer["error_code"])(f"{answer['name']} {answer.get('error_message') or ''}".strip())
        for answer in answers
        if answer["error_code"] not in (0, expected.errno)
    }
    for error in errors.values():
        if error.retriable:
            raise error
    return errors


def _check(answers: list[dict[str, Any]], expected: type[BrokerResponseError]) -> None:
    for error in _refusals(answers, expected).values():
        raise error
