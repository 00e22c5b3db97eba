import json
import re
import time

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest

from herdless.errors import InputError
from herdless.events.batches import UNSTATED, kind_of
from herdless.events.decoding import Decoder
from herdless.events.times import iso_times, now
from herdless.settings.mapping import Mapping
from herdless.settings.scale import Scale
from herdless.settings.service import INPUTS
from tests.streamer.files.samples import HALVES, micros, padded, read, rows


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("a,i,0,1,", "rating 0 is off the scale 1:5:0.5"),
        ("a,i,4.25,1,", "rating 4.25 is off the scale"),
        ("a,i,NaN,1,", "rating 'NaN' is not a number"),
        ("a,i,true,1,", "rating 'true' is not a number"),
        ("a,i,0_5,1,", "rating '0_5' is not a number"),
        ("a,i,\x1b[2J,1,", r"rating '\x1b[2J' is not a number"),
        ("a,,,1,", "item_id is missing"),
        (",i,5,1,", "user_id is missing"),
        ("NULL,i,5,1,", "user_id is missing"),
        ("a,9.78031E+12,5,1,", "item_id 9.78031E+12 was rounded by a spreadsheet"),
        (f"a,{'é' * 257},5,1,", "item_id is longer than 256 characters"),
        (f"a,i,5,1,{'|'.join(map(str, range(33)))}", "category has 33 names"),
    ],
)
def test_a_bad_row_is_skipped_with_its_line_and_reason(tmp_path, caplog, line, reason):
    ratings = read(tmp_path, padded("", line))
    assert len(ratings) == 100
    assert f"line 3: {reason}" in caplog.text
    assert ratings.item.values == ["i"]


def test_five_percent_may_be_refused_and_no_more(tmp_path, caplog):
    assert len(read(tmp_path, padded(*["a,i,x,1,"] * 15, good=285))) == 285
    assert re.findall(r"line (\d+)", caplog.text) == [str(line) for line in range(2, 12)]
    assert "and 5 more" in caplog.text
    with pytest.raises(InputError, match="15 of 299 rows are refused"):
        read(tmp_path, padded(*["a,i,x,1,"] * 15, good=284))


@pytest.mark.parametrize(
    ("ratings", "advice"),
    [
        ([0.5, 3.5, 5], "--scale 0.5:5:0.5 fits"),
        ([0, 7, 10], "--scale 0:10 fits"),
        ([0, 7, 10] * 500 + [999], "--scale 0:10 fits"),
        ([3.14159, 77], "from 3.14159 to 77 and fit no usual --scale"),
    ],
)
def test_a_wrong_scale_is_named_with_one_that_fits(tmp_path, ratings, advice):
    with pytest.raises(InputError, match=advice):
        read(tmp_path, "user,item,rating\n" + "".join(f"u,i,{rating}\n" for rating in ratings), scale=Scale())


def test_a_withdrawal_needs_no_rating(tmp_path):
    ratings = read(tmp_path, "user,item,rating,deleted\na,i,,TRUE\nb,i,0,1\nc,i,2,false\nd,i,3,\n")
    assert [row[2] for row in rows(ratings)] == [None, None, 2, 3]
    with pytest.raises(InputError, match="deleted is 'perhaps', not true or false"):
        read(tmp_path, "user,item,rating,deleted\na,i,5,perhaps\n")


ids = st.text(min_size=1, max_size=8) | st.sampled_from([" a ", "NULL", "1.5E+10", "\r\n", "\0"])
exported = st.tuples(ids, ids, st.sampled_from([None, 1, 4.5]), st.integers(-(10**15), 17 * 10**14))


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(exported, min_size=1, max_size=6))
def test_an_export_reads_back_exactly(tmp_path, events):
    lines = [
        {"user_id": user, "item_id": item, "timestamp": iso_times(np.array([moment]))[0]}
        | ({"rating": rating} if rating else {"deleted": True})
        for user, item, rating, moment in events
    ]
    content = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    assert [row[:4] for row in rows(read(tmp_path, content))] == events


odd_events = st.fixed_dictionaries(
    {
        "user_id": ids | st.integers(),
        "item_id": ids,
        "timestamp": st.sampled_from([5, 1.5e9, "1.7e9", 17 * 10**17, "1e3x", "14 Mar 2024", "2024-03-14T10:00+01"]),
    },
    optional={
        "rating": st.sampled_from([None, True, 0, 3, 4.5, 4.25, "2", "two", "4e0", "4,0", " 3 "]),
        "category": st.sampled_from([None, "", 7, " a||b|a", ["b", 7, " "], {}, "(no genres listed)", [["a"], []]]),
        "deleted": st.sampled_from([None, True, False, "yes", "false", 0, "2024-03-14", "perhaps"]),
        "weight": st.sampled_from([None, 0, "0.5", 2]),
    },
)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(odd_events, max_size=5))
def test_a_file_and_a_stream_accept_the_same_events(tmp_path, events):
    good = [{"user_id": "u", "item_id": "i", "rating": 5, "timestamp": 1}] * 100
    lines = [json.dumps(event).encode() for event in good + events]
    streamed = Decoder(Mapping("ratings"), HALVES).decode(lines, np.full(len(lines), now()))
    filed = read(tmp_path, b"\n".join(lines), anonymous="-")
    assert rows(filed) == rows(streamed.events)
    assert filed.details.tolist() == streamed.events.details.tolist()


def test_choices_keep_their_event_ids_and_echoes(tmp_path):
    choices = read(tmp_path, "user,item,event_id,recommendation_id\na,i,007,r1\nb,i,,\n", "choices")
    assert choices.event_id.tolist() == ["007", ""]
    assert choices.echoed.tolist() == [True, False]


def test_a_catalogue_says_what_is_available_and_its_dates_are_not_event_times(tmp_path):
    catalog = read(tmp_path, "id,name,in stock,date\n1,Emma,yes,1815-12-23\n2,,0,\n3,Up,,\n", "catalog")
    assert catalog.title.tolist() == ["Emma", "", "Up"]
    assert catalog.available.tolist() == [1, 0, UNSTATED]
    assert catalog.time.tolist() == [1, 2, 3]


def test_erasures_go_by_id_or_hash_and_default_to_now(tmp_path):
    before = time.time_ns() // 1000
    content = '{"user_hash":"ff000000000000a1","timestamp":"2024-03-14T00:00:00Z"}\n{"user_id":42}\n'
    erasures = read(tmp_path, content, "erasures")
    assert erasures.user.tolist() == ["", "42"]
    assert erasures.key.tolist() == [0xFF000000000000A1, xxh3_64_intdigest(b"42")]
    assert erasures.time[0] == micros(2024, 3, 14)
    assert erasures.time[1] >= before
    assert read(tmp_path, 'user_id\n"a;b"\nc\n', "erasures").user.tolist() == ["a;b", "c"]
    with pytest.raises(InputError, match="not 16 hexadecimal digits"):
        read(tmp_path, "user_hash\nff\n", "erasures")


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("content", ["", "\n", "[]", "user_id,item_id,rating,recommendation_id,start,end,verdict\n"])
def test_a_file_without_rows_gives_no_events(tmp_path, kind, content):
    events = read(tmp_path, content, kind)
    assert kind_of(events) == kind
    assert len(events) == 0
