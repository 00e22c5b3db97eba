"""Debezium's records, captured and invented."""

import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from herdless.sources.order import Inbound
from tests.sources.captured import captured, truth
from tests.sources.debezium import FORMS
from tests.sources.recipes import debezium_config
from tests.sources.records import TIME, Read, Record, log

REVIEWS, PRODUCTS = tomllib.loads(debezium_config("pg"))["sources"]
HALF_STARS = "1:5:0.5"
RATINGS = {"kind": "ratings", "envelope": "debezium"}
CATALOG = {"kind": "catalog", "envelope": "debezium"}


def row(rating, item="mug", user="ann", **more):
    return {"user_id": user, "item_id": item, "rating": rating, "timestamp": "2024-03-14", **more}


def change(after, before=None):
    return {"before": before, "after": after, "op": "u" if after else "d", "source": {}}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("at_once", [37, 10**6])
def test_captured_changes_end_as_in_sql(form, at_once):
    reviews = Read([REVIEWS], captured(form, "reviews"), HALF_STARS, at_once)
    products = Read([PRODUCTS], captured(form, "products"), HALF_STARS, at_once)
    assert (reviews.reasons, reviews.histograms) == ([], truth()["histograms"])
    assert (products.reasons, products.titles) == ([], truth()["titles"])


@pytest.mark.parametrize("form", FORMS)
def test_times_in_days_and_in_finer_units_agree(form):
    def days(column):
        source = REVIEWS | {"fields": REVIEWS["fields"] | {"timestamp": column}}
        events = Read([source], captured(form, "reviews"), HALF_STARS).events("ratings", "timestamp", "rating")
        return [time for time, rating in events if rating and time < "2025"]

    exact = days("created_at")
    assert len(exact) > 100
    assert all(time.endswith(".535897Z") for time in exact)
    assert days("written_on") == [f"{time[:10]}T00:00:00.000000Z" for time in exact]


def test_a_change_of_converter_counts_nothing_twice():
    first, then = captured("wrapped", "reviews"), captured("flat-bare", "reviews")
    half = [record for record in first if record.offset < 80]
    again = [record._replace(offset=record.offset + 1000) for record in then]
    assert Read([REVIEWS], half + again, HALF_STARS).histograms == truth()["histograms"]


@pytest.mark.parametrize(
    ("key", "deletion"),
    [(b"7", None), (b"Struct{id=7}", None), ({"id": 7}, {"__deleted": True}), ({"id": "7"}, {"id": 7, "__op": "d"})],
)
def test_a_key_names_the_same_row_in_any_form(key, deletion):
    records = log(({"id": 7}, change(row(5))), ({"id": 8}, change(row(3, user="bob"))), (key, deletion))
    assert Read([RATINGS], records).ratings == {("mug", 3): 1}


def test_the_later_version_stands_though_its_clock_is_behind_or_its_partition_is_new():
    first, second, third = log(*((b"1", change(row(rating))) for rating in (5, 4, 2)))
    behind = [first._replace(offset=900), second._replace(offset=901, timestamp=TIME - 60_000)]
    assert Read([RATINGS], behind, at_once=1).ratings == {("mug", 4): 1}
    moved = third._replace(partition=3, offset=0, timestamp=TIME + 1)
    assert Read([RATINGS], [moved, *behind], at_once=1).ratings == {("mug", 2): 1}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(-1, 4) | st.just(2**62)), min_size=2), st.data())
def test_positions_rise_and_do_not_depend_on_batching(steps, data):
    offsets = [sum(gap for gap, _ in steps[: number + 1]) for number in range(len(steps))]
    records = [Record(b"", None, offset, time) for offset, (_, time) in zip(offsets, steps, strict=True)]
    whole, bases = Inbound.of("t", {0: records}, {}).positions.tolist(), {}
    cut = data.draw(st.integers(1, len(records) - 1))
    parts = [Inbound.of("t", {0: part}, bases).positions.tolist() for part in (records[:cut], records[cut:])]
    assert parts[0] + parts[1] == whole == sorted(set(whole))


def test_a_refused_version_takes_back_the_one_before():
    read = Read([RATINGS], log((b"1", change(row(5))), (b"2", change(row(3, user="bob"))), (b"1", change(row(9)))))
    assert (len(read.reasons), read.ratings) == (1, {("mug", 3): 1})


def test_a_renamed_column_is_no_silent_withdrawal():
    source, renamed = RATINGS | {"where": {"shown": True}}, row(5, shown=True)
    renamed["stars"] = renamed.pop("rating")
    read = Read([source], log((b"1", change(renamed)), (b"2", change(row(5))), (b"3", change(row(None, shown=None)))))
    assert read.reasons == ["the row has no rating; change fields.rating", "the row has no shown; change where"]


def test_a_table_without_a_key_follows_its_full_old_rows():
    moves = change(row(5)), change(row(2), row(5)), change(row(2, "cup"), row(2)), change(row(4, user="bob"))
    assert Read([RATINGS], log(*moves)).ratings == {("cup", 2): 1, ("mug", 4): 1}
    assert Read([RATINGS], log(*moves, change(None, row(2, "cup")))).ratings == {("mug", 4): 1}
    assert 'fields.review_id = "id"' in Read([RATINGS], log(change(None, {"id": 1}))).reasons[0]
    by_id = RATINGS | {"fields": {"review_id": "id"}}
    assert Read(
        [by_id], log(change(row(5, id=1)), change(row(3, id=2, user="b")), change(None, {"id": 1}))
    ).ratings == {("mug", 3): 1}


def test_two_sources_may_split_a_tables_rows_or_read_two_ratings_from_each():
    split = [
        RATINGS | {"where": {"verified": flag}, "defaults": {"weight": 1 if flag else 0.5}} for flag in (True, False)
    ]
    records = log((b"1", change(row(5, verified=False))), (b"1", change(row(4, verified=True))))
    assert Read(split, records).ratings == {("mug", 4): 1}
    seller = RATINGS | {"fields": {"item_id": "seller", "rating": "extra.service"}}
    records = log((b"1", change(row(5, seller="acme", extra='{"service": 2}'))))
    assert Read([RATINGS, seller], records).ratings == {("mug", 5): 1, ("acme", 2): 1}


def test_a_decimal_without_a_schema_is_refused_where_its_point_is_open_and_the_advice_works():
    records = log((b"1", change(row("Mg=="))), (b"2", change(row({"scale": 2, "value": "AcI="}, "cup"))))
    read = Read([RATINGS], records, "0.5:5:0.5")
    assert read.ratings == {("cup", 4.5): 1}
    advised = tomllib.loads(read.reasons[0].partition(", set ")[2])
    assert Read([RATINGS | advised], records, "0.5:5:0.5").ratings == {("mug", 5): 1, ("cup", 4.5): 1}


def test_an_updated_order_is_one_purchase_and_its_deletion_is_skipped():
    order = {"user_id": "ann", "item_id": "mug"}
    read = Read([RATINGS | {"kind": "choices"}], log((b"1", change(order)), (b"1", change(order)), (b"1", None)))
    assert (len(set(read.events("choices", "event_id"))), read.skipped, read.reasons) == (1, 1, [])


def test_a_title_that_debezium_does_not_repeat_stays():
    versions = [{"item_id": "mug", "title": title} for title in ("Mug", "Big mug", "__debezium_unavailable_value")]
    assert Read([CATALOG], log(*((b"mug", change(each)) for each in versions))).titles == {"mug": "Big mug"}


def test_deleting_an_item_that_the_key_does_not_name_says_how_to_mend_that():
    deletion = {"id": 1}, change(None, {"id": 1, "sku": 0})
    read = Read([CATALOG | {"fields": {"item_id": "sku"}}], log(({"id": 2}, change({"sku": 0})), deletion))
    assert read.titles == {"0": ""}
    assert "message.key.columns" in read.reasons[0]


@pytest.mark.parametrize("value", [b"", b"[]", b"4", b'{"schema":{"type":1},"payload":', {"op": "t", "source": {}}])
def test_what_is_no_change_is_refused_and_takes_nothing_back(value):
    read = Read([RATINGS], log((b"1", change(row(5))), (b"1", value)))
    assert (len(read.reasons), read.ratings) == (1, {("mug", 5): 1})


def test_a_change_on_a_source_without_an_envelope_names_that_setting():
    read = Read(
        [{"kind": "ratings"}], log(change(row(5)), (b"1", None), json.dumps({"schema": {}, "payload": {}}).encode())
    )
    assert ['envelope = "debezium"' in reason for reason in read.reasons] == [True] * 3
