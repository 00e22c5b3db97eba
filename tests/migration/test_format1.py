"""What release 0.1.0 stored opens whole. `make_sample.py` says how the sample was made."""

from pathlib import Path

import pytest
from confluent_kafka import murmur2

from herdless.errors import HerdlessError, InputError
from herdless.kafka.topics import Topics
from herdless.migration import format1
from herdless.settings.http import HttpSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import WorkerSettings
from herdless.settings.worker import Settings
from herdless.tables.connection import connect
from herdless.tables.control import Probation
from herdless.worker.building.builder import Builder
from herdless.worker.upgrade import upgrade
from tests.migration.samples import Sample
from tests.support.reference import Reference
from tests.support.site import LiveSite

SAMPLE = Sample(Path(__file__).with_name("format1"))


@pytest.fixture
def site(tmp_path, kafka, redis_server):
    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url) as live:
        SAMPLE.restore(live)
        yield live


def migrate(site, scale=None):
    scoring = ScoringSettings(scale or Scale())
    settings = Settings(site.connection, WorkerSettings(), scoring, RecommendingSettings(), HttpSettings())
    with Topics(site.connection) as topics:
        upgrade(connect(site.connection), settings, topics)


def old_keys(site):
    client = connect(site.connection)
    keys = [*client.keys(f"{site.connection.prefix}:{SAMPLE.generation}:*"), f"{site.connection.prefix}:deployment"]
    return {key: client.dump(key) for key in keys}


def test_a_worker_migrates_all_of_it_though_the_inputs_have_expired_and_records_are_in_flight(site):
    stored = format1.Tables.find(connect(site.connection), site.connection.prefix)
    with Topics(site.connection) as topics:
        assert topics.starts(topics.inputs) == topics.ends(topics.inputs)
        offsets = stored.internal_offsets()
        assert all(offsets[place] < end for place, end in topics.ends({topic for topic, _ in offsets}).items())

    site.start_worker()
    # Sent again, what was erased, withdrawn or counted stays so.
    for kind in "ratings", "choices":
        site.produce(kind, SAMPLE.events[kind][::3])
    status = site.settle()

    reference = Reference(**SAMPLE.events)
    SAMPLE.assert_held_by(site.tables())
    assert {item: score["histogram"] for item, score in site.latest("scores").items()} == reference.histograms()
    assert site.latest("recommendations").keys() == reference.seen().keys()
    assert {model["category"] for model in status["models"] if model["pinned"]} == {"books"}
    assert site.latest("scores")["i8"]["title"] == "Título 1"
    for output in "scores", "recommendations":
        with Topics(site.connection) as topics:
            _, partitions = topics.layout([output])[output]
        assert all(record.partition == murmur2(record.key, partitions) for record in site.records(output))


def test_a_migration_that_is_cut_short_changes_nothing_and_is_begun_again(site, monkeypatch):
    before, load, loaded = old_keys(site), Builder.load, []

    async def dying(builder, batch):
        await load(builder, batch)
        loaded.append(await builder._apply(everything=True))
        if len(loaded) == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Builder, "load", dying)
        migrate(site)
    assert old_keys(site) == before
    with pytest.raises(HerdlessError, match="start a worker"):
        site.tables()

    migrate(site)
    tables = site.tables()
    generations = {key.split(b":")[1].decode() for key in tables.client.keys(f"{site.connection.prefix}:*:{{*")}
    assert generations == {SAMPLE.generation, tables.deployment.generation}
    # Whatever an old worker still writes, it writes to its own generation.
    tables.client.delete(*tables.client.keys(f"{site.connection.prefix}:{SAMPLE.generation}:*"))
    SAMPLE.assert_held_by(tables)
    assert list(site.latest(f"{site.connection.prefix}.pins")) == ["books"]


def test_a_worker_that_could_not_serve_the_tables_leaves_them_to_the_old_ones(site):
    before = old_keys(site)
    with pytest.raises(InputError, match="--scale 1:5"):
        migrate(site, Scale(0, 10))
    assert old_keys(site) == before


def unconfirm(site, probation):
    connect(site.connection).hset(
        f"{site.connection.prefix}:{SAMPLE.generation}:{{control}}:inputs", "probation", probation
    )


@pytest.mark.parametrize(("stored", "kept"), [("{}", Probation.UNRATED), ('{"failed": true}', Probation.FAILED)])
def test_a_scale_that_ratings_had_not_confirmed_is_still_on_trial(site, stored, kept):
    unconfirm(site, stored)
    before = old_keys(site)
    with pytest.raises(InputError, match="--scale 1:5"):
        migrate(site, Scale(0, 10))  # The inputs have expired, so they cannot be read again.
    assert old_keys(site) == before
    migrate(site)
    assert (site.tables().control.probation(), site.tables().deployment.rebuilt) == (kept, False)


def test_records_in_flight_that_have_expired_stop_the_migration(site):
    with Topics(site.connection) as topics:
        assert not topics.cut(topics.ends(topics.internal()))
    with pytest.raises(HerdlessError, match="no longer holds"):
        migrate(site)


def test_its_export_is_restored_whole(tmp_path, kafka, redis_server):
    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url) as site:
        site.run("rebuild", "--from", SAMPLE.folder / "export", "--shards", 2)
        SAMPLE.assert_held_by(site.tables())
