"""Reviews that move, weights, raters' newness and long histories: stored in any order, they equal a plain reference."""

import random
import secrets
from collections import Counter, defaultdict

import numpy as np
import pytest

from herdless.engine.facts import users as users_module
from herdless.engine.facts.deltas import Deltas
from herdless.engine.facts.reviews import Places, placed
from herdless.engine.facts.rules import UserEvents, code_of
from herdless.engine.facts.site_logs import site_users, standing_logs
from herdless.engine.facts.users import Window
from herdless.events.batches import WITHDRAWN, Choices, Erasures, Ratings
from herdless.events.details import Details
from herdless.events.texts import Texts, keys_of
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings
from herdless.tables import histories
from herdless.tables.connection import connect
from herdless.tables.deployment import Deployment
from herdless.tables.reader import TableReader
from herdless.tables.shard import Shards
from herdless.tables.writes import Writes
from tests.support.facts import replayed

USERS, ITEMS = [f"u{n}" for n in range(4)], [f"i{n}" for n in range(30)]
KEY = dict(zip(USERS + ITEMS, keys_of(USERS + ITEMS).tolist(), strict=True))
ITEM_KEYS = np.sort(keys_of(ITEMS))


class Store:
    """One user shard, and the deltas that it has given."""

    def __init__(self, url):
        client = connect(ConnectionSettings(redis=url))
        self.tables = TableReader(client, Deployment.new(f"test-{secrets.token_hex(4)}", Scale(), 1))
        self.shards, self.deltas = Shards(client, [self.tables.deployment.shard("users", 0)]), []
        self.shards.claim()

    def apply(self, batch):
        """Gives the bytes written."""
        writes = Writes()
        if isinstance(batch, Erasures):
            changes = histories.erase(self.shards, writes, batch)[-1]
        else:
            events = UserEvents.of(batch)
            if events.details.review.any():
                events = placed(events, self.tables.reviews.add(Places.of(events)))
            keys, names, owner = events.users()
            changes = histories.absorb(self.shards, writes, keys, events, owner, names)[-1]
        self.shards.commit(writes)
        self.deltas.append(Deltas.of(changes, 0))
        return sum(len(argument) for *_, arguments in writes.commands(1) for argument in arguments)

    def logs(self):
        sent = Deltas.concatenate(self.deltas)
        logs = replayed(sent, np.searchsorted(ITEM_KEYS, sent.item), len(ITEMS))
        counted = np.zeros((len(ITEMS), 5), int)
        np.add.at(counted, (np.searchsorted(ITEM_KEYS, sent.item), code_of(sent.stamp)), 1 - 2 * sent.removed)
        assert counted.tolist() == logs.histories(5).histograms().tolist()
        return logs


def ratings_of(events):
    user, item, time, level, weight, review, revision = zip(*events, strict=True)
    details = Details.of(len(events), weight=weight, review=review, revision=revision)
    texts = Texts.of(list(user)), Texts.of(list(item)), Texts.absent(len(events))
    return Ratings(*texts, np.array(time), np.array(level, np.uint8), details)


def random_events(rng, reviews):
    """Times and revisions are distinct. A review may move, and its withdrawal may name no place."""
    events = []
    for number, time in enumerate(rng.sample(range(1, 10_000), 300)):
        review = rng.randrange(1, 60) if rng.random() < reviews else 0
        level = WITHDRAWN if rng.random() < 0.2 else rng.randrange(5)
        place = ("", "") if review and level == WITHDRAWN and number % 2 else (rng.choice(USERS), rng.choice(ITEMS))
        events.append((*place, time, level, rng.choice([1, 1, 0.5]), review, number if review else 0))
    return events


def expected(events):
    """(level, weight, earlier) by the keys of user and item."""
    versions, plain, live, withdrawn_at = defaultdict(list), {}, defaultdict(list), defaultdict(int)
    for event in sorted(events, key=lambda event: (event[6], event[2])):
        if event[5]:
            versions[event[5]].append(event)
        else:
            plain[event[:2]] = event
    for *_, latest in versions.values():
        if latest[3] != WITHDRAWN:
            live[latest[:2]].append(latest)
            continue
        for version in versions[latest[5]]:
            withdrawn_at[version[:2]] = max(withdrawn_at[version[:2]], latest[2])
    for pair, event in plain.items():
        if event[3] == WITHDRAWN or event[2] > withdrawn_at[pair]:
            live[pair].append(event)
    latest = sorted((max(rivals, key=lambda event: event[2]) for rivals in live.values()), key=lambda event: event[2])
    result, made = {}, Counter()
    for user, item, _, level, weight, *_ in latest:
        if level != WITHDRAWN:
            result[KEY[user], KEY[item]] = level, weight, min(made[user], 3)
            made[user] += 1
    return result


def listed(logs):
    pairs = zip(logs.user.tolist(), np.repeat(ITEM_KEYS, logs.counts).tolist(), strict=True)
    ratings = zip(code_of(logs.stamp).tolist(), logs.details.weight.tolist(), logs.earlier.tolist(), strict=True)
    return dict(zip(pairs, ratings, strict=True))


def in_batches(rng, events):
    events = rng.sample(events, len(events)) + rng.sample(events, 30)
    while events:
        yield ratings_of(events[: (size := rng.randint(1, 30))])
        events = events[size:]


@pytest.fixture(params=["whole", "paged"])
def store(request, redis_server, monkeypatch):
    if request.param == "paged":
        for module in histories, users_module:
            monkeypatch.setattr(module, "RECENT", Window(2, 2, 2))
        monkeypatch.setattr(histories, "SPARE", 2)
        monkeypatch.setattr(histories, "PAGES", 16)
    return Store(redis_server.url)


@pytest.mark.parametrize("reviews", [0, 0.5, 1])
@pytest.mark.parametrize("seed", range(4))
def test_a_stream_in_any_order_and_a_file_both_equal_the_reference(store, reviews, seed):
    rng = random.Random(seed)
    events = random_events(rng, reviews)
    for batch in in_batches(rng, events):
        store.apply(batch)
    assert listed(store.logs()) == expected(events)
    placed_only = [event for event in events if event[0] or reviews]
    assert listed(standing_logs(ratings_of(placed_only), ITEM_KEYS)) == expected(events)
    assert store.tables.users(keys_of(USERS)).paged.all() == (histories.PAGES == 16)


@pytest.mark.parametrize("seed", range(4))
def test_an_erasure_takes_a_users_older_ratings_from_every_page_and_makes_them_new_again(store, seed):
    rng = random.Random(seed)
    events, until = random_events(rng, 0), {"u0": 10_000, "u1": 5000}
    batches = list(in_batches(rng, events))
    batches.insert(-3, Erasures(Texts.of(list(until)), keys_of(list(until)), np.array(list(until.values()))))
    for batch in batches:
        store.apply(batch)
    assert listed(store.logs()) == expected([event for event in events if event[2] > until.get(event[0], 0)])
    pages = store.tables.client.hkeys(store.shards.members[0].key("pages"))
    assert not [field for field in pages if field.startswith(KEY["u0"].to_bytes(8, "little"))]


def clicks(times):
    texts = [Texts(np.zeros(len(times), np.int32), ["ann"]), Texts(times % len(ITEMS), ITEMS), Texts.absent(len(times))]
    return Choices(*texts, times, texts[-1], np.zeros(len(times), bool))


def test_a_click_writes_no_more_after_200_000_than_after_3_000(redis_server):
    store, written, ann = Store(redis_server.url), [], keys_of(["ann"])
    for first, stop in (0, 3000), (3000, 200_000):
        store.apply(clicks(np.arange(first, stop)))
        written.append(store.apply(clicks(np.array([stop]))))
    assert written[1] < 1.2 * written[0]
    assert store.apply(clicks(np.array([7]))) == 0
    assert len(store.tables.whole(store.tables.users(ann)).deduplicated()) == 200_001
    from_file = site_users([clicks(np.arange(200_001))])[0].activity()
    assert store.tables.users(ann).activity().time.tolist() == from_file.time.tolist() == list(range(198_001, 200_001))
