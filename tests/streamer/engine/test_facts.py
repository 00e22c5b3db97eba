"""Order, batching and repeats do not matter."""

import random
from collections import Counter

import numpy as np
import pytest

from herdless.engine.facts import site_logs as standing
from herdless.engine.facts.activity import CHOSEN
from herdless.engine.facts.deltas import Deltas
from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.replay import STEPS
from herdless.engine.facts.rules import UserEvents
from herdless.engine.facts.users import Users
from herdless.engine.ordering import order_by
from herdless.engine.site import Site
from herdless.events.texts import keys_of
from herdless.settings.scoring import ScoringSettings
from tests.support.events import columns
from tests.support.facts import replayed
from tests.support.reference import Reference, messy_events

USERS, ITEMS = [f"u{n}" for n in range(12)], [f"i{n}" for n in range(8)]
USER_KEYS = np.sort(keys_of(USERS))
NAMES = dict(zip(keys_of(USERS + ITEMS).tolist(), USERS + ITEMS, strict=True))


def crowded(rng):
    """Few users, items and days, so that edits and ties are everywhere."""
    events = messy_events(rng, 300, len(USERS), len(ITEMS), days=6)
    events["erasures"] += [
        {"user_id": user, "timestamp": 1_600_000_000 + 86_400 * n} for n, user in enumerate(USERS[:4])
    ]
    return events


def batches(rng, events, kinds):
    parts = []
    for kind in kinds:
        rows = rng.sample(events[kind], len(events[kind]))
        while rows:
            size = rng.randint(1, 40)
            parts.append((kind, columns(kind, rows[:size])))
            rows = rows[size:]
    return rng.sample(parts, len(parts))


def absorb(users, batch):
    events = UserEvents.of(batch)
    return users.absorb(events, np.searchsorted(USER_KEYS, events.user.keys), users.names)[:2]


@pytest.mark.parametrize("seed", range(25))
def test_users_and_item_logs_equal_the_reference(seed):
    rng = random.Random(seed)
    events = crowded(rng)
    parts, users, deltas = batches(rng, events, ["ratings", "choices", "erasures"]), Users.new(USER_KEYS), []
    for kind, batch in parts + rng.sample(parts, 5):
        users, changes = users.erase(batch) if kind == "erasures" else absorb(users, batch)
        deltas.append(Deltas.of(changes, 1))

    reference, activity = Reference(**events), users.activity()
    pairs = zip(np.repeat(activity.users, activity.lengths).tolist(), activity.item.tolist(), strict=True)
    entries = [((NAMES[user], NAMES[item]), level) for (user, item), level in zip(pairs, activity.level, strict=True)]
    assert {pair: level + 1 for pair, level in entries if level != CHOSEN} == reference.ratings
    assert Counter(pair for pair, level in entries if level == CHOSEN) == reference.choices

    sent = Deltas.concatenate(deltas)
    item = np.array([ITEMS.index(NAMES[key]) for key in sent.item.tolist()])
    histograms = replayed(sent, item, len(ITEMS)).histories(5).histograms()
    assert {
        name: row for name, row in zip(ITEMS, histograms.tolist(), strict=True) if any(row)
    } == reference.histograms()


@pytest.mark.parametrize("seed", range(10))
def test_changes_do_not_depend_on_batching(seed):
    """Item shards drop repeats by position, so a replay in other batches must put the same change at each."""
    rng = random.Random(seed)
    ratings = columns("ratings", crowded(rng)["ratings"])

    def changes_in_batches_of(size):
        users, found = Users.new(USER_KEYS), []
        for first in range(0, len(ratings), size):
            users, changes = absorb(users, ratings.take(slice(first, first + size)))
            found += zip(
                changes.cause + STEPS * first, changes.user, changes.item, changes.stamp, changes.removed, strict=True
            )
        return found

    assert changes_in_batches_of(1) == changes_in_batches_of(rng.randint(2, 50)) == changes_in_batches_of(1000)


@pytest.mark.parametrize("seed", range(10))
def test_descriptions_equal_the_reference(seed):
    rng = random.Random(seed)
    events = crowded(rng)
    about = []
    for _, batch in batches(rng, events, ["ratings", "choices", "catalog"]):
        about = [Descriptions.merged([*about, Descriptions.of(batch)])]
    reference, names = Reference(**events), about[0].name.tolist()
    assert about[0].category.tolist() == [reference.categories[name] for name in names]
    assert about[0].available.tolist() == [name not in reference.unavailable for name in names]


@pytest.mark.parametrize("seed", range(5))
def test_a_site_scores_the_same_in_any_order(seed):
    rng = random.Random(seed)
    events = messy_events(rng, 2000)
    first, second = (
        list(
            Site(ScoringSettings(), columns("ratings", rng.sample(events["ratings"], len(events["ratings"])))).scores()
        )
        for _ in range(2)
    )
    assert first == second
    assert {score.item_id: score.histogram for score in first} == Reference(events["ratings"]).histograms()
    for score in first:
        assert score.raw_mean == pytest.approx(np.dot(score.histogram, [1, 2, 3, 4, 5]) / score.count)
        assert score.prior_adjustment + score.herding_adjustment == pytest.approx(
            score.score - score.raw_mean, abs=1e-9
        )
        assert 1 <= score.score_low <= score.score <= score.score_high <= 5


@pytest.mark.parametrize("slice_ratings", [1, 40, 10**6])
def test_a_sites_logs_hold_the_standing_ratings_in_order_wherever_slices_end(slice_ratings, monkeypatch):
    monkeypatch.setattr(standing, "SLICE_RATINGS", slice_ratings)
    events = crowded(random.Random(slice_ratings))
    unrated = columns("catalog", [{"item_id": f"new{n}"} for n in range(5)])
    site = Site(ScoringSettings(), columns("ratings", events["ratings"]), catalog=unrated)
    item, logs = np.repeat(site.item_names, site.logs.counts).tolist(), site.logs
    pairs = zip(map(NAMES.get, logs.user.tolist()), item, strict=True)
    assert dict(zip(pairs, site.histories.levels + 1, strict=True)) == Reference(events["ratings"]).ratings
    assert np.lexsort((logs.user, logs.times, keys_of(item))).tolist() == list(range(len(item)))


def test_an_event_id_spelled_like_an_item_does_not_replace_its_rating():
    event = {"user_id": "u0", "item_id": "i0"}
    users, _ = absorb(Users.new(USER_KEYS), columns("ratings", [event | {"rating": 3}]))
    users, _ = absorb(users, columns("choices", [event | {"event_id": "i0"}]))
    assert sorted(users.activity().level) == [CHOSEN, 2]


def test_repeated_deltas_are_dropped_source_by_source():
    keys, high_water = np.zeros(4, np.uint64), np.array([5, -1])
    deltas = Deltas(keys, keys, np.arange(4), np.zeros(4, bool), np.array([0, 1, 0, 1]), np.array([5, 0, 6, 3]))
    assert deltas.unseen(high_water).stamp.tolist() == [1, 2, 3]
    assert (len(deltas.unseen(high_water)), high_water.tolist()) == (0, [6, 3])


@pytest.mark.parametrize("rows", [0, 1, 500])
@pytest.mark.parametrize("already_sorted", [0, 1, 2])
def test_order_by_equals_lexsort(rows, already_sorted):
    table = np.random.default_rng(rows).integers(0, 4, (3, rows))
    group, *keys = table[:, np.lexsort(table[:already_sorted][::-1])] if already_sorted else table
    keys.append(np.arange(rows)[::-1])
    assert order_by(group, *keys).tolist() == np.lexsort([*keys[::-1], group]).tolist()
