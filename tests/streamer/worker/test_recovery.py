"""Workers and tables that are lost or made again."""

import random
import signal
from contextlib import closing

import pytest
from kafka import TopicPartition

from herdless.kafka import clients
from herdless.kafka.topics import Topics
from tests.streamer.worker.checks import assert_outputs_match, assert_versions_never_fall
from tests.support.reference import Reference, messy_events
from tests.support.site import LiveSite

pytestmark = pytest.mark.service


def filled(site, seed):
    events = messy_events(random.Random(seed), 3000)
    worker = site.start_worker("--shards", 2)
    for kind, batch in events.items():
        site.produce(kind, batch)
    site.settle()
    return events, worker


def exported(site, name):
    site.run("export", name)
    return {path.name: sorted(path.read_text().splitlines()) for path in (site.folder / name).glob("*.jsonl")}


def test_lost_tables_stop_the_worker_and_a_rebuild_restores_them_with_other_shards(site):
    events, worker = filled(site, 0)
    before, client = exported(site, "before"), site.tables().client
    client.delete(*client.keys(f"{site.connection.prefix}:*"))
    assert worker.process.wait(120) == 1
    assert "herdless rebuild" in worker.output
    refused = site.start_worker(wait=False)
    assert refused.process.wait(120) == 1
    assert "herdless rebuild" in refused.output

    assert "--scale" in site.run("rebuild", status=2).stderr
    site.run("rebuild", "--scale", "1:5", "--shards", 3)
    published = len(site.records("scores"))
    site.start_worker()
    assert site.settle()["shards"] == 3
    assert_outputs_match(site, Reference(**events))
    assert_versions_never_fall(site, "scores")
    assert exported(site, "after") == before
    assert len(site.records("scores")) <= published + 3 * len(site.latest("scores"))


def test_an_export_sent_to_another_deployment_gives_the_same_facts(site, tmp_path, kafka, redis_server):
    events, _ = filled(site, 1)
    original = exported(site, "original")
    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url) as other:
        other.start_worker("--shards", 1)
        for kind in events:
            other.run("send", f"original/{kind}.jsonl", "--kind", kind)
        other.settle()
        assert exported(other, "copy") == original
        # Withdrawals, erasures and event ids came along, so the old events change nothing.
        for kind in "ratings", "choices":
            other.produce(kind, events[kind])
        other.settle()
        assert exported(other, "again") == original
        assert_outputs_match(other, Reference(**events))


def test_another_scale_never_undoes_a_rebuild_or_drops_what_kafka_has_lost(site):
    worker = site.start_worker("--shards", 1)
    site.produce("choices", [{"user_id": "u", "item_id": "i"}])
    site.settle()
    worker.end(signal.SIGTERM)
    with Topics(site.connection) as topics, closing(clients.admin(site.connection)) as admin:
        admin.delete_records({TopicPartition(*place): end for place, end in topics.ends(topics.inputs).items()})
    assert site.start_worker("--scale", "0:10", wait=False).process.wait(120) == 2

    site.run("rebuild", "--scale", "0:10", "--accept-loss")
    assert site.start_worker(wait=False).process.wait(120) == 2
    assert str(site.tables().scale) == "0:10"
