"""A rebuild beside a worker that serves."""

import json
import random
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from herdless.kafka.topics import Topics
from herdless.rebuild.procedure import Request, rebuild
from tests.streamer.worker.checks import assert_outputs_match, assert_versions_never_fall, stored_bytes
from tests.support.reference import Reference, messy_events

pytestmark = pytest.mark.service


def get(worker, path):
    with urllib.request.urlopen(worker.url + path, timeout=60) as response:
        return json.load(response)


def test_the_api_and_the_outputs_go_on_through_a_rebuild_under_traffic(site):
    events = messy_events(random.Random(0), 3000)
    theirs = [{"user_id": "jo@example.org", "item_id": "lamp", "rating": 1, "timestamp": 1e9}]
    worker = site.start_worker("--shards", 2)
    for kind, batch in events.items():
        site.produce(kind, batch)
    site.produce("ratings", [*theirs, b"not json"])
    site.settle()
    site.produce("erasures", [{"user_id": "jo@example.org"}])
    site.settle()
    item, live = next(iter(site.latest("scores"))), []
    count, top = get(worker, f"/v1/items/{item}/score")["count"], len(get(worker, "/v1/top")["items"])

    def arrive(_):
        live.append({"user_id": f"live{len(live)}", "item_id": "lamp", "rating": 5, "category": "books"})
        site.produce("ratings", live[-1:])

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(lambda: (rebuild(site.connection, Request(shards=3), arrive), site.settle()))
        while not done.done():
            assert get(worker, f"/v1/items/{item}/score")["count"] == count
            assert len((found := get(worker, "/v1/top"))["items"]) >= top or not found["complete"]
            wait([done], 0.05)
    status = done.result()[1]
    assert (status["shards"], status["dead_letters"], len(site.records("dead-letters"))) == (3, 1, 1)
    events["ratings"] += [rating | {"timestamp": 1e9} for rating in live]
    assert_outputs_match(site, Reference(**events))
    assert_versions_never_fall(site, "scores")
    assert b"jo@example.org" not in stored_bytes(site)
    with Topics(site.connection) as topics:
        new = [topic for topic in topics.internal() if site.tables().deployment.generation in topic]
    assert not any(b"jo@example.org" in record.value for topic in new for record in site.records(topic))
    assert [record.key for record in site.records("recommendations") if not record.value].count(b"jo@example.org") == 1
