"""What the ingest agent accepts depends on the records alone."""

import asyncio
import json
from contextlib import closing

import pytest
from aiokafka import TopicPartition

from herdless.errors import InputError
from herdless.kafka import clients
from herdless.worker.agents.ingest import Ingest
from herdless.worker.consumer.rounds import Fetch, Round


def ratings(count, rating):
    return [{"user_id": f"u{rating}-{n}", "item_id": "lamp", "rating": rating} for n in range(count)]


def produce_in_turn(site, *batches):
    """Each batch of ratings to a partition of its own, and later than the one before."""
    with closing(clients.producer(site.connection)) as producer:
        for partition, events in enumerate(batches):
            for event in events:
                value = json.dumps(event).encode()
                producer.send(site.connection.topic("ratings"), value, None, None, partition, 10**12 + partition)
        producer.flush()


def ingest(site, context, kind, partitions):
    """One round for each partition, in this order."""
    agent, records = Ingest(context), site.records(kind)
    places = [TopicPartition(site.connection.topic(kind), partition) for partition in partitions]

    async def play():
        try:
            await agent.process(Round(places, {}))
            for place in places:
                own = [record for record in records if record.partition == place.partition]
                await agent.process(Round(places, {place: Fetch(0, len(own), len(own), own, 1)}))
        finally:
            agent.reset()
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    asyncio.run(play())


def test_mistakes_that_follow_the_first_ratings_stop_nothing_even_if_they_are_read_first(site, context):
    produce_in_turn(site, ratings(1000, 4), ratings(60, 9))
    ingest(site, context, "ratings", [1, 0])
    assert (context.accepted["ratings"], context.refused["ratings"]) == (1000, 60)


def test_first_ratings_that_are_off_the_scale_stop_the_worker_even_if_they_are_read_last(site, context):
    produce_in_turn(site, ratings(60, 9), ratings(1000, 4))
    with pytest.raises(InputError, match="60 of the first ratings"):
        ingest(site, context, "ratings", [1, 0])


def test_dead_letters_that_an_earlier_generation_sent_are_not_sent_again(site, context):
    produce_in_turn(site, ratings(5, 9))
    context.tables.control.store_reported({(site.connection.topic("ratings"), 0): 3})
    ingest(site, context, "ratings", [0])
    assert [dict(letter.headers)["offset"] for letter in site.records("dead-letters")] == [b"3", b"4"]


def test_junk_categories_cost_no_event_and_fill_no_table(site, context):
    junk = [{"user_id": "u", "item_id": f"i{n}", "category": [f"{n}-{m}" for m in range(32)]} for n in range(320)]
    site.produce("choices", junk)
    site.produce("catalog", [{"item_id": "lamp", "category": "new", "available": False}])
    ingest(site, context, "choices", range(4))
    ingest(site, context, "catalog", [0])
    assert (context.accepted["choices"], context.accepted["catalog"], context.refused.total()) == (320, 1, 0)
    control = context.tables.control
    assert control.categories() is None
    assert control.client.scard(control.key("categories")) == 10_001
