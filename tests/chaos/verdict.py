"""Comparing a settled deployment with what its traffic must come to."""

from collections import Counter

import msgspec
import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from herdless.engine.facts.rules import code_of, is_choice, time_of
from herdless.engine.scoring.scores import RatedItems, score_items
from herdless.events.batches import WITHDRAWN as WITHDRAWN_CODE
from herdless.events.texts import keys_of
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.tables.view import View
from herdless_models.herding.summaries import summarise
from tests.chaos.traffic import PASSING, WITHDRAWN, append_only

SECOND = 1_000_000
SCORE_TOLERANCE = 0.002
"""A score that a refit moves by less than 0.0008 stars is not published again."""
LISTS = RecommendingSettings(list_items=3, list_options=1)


class Seen(msgspec.Struct):
    version: int
    count: int = 0


def faults_in(rig, traffic):
    """What is wrong, as sentences. The stored facts, once checked, serve to check what derives from them."""
    ratings, choices = traffic.ratings(), traffic.choices()
    rated = ratings[:, ratings[3] != WITHDRAWN]
    items, row = np.unique(rated[1], return_inverse=True)
    histograms = np.bincount(5 * row + rated[3] - 1, minlength=5 * len(items)).reshape(-1, 5)
    expected = {f"i{item}": counts for item, counts in zip(items.tolist(), histograms.tolist(), strict=True)}
    scores, score_problems = _last_records(rig, "scores")
    lists, list_problems = _last_records(rig, "recommendations")
    alerts, alert_problems = _last_records(rig, "alerts")
    letters = {message.value() for message in _read(rig, "dead-letters", "read_committed")}
    return [
        *_check_facts(rig.reader, ratings, choices),
        *_check_items(rig.reader, rated, expected, scores),
        *_check_lists(rig.reader, np.union1d(rated[0], choices[0]), lists),
        *_check_alerts(rig.reader, traffic.bursts, alerts),
        *score_problems,
        *list_problems,
        *alert_problems,
        *_last_records(rig, "models")[1],
        *_differences("dead letters", dict.fromkeys(letters, True), dict.fromkeys(traffic.bad, True)),
    ]


def _check_facts(tables, ratings, choices):
    pages = {"ratings": [], "choices": []}
    for users in tables.scan_users():
        facts, code = users.facts, code_of(users.facts.stamp).astype(np.int64)
        stars = np.where(code == WITHDRAWN_CODE, WITHDRAWN, code + 1)
        rows = _rows(users.keys[facts.owner], facts.item, time_of(facts.stamp), stars)
        pages["ratings"].append(rows[:, ~is_choice(facts.stamp)])
        pages["choices"].append(rows[:3, is_choice(facts.stamp)])
    for name, expected in ("ratings", ratings), ("choices", choices):
        yield from _row_differences(f"users' {name}", np.concatenate(pages[name], axis=1), expected)


def _check_items(tables, rated, expected, published):
    keys = np.unique(np.concatenate([page.keys for page in tables.scan_descriptions()]))
    logs, models = tables.logs(keys), tables.fits.scores()
    rows = _rows(logs.user, np.repeat(keys, logs.counts), logs.times, code_of(logs.stamp).astype(np.int64) + 1)
    yield from _row_differences("items' logs", rows, rated)
    stored = {score.item_id: score.histogram for score in tables.scores(keys, models, 0)}
    yield from _differences("stored histograms", stored, expected)
    yield from _differences(
        "published counts, histograms and means",
        {item: (score["count"], score["histogram"], round(score["raw_mean"], 9)) for item, score in published.items()},
        {item: (sum(h), h, round(int(np.dot(h, range(1, 6))) / sum(h), 9)) for item, h in expected.items()},
    )

    about = tables.descriptions(keys)
    histogram = np.array([expected.get(name, [0] * 5) for name in about.name.tolist()])
    afresh, _ = score_items(
        RatedItems(about, histogram, summarise(logs.histories(5)), logs.latest), models, tables.scale
    )
    off = [
        (item, published[item]["score"], score)
        for item, score in zip(about.name.tolist(), afresh.score.tolist(), strict=True)
        if item in published and not abs(published[item]["score"] - score) <= SCORE_TOLERANCE
    ]
    if off:
        yield f"{len(off)} published scores differ from those of the final logs and models, such as {off[0]}"


def _check_lists(tables, active, published):
    expected = {f"u{user}": True for user in active.tolist()}
    yield from _differences("users with a list", dict.fromkeys(published, True), expected)
    view = View(tables, ScoringSettings(), LISTS)
    view.refresh()
    afresh = {
        record.user_id: record.recommendation_id
        for page in tables.scan_activity()
        for record in view.recommender().recommend(page)[0]
    }
    yield from _differences("lists", {user: record["recommendation_id"] for user, record in published.items()}, afresh)


def _check_alerts(tables, bursts, published):
    """Other items may have a burst by chance, so for those the topic need only agree with the tables."""
    stored = {alert.key: alert.histogram for alert in tables.alerts()}
    yield from _differences("alerts", {key: alert["histogram"] for key, alert in published.items()}, stored)
    found = {f"i{item}": [] for item in bursts}
    for alert in published.values():
        found.get(alert["item_id"], []).append(alert["histogram"])
    expected = {f"i{item}": [[size, 0, 0, 0, 0]] if size else [] for item, size in bursts.items()}
    yield from _differences("bombed items' alerts", found, expected)


def _last_records(rig, name):
    """The topic once compacted, and the ways in which it went back in time.

    A subscriber that reads uncommitted records sees all that any other does, in the same order.
    """
    decode, wrongs, examples = msgspec.json.Decoder(Seen).decode, Counter(), {}
    newest, last = {}, {}
    for message in _read(rig, name, "read_uncommitted"):
        key, value = message.key(), message.value()
        if value is not None:
            seen = decode(value)
            if wrong := _step_back(key, newest.get(key), last.get(key, b""), seen, value):
                wrongs[wrong] += 1
                examples.setdefault(wrong, f"{key} at offset {message.offset()}: {newest.get(key)}, then {seen}")
            newest[key] = seen
        last[key] = value
    committed = {message.key(): message.value() for message in _read(rig, name, "read_committed")}
    committed, last = ({k.decode(): msgspec.json.decode(v) for k, v in d.items() if v} for d in (committed, last))
    problems = [f"{name}: {wrong}, {times} times, such as {examples[wrong]}" for wrong, times in wrongs.items()]
    return committed, [*problems, *_differences(f"{name} for a reader of uncommitted records", last, committed)]


def _step_back(key, before, last_value, seen, value):
    number = int(key[1:]) if key[1:].isdigit() else None
    if last_value is None and number is not None and number >= PASSING:
        return "a record followed a final tombstone"
    if before is None:
        return None
    if seen.version < before.version:
        return "the version fell"
    if seen.version == before.version and value != last_value:
        return "the contents changed under one version"
    if seen.count < before.count and number is not None and append_only(number):
        return "an append-only item's count fell"
    return None


def _read(rig, name, isolation):
    topic = rig.connection.topic(name)
    consumer = Consumer(
        {
            "bootstrap.servers": rig.connection.kafka,
            "group.id": "verdict",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "isolation.level": isolation,
            "fetch.wait.max.ms": 10,
            "fetch.queue.backoff.ms": 10,
        }
    )
    try:
        unfinished = set(consumer.list_topics(topic, timeout=60).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unfinished])
        while unfinished:
            for message in consumer.consume(10_000, 0.05):
                if error := message.error():
                    assert error.code() == KafkaError._PARTITION_EOF, error
                    unfinished.discard(message.partition())
                else:
                    yield message
    finally:
        consumer.close()


def _rows(*columns):
    return np.array([column.view(np.int64) for column in columns])


def _keys(letter, numbers):
    distinct, row = np.unique(numbers, return_inverse=True)
    return keys_of([f"{letter}{number}" for number in distinct.tolist()])[row]


def _row_differences(what, found, expected):
    """`expected` is in the traffic's terms: numbers and seconds."""
    expected = _rows(_keys("u", expected[0]), _keys("i", expected[1]), expected[2] * SECOND, *expected[3:])
    if not np.array_equal(*(rows[:, np.lexsort(rows[:3])] for rows in (found, expected))):
        yield f"{what} differ: {found.shape[1]:,} are stored, and {expected.shape[1]:,} should be"


def _differences(what, found, expected):
    if wrong := [key for key in found.keys() | expected.keys() if found.get(key) != expected.get(key)]:
        key = min(wrong)
        yield f"{what}: {len(wrong):,} differ, such as {key}: {found.get(key)} and not {expected.get(key)}"
