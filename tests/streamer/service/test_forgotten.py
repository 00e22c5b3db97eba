"""A Redis that goes back forgets what was published since, and so cannot say that a record is up to date."""

import signal
from contextlib import closing

from herdless.streamer.service import clients

TOPICS = "scores", "recommendations"
RATINGS = [
    {"user_id": f"u{user}", "item_id": f"i{item}", "rating": 1 + user * item % 5, "timestamp": 1_600_000_000 + user}
    for user in range(30)
    for item in range(user % 3, 12, 3)
]


def contents(site):
    unversioned = {"version": None, "model_version": None}
    return [{key: record | unversioned for key, record in site.latest(topic).items()} for topic in TOPICS]


def refit(site):
    site.run("refit")
    site.settle()


def test_records_that_the_tables_do_not_know_of_are_replaced_once_after_a_new_claim(site):
    worker = site.start_worker("--shards", 2)
    site.produce("ratings", RATINGS)
    site.settle()
    right = contents(site)
    assert [len(records) for records in right] == [12, 30]
    worker.end(signal.SIGTERM)
    with closing(clients.producer(site.connection)) as producer:
        for topic in TOPICS:
            for record in site.records(topic):
                producer.send(record.topic, b'{"forgotten":true}', record.key, partition=record.partition)
        producer.flush()

    site.start_worker("--shards", 2)
    refit(site)
    assert contents(site) == right
    sent = [len(site.records(topic)) for topic in TOPICS]
    refit(site)
    assert [len(site.records(topic)) for topic in TOPICS] == sent
