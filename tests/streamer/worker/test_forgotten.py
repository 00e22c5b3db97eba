"""A Redis that goes back forgets what was published since, and so cannot say that a record is up to date."""

import json
import signal
from contextlib import closing

import pytest

from herdless.kafka import clients
from herdless.kafka.topics import Topics
from tests.support.servers import wait_until

pytestmark = pytest.mark.service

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


def bombed(item):
    """A rating a day of four or five stars, and then twenty of one star within minutes."""
    usual = [(f"u{n}", 4 + n % 2, n * 86_400) for n in range(80)]
    burst = [(f"b{n}", 1, 80 * 86_400 + 60 * n) for n in range(20)]
    return [
        {"user_id": user, "item_id": item, "rating": rating, "timestamp": 1_600_000_000 + second}
        for user, rating, second in usual + burst
    ]


def bursts(alerts):
    return {key: (alert["end"], alert["histogram"]) for key, alert in alerts.items()}


def test_alerts_that_the_tables_do_not_know_of_are_mended_and_no_others_are_sent(site):
    worker = site.start_worker("--shards", 2)
    site.produce("ratings", RATINGS + bombed("same") + bombed("changed") + bombed("a@withdrawn") + bombed("aborted"))
    site.settle()
    published = site.latest("alerts")
    withdrawn, aborted, changed, same = sorted(published)
    sent = len(site.records("alerts"))
    worker.end(signal.SIGTERM)

    raised = {f"{item}@2001-01-01T00:00:00Z": published[same] | {"item_id": item} for item in ("same", "i0", "i1")}
    forgotten = raised | {withdrawn: None, changed: published[changed] | {"histogram": [9, 0, 0, 0, 0]}}
    foreign = {"not ours@2001-01-01T00:00:00Z": published[same] | {"item_id": "not ours"}, "same@note": {"text": "hi"}}
    # Once it is aborted, this tombstone is the last word only for subscribers that read uncommitted records.
    in_the_way = site.hold_back("alerts", aborted)
    with closing(clients.producer(site.connection)) as producer:
        for key, alert in (forgotten | foreign).items():
            producer.send(site.connection.topic("alerts"), alert and json.dumps(alert).encode(), key.encode())
        producer.flush()

    site.start_worker("--shards", 2)
    site.run("refit")
    site.produce("ratings", [RATINGS[0] | {"item_id": "meanwhile"}])
    wait_until(lambda: "meanwhile" in site.latest("scores"), "a score while the alerts cannot be read")
    in_the_way.abort_transaction(60)
    site.settle()
    records = [record.key.decode() for record in site.records("alerts")]
    assert sorted(records[sent + len(forgotten) + len(foreign) :]) == sorted([*forgotten, aborted])
    now = site.latest("alerts")
    assert {key: now.pop(key) for key in foreign} == foreign
    assert bursts(now) == bursts(published)
    assert {alert.key for alert in site.tables().alerts()} == published.keys()


def test_a_rebuild_withdraws_an_alert_whose_burst_was_withdrawn_meanwhile(site):
    worker, ratings = site.start_worker("--shards", 1), bombed("kettle")
    site.produce("ratings", ratings + bombed("lamp"))
    site.settle()
    assert len(site.latest("alerts")) == 2
    worker.end(signal.SIGTERM)
    site.produce("ratings", [rating | {"deleted": True} for rating in ratings[-20:]])
    site.run("rebuild", "--shards", 2)
    site.start_worker()
    site.settle()
    assert [alert["item_id"] for alert in site.latest("alerts").values()] == ["lamp"]


def test_an_alerts_topic_that_is_made_again_is_filled_again(site):
    worker = site.start_worker("--shards", 1)
    site.produce("ratings", bombed("kettle"))
    site.settle()
    published = site.latest("alerts")
    worker.end(signal.SIGTERM)
    with Topics(site.connection) as topics:
        topics.delete([topic := site.connection.topic("alerts")])
        wait_until(lambda: topic not in topics.existing(), "the topic to go")
    site.start_worker()
    refit(site)
    assert len(published) == 1
    assert bursts(site.latest("alerts")) == bursts(published)
