"""The chores, in this process."""

import asyncio
from contextlib import closing
from dataclasses import replace

import pytest
from confluent_kafka import murmur2

from herdless.admin.pinning import change_pin, restore_pins
from herdless.engine.scoring.model_set import Category, ModelSet
from herdless.kafka import clients
from herdless.kafka.producer import BatchProducer
from herdless.kafka.reading import read_between
from herdless.kafka.topics import Topics, create_topics
from herdless.rebuild.procedure import Request, rebuild
from herdless.settings.scale import Scale
from herdless.tables.fits import Fit, Fits
from herdless.tables.placement import Phase, Placement
from herdless.worker.upkeep import placing
from herdless.worker.upkeep.placing import Placer, first_placement
from herdless.worker.upkeep.rolling import roll_when_due
from tests.support.servers import wait_until


def with_producer(connection, job):
    async def run():
        producer = BatchProducer(connection, f"{connection.prefix}.upkeep")
        try:
            return await job(producer)
        finally:
            await producer.close()

    return asyncio.run(run())


def put(site, output, *records):
    with closing(clients.producer(site.connection)) as producer:
        for key, partition, value in records:
            producer.send(site.connection.topic(output), value, key.encode(), partition=partition).get()


def home(key):
    return murmur2(key.encode(), 2)


def shown(site, output):
    last = {(record.key.decode(), record.partition): record.value for record in site.records(output)}
    return {place for place, value in last.items() if value}


def audited(site, *records):
    """The placement that follows, for tables that know ann and the erased bob and find these lists."""
    create_topics(site.connection, 2)
    site.produce("ratings", [{"user_id": user, "item_id": "lamp", "rating": 4} for user in ("ann", "bob")])
    site.produce("erasures", [{"user_id": "bob"}])
    put(site, "recommendations", *((key, partition, b"{}") for key, partition in records))
    rebuild(site.connection, Request(Scale(), 1))
    tables = site.tables()
    with Topics(site.connection) as topics:
        first_placement(tables, topics)
        placement = Placement.load(tables.control)
        assert placement.phase is Phase.ADOPTING
        return with_producer(site.connection, lambda producer: Placer(tables, topics, producer)._audit(placement))


def test_lists_of_users_that_the_tables_no_longer_have_are_withdrawn_and_nothing_else_is_sent(site):
    placement = audited(site, *((key, home(key)) for key in ("ann", "bob", "lost")))
    assert placement.phase is Phase.SETTLED
    assert shown(site, "recommendations") == {("ann", home("ann"))}


def test_an_erased_users_list_from_an_aborted_transaction_is_withdrawn_too(site):
    create_topics(site.connection, 2)
    key = next(name for name in "abcdef" if home(name) == 0)
    site.hold_back("recommendations", key, b"{}").abort_transaction(60)
    site.produce("erasures", [{"user_id": key}])
    audited(site)
    with Topics(site.connection) as topics:
        names = [site.connection.topic("recommendations")]
        batches = read_between(site.connection, topics.starts(names), topics.written(names), "read_uncommitted")
    assert [(record.key.decode(), record.value) for batch in batches for record in batch] == [(key, b"{}"), (key, None)]


def test_a_list_that_an_earlier_release_placed_elsewhere_gets_no_tombstone_that_could_be_read_last(site):
    placement = audited(site, ("ann", 1 - home("ann")))
    assert (placement.phase, placement.resend) == (Phase.RESENDING, {"recommendations"})
    assert [record.value for record in site.records("recommendations")] == [b"{}"]
    with Topics(site.connection) as topics:
        assert topics.cut({(topic, partition): offset for topic, partition, offset in placement.cut}) is None
        topic = site.connection.topic("recommendations")
        wait_until(lambda: topics.cluster.configs([topic])[topic].values["cleanup.policy"] == "compact", "the policy")
    assert site.records("recommendations") == []


def test_only_a_lasting_refusal_to_delete_leads_to_tombstones(site, monkeypatch):
    placement, tables = audited(site, stray := ("ann", 1 - home("ann"))), site.tables()
    monkeypatch.setattr(Placer, "_followed", lambda *_: True)
    monkeypatch.setattr(Topics, "cut", lambda *_: "not allowed")
    with Topics(site.connection) as topics:

        def after(before):
            return with_producer(site.connection, lambda producer: Placer(tables, topics, producer).next(before))

        waiting = after(placement)
        assert (waiting.phase, waiting.cut, shown(site, "recommendations")) == (Phase.RESENDING, placement.cut, {stray})
        monkeypatch.setattr(placing, "REFUSED_SECONDS", 0)
        again = after(after(waiting))
    assert (again.phase, again.resend, again.cut) == (Phase.RESENDING, {"recommendations"}, [])
    assert shown(site, "recommendations") == set()


def test_on_a_topic_of_the_sites_own_nothing_is_deleted_and_others_records_stay(site):
    site.connection = replace(site.connection, topics=(("recommendations", f"lists-{site.connection.prefix}"),))
    placement = audited(site, *((key, 1 - home(key)) for key in ("ann", "bob", "foreign")))
    assert (placement.resend, placement.cut) == ({"recommendations"}, [])
    assert shown(site, "recommendations") == {("foreign", 1 - home("foreign"))}


@pytest.mark.service
def test_an_erased_users_list_leaves_a_partition_that_gets_no_further_record(site, context):
    topic = site.connection.topic("recommendations")
    for setting in "segment.ms", "max.compaction.lag.ms":
        assert context.topics.cluster.set_config(topic, setting, "1000") is None
    put(site, "recommendations", ("jo", 0, b"{}"), ("ann", 0, b"{}"), ("jo", 0, None))

    def compacted():
        with_producer(site.connection, lambda producer: roll_when_due(context.tables, context.topics, producer))
        return len(records := site.records("recommendations")) < 3 and records

    records = wait_until(compacted, "Kafka's cleaner", pause=2)
    assert [(record.key, record.value) for record in records] == [(b"ann", b"{}"), (b"jo", None)]


@pytest.mark.parametrize("emptied", [False, True])
def test_pins_outlive_a_redis_that_goes_back(context, emptied):
    tables, topics, scoring = context.tables, context.topics, context.settings.scoring
    default = ModelSet.default(scoring).pooled

    def go_back(version):
        fitted = Category(type(default)(default.model, version))
        (fits := Fits(tables.client, tables.deployment)).claim()
        fits.commit(Fit(version), ModelSet(default, {"books": fitted, "toys": fitted}))

    go_back(7)
    for name, pin in ("books", True), ("toys", True), ("toys", False):
        change_pin(tables, topics, name, lambda models, name=name, pin=pin: models.pinned(name, pin))
    go_back(5)
    if emptied:
        tables.client.delete(*tables.client.keys(f"{tables.deployment.namespace}:{{models}}:*"))
    restore_pins(tables, topics, scoring)
    pinned = {name: held.current.version for name, held in tables.fits.scores().categories.items() if held.pinned}
    assert pinned == {"books": 7}
