"""Reviews that move, weights, raters' newness and long histories: stored in any order, they equal a plain reference."""

import random
import secrets
from collections import Counter, defaultdict
from itertools import permutations

import numpy as np
import pytest

from herdless.engine.facts import users as users_module
from herdless.engine.facts.deltas import Deltas
from herdless.engine.facts.reviews import Places, placed
from herdless.engine.facts.rules import Facts, UserEvents, code_of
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

    def routed(self, batch):
        events = UserEvents.of(batch)
        return placed(events, self.tables.reviews.add(Places.of(events))) if events.details.review.any() else events

    def apply(self, batch):
        """Gives the bytes written."""
        writes = Writes()
        if isinstance(batch, Erasures):
            before, users, changes = histories.erase(self.shards, writes, batch)
            self.tables.reviews.forget(users, before.facts)
        else:
            events = batch if isinstance(batch, UserEvents) else self.routed(batch)
            keys, names, owner = events.users()
            users, changes = histories.absorb(self.shards, writes, keys, events, owner, names)
            self.tables.reviews.forget(users, Facts(owner, events.identity, events.item, events.stamp, events.details))
        self.shards.commit(writes)
        self.deltas.append(Deltas.of(changes, 1))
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
    versions, plain, live, gone_at = defaultdict(list), {}, defaultdict(list), defaultdict(int)
    for event in sorted(events, key=lambda event: (event[6], event[2])):
        if event[5]:
            versions[event[5]].append(event)
        else:
            plain[event[:2]] = event
    for own in versions.values():
        for pair, version in {version[:2]: version for version in own}.items():
            if version == own[-1] and version[3] != WITHDRAWN:
                live[pair].append(version)
            else:
                gone_at[pair] = max(gone_at[pair], version[2])
    for pair, event in plain.items():
        if event[3] == WITHDRAWN or event[2] > gone_at[pair]:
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


def erasure(user, time):
    return Erasures(Texts.of([user]), keys_of([user]), np.array([time]))


def version(item, time, revision=0, level=4):
    """Of one review by u0, or its withdrawal by the id alone."""
    return ratings_of(
        [("u0", item, time, level, 1, 7, revision) if item else ("", "", time, WITHDRAWN, 1, 7, revision)]
    )


@pytest.mark.parametrize("later", [version("", 100, 2), ratings_of([("u1", "i1", 100, 4, 1, 7, 2)])])
def test_a_review_that_is_deleted_or_moved_after_its_users_erasure_leaves_nothing_of_them(redis_server, later):
    for order in permutations([version("i0", 10, 1), erasure("u0", 50), later]):
        store = Store(redis_server.url)
        for batch in order:
            store.apply(batch)
        assert len(store.tables.users(keys_of(["u0"])).facts) == 0
        assert not any(KEY["u0"] in places.user for places in store.tables.reviews.scan())


def test_a_version_that_was_on_its_way_during_an_erasure_can_still_be_withdrawn(store):
    store.apply(version("i0", 10))
    on_its_way = store.routed(version("i0", 60))
    store.apply(erasure("u0", 50))
    store.apply(on_its_way)
    assert len(listed(store.logs())) == 1
    store.apply(version("", 100))
    assert not listed(store.logs())


@pytest.mark.parametrize(("here", "there"), [("i0", "i1"), ("i1", "i0")])
def test_a_review_that_moves_and_comes_back_at_one_time_counts_once(redis_server, here, there):
    for order in permutations([version(here, 10), version(there, 20), version(here, 20)]):
        store = Store(redis_server.url)
        for batch in order:
            store.apply(batch)
        assert list(listed(store.logs())) == [(KEY["u0"], max(KEY[here], KEY[there]))]


def test_a_user_with_nothing_but_withdrawals_keeps_the_name_that_an_export_needs(store):
    store.apply(ratings_of([("u0", item, 10, WITHDRAWN, 1, 0, 0) for item in ITEMS]))
    assert not histories.drop_names(Writes(), store.tables.users(keys_of(["u0"])))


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
