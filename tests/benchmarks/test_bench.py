"""The benchmark's workloads are what its page says, and the page tells met targets from missed ones."""

import json
from collections import Counter, defaultdict

import pytest

from benchmarks import page
from benchmarks.harness import workload
from benchmarks.harness.results import Result

SHAPE = workload.Shape().times(0.01)


def decoded(events):
    return {kind: list(map(json.loads, values)) for kind, values in workload.encode(events).items()}


def test_the_workload_has_the_stated_mix():
    events = workload.generate(SHAPE)
    ratings, choices = decoded(events).values()
    assert (len(ratings), len(choices)) == (16_000, 4000)
    assert len({(event["user_id"], event["item_id"]) for event in ratings}) == 16_000 - 160
    assert {event["rating"] for event in ratings} == {1, 2, 3, 4, 5}
    assert len({event["category"] for event in ratings}) == 18
    popularity = Counter(event["item_id"] for event in choices)
    assert popularity["i0"] / popularity["i3"] == pytest.approx(4, rel=0.25)
    assert events.equals(workload.generate(SHAPE))


def test_expected_counts_keep_only_each_pairs_latest_rating():
    events = workload.generate(SHAPE)
    ratings, choices = decoded(events).values()
    latest = {(e["user_id"], e["item_id"]): e["rating"] for e in sorted(ratings, key=lambda e: e["timestamp"])}
    histograms = defaultdict(lambda: [0] * 5)
    for (_, item), rating in latest.items():
        histograms[item][rating - 1] += 1
    by_user = Counter([user for user, _ in latest] + [event["user_id"] for event in choices])
    assert workload.count(workload.standing(events)) == workload.Counts(histograms, by_user)


def test_a_hot_item_has_half_of_the_events_from_distinct_users():
    events = workload.with_hot_item(SHAPE)
    assert len(events) == 20_000
    assert events.filter(item=workload.HOT_ITEM)["user"].n_unique() == 10_000


def test_the_page_gives_medians_with_spread_and_marks_misses():
    ours = dict.fromkeys(["wall", "broker_cpu", "counted_wall", "scored_wall", "lists", "children_cpu"], 1.0)
    ours |= {"events": 1e6, "cpu": 10, "agents_cpu": 7.5, "redis_cpu": 1, "megabytes": 400, "redis_bytes": 130}
    runs = {"herdless": [ours] * 3, "Quix Streams": [ours | {"cpu": cpu} for cpu in (80, 30, 55)]}
    text = page.render({"stream": Result(runs, 1, 1, "2025-01-01", "abc", "a machine", "some versions")})
    assert "against Quix Streams | 5.50x (3.00–8.00) | at least 5x | met |" in text
    assert "| 130 bytes | at most 120 bytes | **missed** |" in text
    assert "input partitions | 11, at 70% load |" in text
    assert "Not measured: `make bench ARGS=live`." in text


def test_the_control_for_a_hot_item_keeps_its_raters_and_spreads_their_ratings():
    hot = workload.with_hot_item(SHAPE)
    control = workload.without_hot_item(hot)
    assert control.drop("item").equals(hot.drop("item"))
    assert control["item"].unique_counts().max() < len(control) / 4
