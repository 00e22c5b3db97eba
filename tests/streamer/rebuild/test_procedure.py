"""Rebuilds in this process, with no worker running."""

import json
import random
import shutil
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from kafka import OffsetAndMetadata, TopicPartition

from herdless.admin.tidying import tidy
from herdless.cli.commands import export as export_command
from herdless.cli.options import environment
from herdless.errors import HerdlessError, InputError
from herdless.events.texts import keys_of
from herdless.kafka import clients
from herdless.kafka.topics import Topics, create_topics
from herdless.rebuild import procedure
from herdless.rebuild.procedure import Request, rebuild
from herdless.settings.scale import Scale
from herdless.tables import generations
from herdless.tables.in_force import store_input_settings
from herdless.worker.agents.routing import route
from tests.streamer.worker.checks import stored_bytes
from tests.support.events import columns
from tests.support.redis_nodes import redis_cluster
from tests.support.reference import Reference, messy_events
from tests.support.servers import running_redis, wait_until

FORMAT_1_EXPORT = Path(__file__).parents[2] / "migration/format1/export"


def ratings(first, stop, rating=4):
    return [{"user_id": f"u{n}", "item_id": "lamp", "rating": rating, "timestamp": 1e9} for n in range(first, stop)]


def consume(site, scale=None, **events):
    """Leave the tables as workers would that have read these events too."""
    create_topics(site.connection, 2)
    for kind, batch in events.items():
        site.produce(kind, batch)
    rebuild(site.connection, Request(scale or Scale(), 2))
    with Topics(site.connection) as topics:
        site.tables().control.store_offsets(topics.ends(topics.inputs))


def export(site, name="saved"):
    result = CliRunner().invoke(export_command.command, [str(site.folder / name)], env=environment(site.connection))
    assert result.exit_code == 0, result.output
    return site.folder / name


def histograms(site):
    tables, found = site.tables(), {}
    for page in tables.scan_directory():
        rated = tables.rated(page.keys)
        rows = zip(rated.about.name.tolist(), rated.histogram.tolist(), strict=True)
        found |= {name: row for name, row in rows if any(row)}
    return found


def expire_inputs(site):
    with Topics(site.connection) as topics, closing(clients.admin(site.connection)) as admin:
        admin.delete_records({TopicPartition(*place): end for place, end in topics.ends(topics.inputs).items()})


def delete_inputs(site, *kinds):
    with Topics(site.connection) as topics:
        topics.delete(names := [site.connection.topic(kind) for kind in kinds])
        wait_until(lambda: not set(names) & set(topics.existing()), "the topics to go")


def empty_redis(site):
    client = site.tables().client
    client.delete(*client.keys(f"{site.connection.prefix}:*"))


def assert_refused(site, why, **request):
    before = site.tables().deployment
    keys = set(site.tables().client.keys(f"{site.connection.prefix}:*"))
    with pytest.raises(InputError, match=why):
        rebuild(site.connection, Request(**request))
    assert site.tables().deployment == before
    assert set(site.tables().client.keys(f"{site.connection.prefix}:*")) == keys


def test_new_tables_are_whole_at_the_switch_and_nothing_is_written_to_kafka(site):
    events = messy_events(random.Random(0), 3000)
    consume(site, **events | {"ratings": [*events["ratings"], b"not json"]})
    assert rebuild(site.connection, Request(shards=3)).deployment.shards == 3
    assert histograms(site) == Reference(**events).histograms()
    with Topics(site.connection) as topics:
        assert not any(topics.written(topics.internal() + topics.outputs).values())
        assert site.tables().control.offsets() == site.tables().control.reported() == topics.ends(topics.inputs)


def test_records_that_no_worker_had_read_are_left_for_the_workers_to_refuse(site):
    consume(site, ratings=ratings(0, 5))
    read = site.tables().control.offsets()
    site.produce("ratings", [b"not json", *ratings(5, 8)])
    rebuild(site.connection, Request())
    assert site.tables().control.offsets() == read


def test_an_old_export_does_not_stand_in_for_deleted_topics_and_a_new_one_does(site):
    consume(site, ratings=ratings(0, 100))
    stale = export(site, "stale")
    consume(site, ratings=ratings(100, 1000), erasures=[{"user_id": "u7"}])
    delete_inputs(site, "ratings", "erasures")
    assert_refused(site, "has been deleted")
    assert_refused(site, "900 ratings that the present tables have", export=stale)
    rebuild(site.connection, Request(export=export(site)))
    assert histograms(site) == {"lamp": [0, 0, 0, 999, 0]}

    rebuild(site.connection, Request(shards=1))
    assert histograms(site) == {"lamp": [0, 0, 0, 999, 0]}
    empty_redis(site)
    with pytest.raises(InputError, match="made from an export"):
        rebuild(site.connection, Request(Scale()))


def test_accepting_a_loss_brings_no_erased_user_back_and_can_be_undone(site):
    consume(site, ratings=ratings(0, 10))
    stale = export(site)
    consume(site, ratings=ratings(10, 30), erasures=[{"user_id": "u7"}])
    delete_inputs(site, "ratings", "erasures")
    outcome = rebuild(site.connection, Request(shards=1, export=stale, accept_loss=True))
    assert outcome.lost == ["20 ratings that the present tables have"]
    assert histograms(site) == {"lamp": [0, 0, 0, 9, 0]}

    with Topics(site.connection) as topics:
        tidy(site.tables(), topics)
    assert rebuild(site.connection, Request(revert=True)).deployment.shards == 2
    assert histograms(site) == {"lamp": [0, 0, 0, 29, 0]}


def test_expired_inputs_need_an_export_which_is_not_sent_to_them(site):
    events = messy_events(random.Random(2), 3000)
    consume(site, **events)
    saved = export(site)
    expire_inputs(site)
    site.produce("ratings", later := messy_events(random.Random(3), 300)["ratings"])
    assert_refused(site, "no longer holds offsets")
    empty_redis(site)
    rebuild(site.connection, Request(export=saved))
    assert histograms(site) == Reference(**events | {"ratings": events["ratings"] + later}).histograms()
    assert len(site.records("ratings")) == len(later)


def test_an_export_of_format_1_loads_unless_it_is_cut_short(site):
    folder = shutil.copytree(FORMAT_1_EXPORT, site.folder / "old")
    rebuild(site.connection, Request(export=folder))
    lines = (folder / "ratings.jsonl").read_text().splitlines(keepends=True)
    assert np.sum(list(histograms(site).values())) == sum('"deleted"' not in line for line in lines)
    (folder / "ratings.jsonl").write_text("".join(lines[:-1]))
    assert_refused(site, "cut short", export=folder)


def test_a_rating_that_lay_in_the_future_when_kafka_got_it_stays_refused_however_late_the_rebuild(site):
    create_topics(site.connection, 1)
    received = time.time() - 2 * 86_400
    with closing(clients.producer(site.connection)) as producer:
        for rating, stated in (4, received), (4, received), (1, received + 86_400 + 10):
            value = json.dumps({"user_id": "u", "item_id": "lamp", "rating": rating, "timestamp": stated}).encode()
            producer.send(site.connection.topic("ratings"), value, timestamp_ms=int(received * 1000)).get()
    consume(site)
    assert histograms(site) == {"lamp": [0, 0, 0, 1, 0]}


def test_an_erasure_that_was_on_its_way_at_the_switch_reaches_the_way_back(site):
    consume(site, ratings=ratings(0, 3))
    old, erasure = site.tables(), {"user_id": "u1", "timestamp": 1.5e9}
    site.produce("erasures", [erasure])
    with closing(clients.producer(site.connection)) as producer:
        for (topic, partition), ((_, value, _),) in route(old, [columns("erasures", [erasure])]).items():
            producer.send(topic, value, partition=partition).get()
    rebuild(site.connection, Request())
    assert old.users(keys_of(["u0", "u1"])).names == ["u0", ""]


def test_tables_on_a_redis_cluster_are_rebuilt_and_dropped(site):
    with redis_cluster(site.folder) as nodes, Topics(site.connection) as topics:
        site.connection = replace(site.connection, redis=nodes[0].url)
        consume(site, ratings=ratings(0, 30))
        rebuild(site.connection, Request(shards=3))
        assert tidy(site.tables(), topics)
        rebuild(site.connection, Request(revert=True))
        assert histograms(site) == {"lamp": [0, 0, 0, 30, 0]}


def test_a_rebuild_that_fills_redis_frees_what_it_took(site):
    with running_redis(site.folder) as redis:
        site.connection = replace(site.connection, redis=redis.url)
        consume(site, ratings=ratings(0, 30))
        tables = site.tables()
        keys = set(tables.client.keys())

        def fill(doing):
            if doing.startswith("comparing"):
                tables.client.config_set("maxmemory", 1)

        with pytest.raises(HerdlessError, match="cut short"):
            rebuild(site.connection, Request(), fill)
        assert set(tables.client.keys()) == keys


def test_a_sites_own_topic_is_read_as_the_workers_read_it_and_never_written(site):
    source = {"topic": f"reviews-{site.connection.prefix}", "kind": "ratings", "fields": {"rating": "review.stars"}}
    plain, site.connection = site.connection, replace(site.connection, sources=json.dumps([source]))
    create_topics(site.connection, 1)
    with closing(clients.producer(site.connection)) as producer:
        review = {"user_id": "u", "item_id": "lamp", "review": {"stars": 5}}
        producer.send(source["topic"], json.dumps(review).encode()).get()
    consume(site)
    store_input_settings(site.tables().client, site.connection)
    rebuild(plain, Request(export=export(site)))
    assert histograms(site) == {"lamp": [0, 0, 0, 0, 1]}
    with Topics(site.connection) as topics:
        assert sum(topics.written(topics.inputs).values()) == 1


def test_another_scale_must_fit_the_ratings(site):
    consume(site, Scale(0, 10), ratings=ratings(0, 3) + ratings(3, 5, 9))
    assert_refused(site, "2 ratings that the present tables have", scale=Scale())
    rebuild(site.connection, Request(Scale(1, 10)))
    assert histograms(site) == {"lamp": [0, 0, 0, 3, 0, 0, 0, 0, 2, 0]}


def test_what_won_only_a_tie_or_beside_another_review_is_missed(site):
    first = [*ratings(0, 3), ratings(3, 4)[0] | {"review_id": "r", "revision": 5}]
    consume(site, ratings=first)
    stale = export(site)
    withdrawn, later = ratings(0, 1)[0] | {"deleted": True}, ratings(3, 4, 1)[0] | {"timestamp": 1.1e9}
    consume(site, ratings=[withdrawn, *ratings(1, 2, 5), *ratings(2, 3, 1), later])
    delete_inputs(site, "ratings")
    assert_refused(site, "2 ratings that the present tables have; 1 withdrawals", export=stale)


def test_with_the_brokers_times_a_producer_whose_clock_is_ahead_gains_nothing(site):
    with closing(clients.admin(site.connection)) as admin:
        stamped = {"num_partitions": 1, "configs": {"message.timestamp.type": "LogAppendTime"}}
        admin.create_topics({site.connection.topic("ratings"): stamped}, wait_for_metadata=True)
    ahead = time.time() + 1800
    with closing(clients.producer(site.connection)) as producer:
        for rating in ratings(0, 2):
            value = json.dumps(rating | {"timestamp": ahead}).encode()
            producer.send(site.connection.topic("ratings"), value, timestamp_ms=int(ahead * 1000)).get()
    consume(site, erasures=[{"user_id": "u0"}], ratings=[{"user_id": "u1", "item_id": "lamp", "rating": 1}])
    assert histograms(site) == {"lamp": [1, 0, 0, 0, 0]}


def test_a_catalogue_entry_that_is_gone_is_missed(site):
    consume(site, ratings=ratings(0, 3))
    stale = export(site)
    consume(site, catalog=[{"item_id": "lamp", "available": False}])
    delete_inputs(site, "catalog")
    assert_refused(site, "1 catalogue entries", export=stale)


def test_inputs_are_read_as_the_workers_read_them_and_without_that_knowledge_nothing_is_built(site):
    create_topics(site.connection, 1)
    site.produce("ratings", [{"user_id": "u", "item_id": "lamp", "stars": 5}])
    with pytest.raises(InputError, match="1 records that the --scale, --fields"):
        rebuild(site.connection, Request(Scale(), 1))
    rebuild(workers := replace(site.connection, fields=(("rating", "stars"),)), Request(Scale(), 1))
    store_input_settings(site.tables().client, workers)
    rebuild(site.connection, Request())
    assert histograms(site) == {"lamp": [0, 0, 0, 0, 1]}


def test_with_redis_emptied_a_scale_that_refuses_what_workers_had_accepted_is_noticed(site):
    consume(site, Scale(0, 10), ratings=ratings(0, 30) + ratings(30, 32, 9))
    read = {TopicPartition(*place): OffsetAndMetadata(at) for place, at in site.tables().control.offsets().items()}
    with closing(clients.admin(site.connection)) as admin:
        admin.alter_group_offsets(site.connection.prefix, read)
    empty_redis(site)
    with pytest.raises(InputError, match="2 records that the --scale"):
        rebuild(site.connection, Request(Scale(), 1))
    rebuild(site.connection, Request(Scale(0, 10), 1))
    assert site.tables().control.offsets() == {place: each.offset for place, each in read.items()}


def test_a_compacted_input_is_not_trusted(site):
    with closing(clients.admin(site.connection)) as admin:
        compacted = {"configs": {"cleanup.policy": "compact"}}
        admin.create_topics({site.connection.topic("ratings"): compacted}, wait_for_metadata=True)
    with pytest.raises(InputError, match="is compacted"):
        rebuild(site.connection, Request(Scale()))


def test_one_rebuild_runs_at_a_time_and_one_that_has_lost_its_turn_does_not_switch(site, monkeypatch):
    consume(site, ratings=ratings(0, 3))
    before = site.tables()
    monkeypatch.setattr(procedure, "BUILD_LEASE_SECONDS", -1)

    def meanwhile(doing):
        if doing == "switching":
            with pytest.raises(HerdlessError, match="another rebuild is running"):
                rebuild(site.connection, Request())
            before.client.delete(f"{site.connection.prefix}:generations-lease")

    with pytest.raises(HerdlessError, match="nothing has changed"):
        rebuild(site.connection, Request(), meanwhile)
    assert not before.replaced()


def test_the_way_back_obeys_erasures_and_ends_after_its_time(site, monkeypatch):
    jo = {"user_id": "jo@example.org", "item_id": "lamp", "rating": 1, "timestamp": 1e9, "review_id": "r"}
    consume(site, ratings=[*ratings(0, 3), jo])
    consume(site)
    tables, key = site.tables(), keys_of([jo["user_id"]])
    kept = generations.Generations(tables.client, site.connection.prefix)
    with Topics(site.connection) as topics:
        tidy(tables, topics)
        kept.erase_from_previous(
            tables.deployment, columns("erasures", [{"user_id": jo["user_id"], "timestamp": 1.5e9}])
        )
        previous = type(tables)(tables.client, kept.previous().deployment)
        assert (previous.users(key).names, len(previous.users(key).facts)) == ([""], 0)
        assert [places.user.tolist() for places in previous.reviews.scan()] == [[0]]

        monkeypatch.setattr(type(tables.control), "clock", lambda _: kept.previous().until + 1)
        tidy(tables, topics)
        assert {generation for generation, _ in kept.all_keys()} == {tables.deployment.generation}
        wait_until(lambda: len(topics.internal()) == 2, "the old topics to go")
    assert stored_bytes(site).count(b"jo@example.org") == 1
    assert_refused(site, "no previous tables", revert=True)
