"""The optional fields, impressions and verdicts, and the rules for a record's time."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from herdless.engine.facts.rules import UserEvents
from herdless.events import validator
from herdless.events.batches import FAKE, GENUINE, NO_TAGS, UNDO, UNSTATED, WITHDRAWN
from herdless.events.decoding import Decoder
from herdless.events.encoding import encode
from herdless.files.reading import read_events
from herdless.settings.files import FileSettings
from herdless.settings.mapping import FIELDS, Mapping
from herdless.settings.scale import Scale
from tests.support.events import RECORD_TIME, columns, decode

PAIR = {"user_id": "u", "item_id": "i"}
RATING = PAIR | {"rating": 4}
LIST = {"user_id": "u", "recommendation_id": "00000000000000ff"}
PERIOD = {"item_id": "i", "start": "2024-03-01", "end": 1_709_294_400}
EVENTS = {
    "ratings": [
        RATING,
        RATING | {"weight": 0.1, "blind": True, "shown": 4.3, "review_id": 7, "revision": 2**62 + 1},
        RATING | {"weight": 0, "blind": "false", "shown": 0},
        {"review_id": "7", "user_id": "u", "deleted": True, "revision": "2024-03-01T12:00:00Z", "weight": "junk"},
    ],
    "choices": [
        PAIR,
        PAIR | {"kind": "cart", "recommendation_id": "00000000000000ff", "event_id": "herdless-key:00000000000000aa"},
        PAIR | {"recommendation_id": "the site's own"},
        PAIR | {"recommendation_id": "echoed"},
    ],
    "catalog": [{"item_id": "i", "tags": ["region:de", " new"], "deleted": False}, {"item_id": "i", "tags": []}, PAIR],
    "impressions": [
        LIST | {"items": ["a", 7, {"item_id": "c"}]},
        LIST | {"items": []},
        LIST | {"items": ["z"], "position": 9},
    ],
    "verdicts": [PERIOD | {"verdict": word} for word in ("fake", "Genuine", "undo")] + [PERIOD | {"deleted": True}],
}


def test_a_ratings_details():
    ratings = columns("ratings", EVENTS["ratings"])
    details = ratings.details
    assert details.weight.tolist() == pytest.approx([1, 0.1, 0, 1])
    assert details.blind.tolist() == [False, True, False, False]
    assert details.shown.tolist() == pytest.approx([np.nan, 4.3, np.nan, np.nan], nan_ok=True)
    assert details.review[0] == 0 != details.review[1] == details.review[3]
    assert details.revision.tolist() == [0, 2**62 + 1, 0, 1_709_294_400 * 10**6]
    assert (ratings.user.tolist()[3], ratings.level[3]) == ("", WITHDRAWN)
    assert not columns("ratings", [RATING]).details.used


def test_a_choices_kind_and_list():
    choices = columns("choices", EVENTS["choices"])
    assert choices.kind.tolist() == ["", "cart", "", ""]
    assert choices.echoed.tolist() == [False, True, True, True]
    assert choices.details.list_id[[0, 1, 3]].tolist() == [0, 255, 0]


def test_tags_impressions_and_verdicts():
    catalog, shown, verdicts = (columns(kind, EVENTS[kind]) for kind in ("catalog", "impressions", "verdicts"))
    assert (catalog.tags.tolist(), catalog.deleted.tolist()) == (
        ["region:de|new", NO_TAGS, ""],
        [0, UNSTATED, UNSTATED],
    )
    assert (shown.item.tolist(), shown.details.position.tolist()) == (["a", "7", "c", "z"], [0, 1, 2, 9])
    assert verdicts.verdict.tolist() == [FAKE, GENUINE, UNDO, UNDO]
    assert (verdicts.end - verdicts.start).tolist() == [12 * 3600 * 10**6] * 4


@pytest.mark.parametrize("kind", EVENTS)
def test_encoded_events_come_back_exactly_from_a_topic_and_from_a_file(kind, tmp_path):
    events = columns(kind, [event | {"timestamp": 1.6e9 + n} for n, event in enumerate(EVENTS[kind])])
    values = encode(events, Scale())
    (path := tmp_path / "events").write_bytes(b"\n".join(values))
    for again in columns(kind, values), read_events(path, kind, FileSettings(), Scale()):
        assert [column.tolist() for column in again.columns()] == [column.tolist() for column in events.columns()]


def test_what_is_encoded_is_plain():
    written = json.loads(encode(columns("ratings", EVENTS["ratings"]), Scale())[1])
    assert (written["weight"], written["shown"], written["review_id"][:13]) == (0.1, 4.3, "herdless-key:")


@pytest.mark.parametrize(
    ("kind", "event", "reason"),
    [
        ("ratings", RATING | {"weight": 1.5}, "weight '1.5' is not from 0 to 1"),
        ("ratings", RATING | {"shown": 9}, "shown '9' is off the scale"),
        ("ratings", RATING | {"review_id": 1, "revision": 2**63}, "too large"),
        ("ratings", {"review_id": 1, "rating": 4}, "user_id is missing"),
        ("ratings", {"deleted": True, "item_id": "i"}, "user_id is missing"),
        ("impressions", {"user_id": "u", "items": ["a"]}, "recommendation_id is missing"),
        ("impressions", LIST | {"items": ["a", None]}, "items is missing"),
        ("impressions", LIST | {"items": list(range(1001))}, "more than 1,000 items"),
        ("choices", PAIR | {"item_id": list(range(20_000)), "category": [" "] * 20_000}, "more than 1,000 items"),
        ("verdicts", PERIOD | {"verdict": "odd"}, "not fake, genuine or undo"),
        ("verdicts", PERIOD | {"verdict": "fake", "end": 5}, "end is before start"),
        ("verdicts", PERIOD | {"verdict": "fake", "end": 1e300}, "after 2200"),
        ("verdicts", {"item_id": "i", "verdict": "fake"}, "start is missing"),
    ],
)
def test_a_bad_field_costs_its_whole_record(kind, event, reason):
    decoded = decode(kind, [event])
    assert reason in decoded.refused[0]
    assert not len(decoded.events)


spellings = st.lists(st.sampled_from([*"0129 -/.,:T+eZ٣\0", "2024", "Mar", "pm", "UTC", "14:05", "9" * 20])).map(
    "".join
)
plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | spellings | st.just(10**400)
anything = st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(st.just("name"), inner), max_leaves=4)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(EVENTS)), st.lists(anything, min_size=1, max_size=4))
def test_any_value_in_any_field_is_accepted_skipped_or_refused(kind, values):
    events = [EVENTS[kind][1] | {name: value} for name in FIELDS[kind] for value in values]
    decoded = decode(kind, events)
    assert sorted([*set(decoded.rows.tolist()), *decoded.refused, *decoded.skipped.tolist()]) == list(
        range(len(events))
    )
    assert not decode(kind, encode(decoded.events, Scale())).refused


def received(kind, event, *record_times):
    values = [json.dumps(event).encode()] * len(record_times)
    return Decoder(Mapping(kind), Scale()).decode(values, np.array(record_times))


def test_what_is_accepted_depends_on_the_records_time_and_not_on_the_clock(monkeypatch):
    monkeypatch.setattr(validator, "now", None)
    day, stated = 86_400 * 10**6, 10**15
    decoded = received(
        "ratings", RATING | {"timestamp": stated}, stated - 2 * day, stated - day // 2, stated + day, -1000
    )
    assert list(decoded.refused) == [0]
    assert decoded.events.time.tolist() == [stated - day // 2, stated, stated]
    assert "own time" in received("ratings", RATING, 10**18).refused[0]


def test_microseconds_within_the_records_millisecond_are_kept():
    assert received("ratings", RATING | {"timestamp": RECORD_TIME + 999}, RECORD_TIME).events.time == RECORD_TIME + 999


def test_a_repeated_choice_from_the_future_stays_one_choice():
    choices = received(
        "choices", PAIR | {"timestamp": RECORD_TIME + 10**8}, RECORD_TIME, RECORD_TIME + 10**6, 2 * 10**15
    )
    assert choices.events.time.tolist() == [RECORD_TIME, RECORD_TIME + 10**6, RECORD_TIME + 10**8]
    assert len(set(UserEvents.of(choices.events).identity.tolist())) == 1


@pytest.mark.parametrize("ahead", [0, 999, 120 * 10**6, 9 * 3600 * 10**6])
def test_an_erasure_without_a_time_covers_all_received_before_it_and_nothing_later(ahead):
    before = received("ratings", RATING | {"timestamp": RECORD_TIME + ahead}, RECORD_TIME).events.time
    after = received("ratings", RATING, RECORD_TIME + 1000).events.time
    for erasure in {"user_id": "u"}, {"user_id": "u", "timestamp": RECORD_TIME + 10**9}:
        assert before <= received("erasures", erasure, RECORD_TIME).events.time < after


@pytest.mark.parametrize("written", [1_709_294_400_123_456, 1_709_294_400_123_456_000, "1709294400123456000"])
def test_microseconds_and_nanoseconds_are_told_by_size(written):
    assert columns("ratings", [RATING | {"timestamp": written}]).time.tolist() == [1_709_294_400_123_456]
