"""Single rounds of the user and item agents, on real servers."""

import asyncio
import tracemalloc
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from herdless.engine.facts.deltas import Deltas
from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.rules import UserEvents, stamp_of
from herdless.events.texts import keys_of
from herdless.kafka.producer import BatchProducer, shuffle
from herdless.tables.control import REBUILDING
from herdless.tables.fits import Fit
from herdless.tables.shard import Shards
from herdless.worker.agents.items import ItemAgent
from herdless.worker.agents.users import UserAgent
from herdless.worker.consumer.rounds import Fetch, Round
from herdless.worker.publishing import item_refresh
from herdless.worker.publishing.budget import Budget
from herdless.worker.publishing.recommendations import UserPublisher
from tests.support.events import columns
from tests.support.stored import stored_statistics

USERS = [f"u{number}" for number in range(40)]


@pytest.fixture(autouse=True)
def no_pacing(monkeypatch):
    monkeypatch.setattr(Budget, "allows", lambda *_: True)


@contextmanager
def rounds(agent):
    """Yields a function that gives the agent one round. Each argument is a batch and the keys that place its rows."""
    count = agent.context.tables.deployment.shards

    async def play(*batches):
        outgoing, fetches = {}, {}
        for batch, keys in batches:
            shuffle(outgoing, agent.topic, count, batch, keys)
        for place, packed in outgoing.items():
            start = agent.positions()[place]
            records = [SimpleNamespace(offset=at, value=value) for at, (_, value, _) in enumerate(packed, start)]
            fetches[TopicPartition(*place)] = Fetch(start, start + len(records), start + len(records), records, 1)
        partitions = [TopicPartition(agent.topic, index) for index in range(count)]
        await agent.process(Round(partitions, fetches))
        if fetches and agent.publishes_later:
            await agent.process(Round(partitions, {}))

    async def close():
        agent.reset()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    with asyncio.Runner() as runner:
        try:
            runner.run(play())
            yield lambda *batches: runner.run(play(*batches))
        finally:
            runner.run(close())


def rated_by(users):
    events = UserEvents.of(columns("ratings", [{"user_id": user, "item_id": "lamp", "rating": 4} for user in users]))
    return events, events.user.keys


def listed(*items, **fields):
    about = Descriptions.of(columns("catalog", [{"item_id": item, **fields} for item in items]))
    return about, about.keys


def rated(item, first, stop):
    """By the users of these numbers."""
    number = np.arange(first, stop)
    keys, none = keys_of([item] * len(number)), np.zeros_like(number)
    return Deltas(keys, number.astype(np.uint64), stamp_of(number, none), none > 0, none, number), keys


def refuse_publishing(monkeypatch):
    send = BatchProducer.send

    async def refusing(producer, outgoing):
        if producer._transactional_id:
            raise TimeoutError
        await send(producer, outgoing)

    monkeypatch.setattr(BatchProducer, "send", refusing)


def test_lists_do_not_count_as_published_until_kafka_has_them(context, monkeypatch):
    with rounds(UserAgent(context)) as play:
        refuse_publishing(monkeypatch)
        with pytest.raises(ExceptionGroup):
            play(rated_by(USERS))
    assert [(state.offset, state.published) for state in context.tables.states().users] == [(1, 0)] * 4


def test_an_items_news_is_not_announced_before_its_score_and_directory_entry(context, monkeypatch):
    with rounds(ItemAgent(context)) as play:
        play(listed("lamp"), rated("lamp", 0, 3))
        before = context.tables.states().items
        refuse_publishing(monkeypatch)
        with pytest.raises(ExceptionGroup):
            play(listed("lamp", available=False))
    for old, new in zip(before, context.tables.states().items, strict=True):
        assert (new.published, new.relistings, new.changes) == (old.published, old.relistings, old.changes)


def test_an_item_whose_merges_fill_every_step_does_not_starve_another(context, monkeypatch):
    monkeypatch.setattr(item_refresh, "STEP_RATINGS", 1)
    busy, quiet = sorted(["lamp", "desk"], key=lambda item: keys_of([item])[0])
    with rounds(ItemAgent(context)) as play:
        play(listed(busy, quiet), rated(quiet, 0, 1), rated(busy, 1, count := 20))
        while count < 5000 and not len(context.tables.directory(keys_of([quiet]))):
            play(rated(busy, count, count := count + count // 5))
    assert context.tables.directory(keys_of([quiet])).count.tolist() == [1]


def test_a_long_log_is_merged_and_sampled_in_memory_that_is_in_proportion_to_it(context):
    size, step, rng, lamp = 1_500_000, 50_000, np.random.default_rng(0), keys_of(["lamp"])
    times, levels = rng.integers(2**50, 2**50 + 2**45, size), rng.integers(5, size=size)

    def peak_of(action):
        tracemalloc.start()
        try:
            return action(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    context.flags = {REBUILDING}  # So that nothing is merged yet.
    with rounds(ItemAgent(context)) as play:
        play(listed("lamp"))
        for first in range(0, size, step):
            deltas, keys = rated("lamp", first, first + step)
            play((replace(deltas, stamp=stamp_of(times, levels)[first : first + step]), keys))
        context.flags = set()
        _, merging = peak_of(play)
    opening, sampling = peak_of(lambda: context.tables.logs(lamp, 1000))
    assert context.tables.directory(lamp).count.tolist() == [size]
    assert opening.user.tolist() == np.argsort(times, kind="stable")[:1000].tolist()
    assert 16 < merging / size < 120
    assert 16 < sampling / size < 120


def test_a_sweep_takes_no_shards_turn_from_users_with_news(context, monkeypatch):
    async def endless(*_):
        pass

    monkeypatch.setattr(UserPublisher, "_sweep", endless)
    context.view.fit = Fit(version=1)
    with rounds(UserAgent(context)) as play:
        for _ in range(4):
            play(rated_by(USERS))
    assert stored_statistics(context.tables).keys() == set(keys_of(USERS).tolist())


def test_an_erasure_costs_a_commit_of_its_own_shard_alone(context, monkeypatch):
    erasures, commit, committed = columns("erasures", [{"user_id": user} for user in USERS]), Shards.commit, []

    def counted(shards, writes):
        committed.extend(shards)
        commit(shards, writes)

    context.flags = {REBUILDING}  # Publishing commits too.
    with rounds(UserAgent(context)) as play:
        play(rated_by(USERS))
        monkeypatch.setattr(Shards, "commit", counted)
        play((erasures, erasures.key))
    assert sorted(shard.index for shard in committed) == [0, 1, 2, 3]
    assert len(context.tables.users(keys_of(USERS)).facts) == 0


@pytest.mark.parametrize(
    ("earlier", "later", "fenced"),
    [
        ([0, 1, 2, 3], [2], True),
        ([1], [0, 1, 2, 3], True),
        ([0, 3], [1, 3], True),
        ([0, 2], [1, 3], False),
        ([0, 1], [2, 3], False),
    ],
)
def test_a_claim_fences_whoever_published_for_its_shards_and_nobody_else(context, earlier, later, fenced):
    async def claim_in_turn():
        agents = ItemAgent(context), ItemAgent(context)
        try:
            for agent, indices in zip(agents, (earlier, later), strict=True):
                await agent.process(Round([TopicPartition(agent.topic, index) for index in indices], {}))
            for shard in agents[0].claimed.values():
                await shard.producer.send({(context.settings.connection.topic("scores"), 0): [(b"x", None, None)]})
        except* KafkaError:
            refused.append(True)
        finally:
            for agent in agents:
                agent.reset()
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    refused = []
    asyncio.run(claim_in_turn())
    assert bool(refused) == fenced


def test_a_lone_worker_publishes_all_its_shards_scores_in_one_transaction(context, monkeypatch):
    items, send, sent = [f"i{number}" for number in range(20)], BatchProducer.send, []

    async def counting(producer, outgoing):
        sent.append(sum(map(len, outgoing.values())))
        await send(producer, outgoing)

    with rounds(ItemAgent(context)) as play:
        monkeypatch.setattr(BatchProducer, "send", counting)
        play(listed(*items), *(rated(item, number, number + 1) for number, item in enumerate(items)))
    assert sent == [20]
