"""A worker never skips events that Kafka has lost. It stops and says what to do."""

import signal

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import AdminClient

from herdless.kafka.topics import Topics, create_topics
from tests.support.servers import wait_until

pytestmark = pytest.mark.service


def ratings(first, count):
    return [{"user_id": f"u{n}", "item_id": "lamp", "rating": 4} for n in range(first, first + count)]


def working_on_ten_ratings(site):
    worker = site.start_worker("--shards", 1)
    site.produce("ratings", ratings(0, 10))
    wait_until(lambda: site.latest("scores").get("lamp", {}).get("count") == 10, "the first score")
    return worker


def assert_stops(worker, cause):
    assert worker.process.wait(120) == 1
    assert cause in worker.output
    assert "herdless rebuild" in worker.output
    assert "Traceback" not in worker.output


def test_expired_offsets_stop_the_worker(site):
    working_on_ten_ratings(site).end(signal.SIGTERM)
    topic, admin = site.connection.topic("ratings"), AdminClient({"bootstrap.servers": site.connection.kafka})
    site.produce("ratings", ratings(10, 5))
    for deletion in admin.delete_records([TopicPartition(topic, 0, OFFSET_END)]).values():
        deletion.result()
    site.produce("ratings", ratings(15, 5))

    assert_stops(site.start_worker(wait=False), f"no longer holds offset 10 of {topic}")
    assert site.latest("scores")["lamp"]["count"] == 10


def test_a_recreated_topic_stops_the_worker_and_the_next(site):
    worker, topic = working_on_ten_ratings(site), site.connection.topic("ratings")
    with Topics(site.connection) as topics:
        topics.delete([topic])
        wait_until(lambda: topic not in topics.existing(), "the topic to go")
    create_topics(site.connection, 1)
    # More than before, so that the old offset is a valid one in the new topic.
    site.produce("ratings", ratings(10, 30))

    assert_stops(worker, topic)
    assert_stops(site.start_worker(wait=False), f"{topic} has been deleted")
