"""Topics on a Kafka that creates them for any client, or that limits their settings."""

from dataclasses import replace

import pytest
from confluent_kafka import Producer
from kafka import KafkaAdminClient

from herdless.errors import HerdlessError
from herdless.kafka.cluster import NewTopic
from herdless.kafka.topics import Topics, create_topics
from tests.support.servers import wait_until

pytestmark = pytest.mark.service


def settings_of(topics, name):
    topic = topics.connection.topic(name)
    return topics.cluster.configs([topic])[topic].values


def auto_create(broker, *names):
    client = Producer({"bootstrap.servers": broker.operator})
    for name in names:
        wait_until(lambda name=name: client.list_topics(name, 60).topics[name].partitions, "the new topic")


def test_topics_that_a_client_caused_are_mended_and_an_operators_choice_stays(site, broker):
    topic = site.connection.topic
    auto_create(broker, topic("scores"), topic("ratings"))
    with Topics(site.connection) as topics:
        chosen = {"choices": {"retention.ms": "86400000"}, "alerts": {"cleanup.policy": "compact,delete"}}
        assert not topics.cluster.create({topic(name): NewTopic(1, 1, config) for name, config in chosen.items()})
        assert settings_of(topics, "scores")["cleanup.policy"] == "delete"
        topics.create_public(1)
        expected = [
            ("scores", "cleanup.policy", "compact"),
            ("scores", "max.compaction.lag.ms", settings_of(topics, "models")["max.compaction.lag.ms"]),
            ("alerts", "cleanup.policy", "compact"),
            ("ratings", "retention.ms", "-1"),
            ("choices", "retention.ms", "86400000"),
        ]
        wait_until(lambda: all(settings_of(topics, name)[key] == value for name, key, value in expected), "the changes")


def test_an_uncompacted_output_that_we_cannot_change_is_refused_with_the_remedy(site, broker):
    prefix = site.connection.prefix
    theirs = replace(site.connection, topics=(("scores", f"{prefix}-quality"), ("ratings", f"{prefix}-reviews")))
    auto_create(broker, f"{prefix}-quality", f"{prefix}-reviews", f"{prefix}.scores")
    with pytest.raises(HerdlessError, match=f"outside --prefix.* --topic {prefix}-quality .*cleanup.policy=compact"):
        create_topics(theirs, 1)
    with Topics(theirs) as topics:
        assert settings_of(topics, "scores")["cleanup.policy"] == "delete"
        assert settings_of(topics, "ratings")["retention.ms"] == "604800000"
    broker.revoke(prefix, {"TOPIC": ["ALTER_CONFIGS"]})
    with pytest.raises(HerdlessError, match=rf"Authorization.* --topic {prefix}\.scores"):
        create_topics(site.connection, 1)


def test_a_worker_starts_and_keeps_its_dead_letters_under_a_managed_kafkas_limits(site):
    site.connection = replace(site.connection, prefix=f"{site.connection.prefix}-capped")
    site.start_worker("--shards", 1)
    with Topics(site.connection) as topics:
        assert settings_of(topics, "dead-letters")["max.message.bytes"] == str(8 << 20)
        assert settings_of(topics, "scores")["cleanup.policy"] == "compact"
    roomy = {"compression_type": "zstd", "max_request_size": 20 << 20}
    site.produce("ratings", [b" " * (9 << 20), {"user_id": "ann", "item_id": "lamp", "rating": 4}], **roomy)
    site.settle()
    assert site.latest("scores")["lamp"]["count"] == 1
    assert [dict(letter.headers)["truncated"] for letter in site.records("dead-letters")] == [b"%d" % (9 << 20)]


def test_more_replicas_than_brokers_are_refused(site):
    with pytest.raises(HerdlessError, match=r"cannot keep 2 replicas.*--replication-factor"):
        create_topics(replace(site.connection, replication_factor=2), 1)


def test_a_broker_that_has_not_heard_of_a_topic_does_not_make_it_count_as_deleted(site, monkeypatch):
    describe = KafkaAdminClient.describe_topics
    with Topics(site.connection) as topics:
        topics.create_public(1)
        ids, behind = topics.ids(topics.inputs), [[{"name": name, "error_code": 3} for name in topics.inputs]]
        monkeypatch.setattr(KafkaAdminClient, "describe_topics", lambda *a: behind.pop() if behind else describe(*a))
        assert topics.ids(topics.inputs) == ids
        assert not behind
        assert topics.ids([f"{site.connection.prefix}.none"]) == {}
