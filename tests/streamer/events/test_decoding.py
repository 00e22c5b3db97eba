import json
import random

import pytest

from herdless.errors import InputError
from herdless.events.batches import WITHDRAWN
from herdless.events.decoding import SLICE_RECORDS
from herdless.events.encoding import encode
from herdless.settings.scale import Scale
from herdless.settings.service import INPUTS
from tests.support.events import RECORD_TIME, columns, decode
from tests.support.reference import messy_events

GOOD = {"user_id": "u", "item_id": "i", "rating": 4}
NOON = 1_709_294_400 * 10**6


def nested(depth):
    return json.dumps(GOOD)[:-1].encode() + b', "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (None, "no value"),
        (b"", "unreadable"),
        (b"not json", "unreadable"),
        (b"[1]", "unreadable"),
        (b'{"user_id": "\xff", "item_id": "i", "rating": 4}', "unreadable"),
        (b'{"user_id": "\\ud800", "item_id": "i", "rating": 4}', "unreadable"),
        (b'{"user_id": "u", "item_id": "i", "rating": NaN}', "unreadable"),
        (b'{"user_id": "u", "item_id": "i", "rating": 1e999}', "unreadable"),
        ({"item_id": "i", "rating": 4}, "user_id"),
        (GOOD | {"user_id": ""}, "user_id"),
        (GOOD | {"user_id": 4.5}, "user_id"),
        (GOOD | {"item_id": "x" * 257}, "256"),
        (GOOD | {"item_id": 10**300}, "256"),
        (GOOD | {"rating": 0}, "rating 0 is off the scale 1:5"),
        (GOOD | {"rating": 3.5}, "rating 3.5 is off the scale"),
        (GOOD | {"rating": True}, "rating"),
        (GOOD | {"rating": "nan"}, "not a number"),
        (GOOD | {"rating": None}, "rating is missing"),
        (GOOD | {"deleted": "perhaps"}, "deleted"),
        (GOOD | {"timestamp": "yesterday"}, "ISO 8601"),
        (GOOD | {"timestamp": "2999-01-01"}, "future"),
        (GOOD | {"timestamp": 1e300}, "future"),
        (GOOD | {"timestamp": 1_909_294_400_000_000}, "future"),
        (GOOD | {"timestamp": "0001-01-01T00:00:00+14:00"}, "before 1900"),
        (GOOD | {"category": [f"c{n}" for n in range(33)]}, "33 names"),
        (GOOD | {"category": "c" * 257}, "longer than 256"),
        pytest.param(GOOD | {"review": "x" * 300_000}, "over the limit", id="large"),
        pytest.param(nested(33), "nested", id="deep"),
        pytest.param(nested(100_000), "nested", id="very deep"),
    ],
)
def test_a_bad_record_is_refused_with_its_reason_and_its_neighbours_count(bad, reason):
    decoded = decode("ratings", [GOOD | {"rating": 1}, bad, GOOD | {"rating": 5}])
    assert list(decoded.refused) == [1]
    assert reason in decoded.refused[1]
    assert decoded.events.level.tolist() == [0, 4]
    assert decoded.rows.tolist() == [0, 2]


def test_records_keep_their_numbers_across_slices():
    events = [GOOD | {"item_id": f"i{row}"} for row in range(2 * SLICE_RECORDS + 2)]
    events[SLICE_RECORDS - 1], events[SLICE_RECORDS], events[-2] = b"{", b"{", GOOD | {"rating": 9}
    decoded = decode("ratings", events)
    assert sorted(decoded.refused) == [SLICE_RECORDS - 1, SLICE_RECORDS, len(events) - 2]
    assert decoded.off_scale == {len(events) - 2: 9}
    assert decoded.events.item.tolist() == [f"i{row}" for row in decoded.rows]
    assert len(decoded.rows) == len(events) - 3


def test_nesting_up_to_the_limit_and_brackets_in_text_are_accepted():
    assert len(columns("ratings", [nested(32), GOOD | {"review": '[{\\"' * 100}])) == 2


@pytest.mark.parametrize("kind", INPUTS)
def test_a_batch_of_nothing_but_bad_records(kind):
    decoded = decode(kind, [b"x", {}])
    assert (len(decoded.events), sorted(decoded.refused)) == (0, [0, 1])


def test_ids_are_text():
    events = columns("ratings", [GOOD | {"user_id": id_} for id_ in (42, "42", "007", " a/ß ")])
    assert events.user.tolist() == ["42", "42", "007", " a/ß "]


@pytest.mark.parametrize(
    ("written", "time"),
    [
        (1_709_294_400, NOON),
        (1_709_294_400.25, NOON + 250_000),
        (1_709_294_400_001, NOON + 1000),
        ("1709294400", NOON),
        ("2024-03-01T12:00:00", NOON),
        ("2024-03-01 12:00:00.000001Z", NOON + 1),
        ("2024-03-01T13:00:00+01:00", NOON),
        (None, RECORD_TIME),
        ("", RECORD_TIME),
    ],
)
def test_timestamps(written, time):
    assert columns("ratings", [GOOD | {"timestamp": written}]).time.tolist() == [time]


def test_categories():
    written = ["a", " a | b |a", ["a", " b|c"], [], "", " | ", None, 7]
    events = columns("ratings", [GOOD | {"category": category} for category in written])
    assert events.category.tolist() == ["a", "a|b", "a|b|c", "", "", "", "", "7"]


def test_a_withdrawal_needs_no_rating():
    events = columns("ratings", [GOOD | {"deleted": True, "rating": rating} for rating in (None, 0, 3)])
    assert events.level.tolist() == [WITHDRAWN] * 3


def test_half_stars_and_numbers_off_the_scale():
    decoded = decode("ratings", [GOOD | {"rating": rating} for rating in (0.5, "4.5", 5.5, "x")], Scale(0.5, 5, 0.5))
    assert (decoded.events.level.tolist(), decoded.off_scale) == ([0, 8], {2: 5.5})


def test_a_sites_own_field_names():
    names = (("user_id", "customer"), ("rating", "stars"))
    events = decode("ratings", [{"customer": "c", "item_id": "i", "stars": 2}], names=names).events
    assert (events.user.tolist(), events.level.tolist()) == (["c"], [1])
    assert json.loads(encode(events, Scale(), names)[0])["stars"] == 2
    with pytest.raises(InputError, match="--fields names user"):
        decode("ratings", [], names=(("user", "customer"),))


@pytest.mark.parametrize("kind", ["ratings", "choices", "catalog", "erasures"])
def test_encoded_events_decode_to_themselves(kind):
    events = columns(kind, messy_events(random.Random(0), 200)[kind])
    again = columns(kind, encode(events, Scale()))
    assert [column.tolist() for column in again.columns()] == [column.tolist() for column in events.columns()]
