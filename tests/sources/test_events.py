"""Sources whose records are events, and the settings that describe them."""

import json
import tomllib

import pytest

from herdless.errors import InputError
from herdless.settings.mapping import Mapping
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings
from herdless.sources.advice import advice
from herdless.sources.sampling import Sample
from tests.sources.recipes import recipe
from tests.sources.records import Read, log

CLICKS = recipe("a clickstream")


def test_one_topic_feeds_several_kinds_and_what_none_wants_is_skipped():
    read = Read(tomllib.loads(CLICKS["toml"])["sources"], log(*CLICKS["json"].encode().splitlines(), b"{"))
    chosen = [("a7", "lamp", "view"), ("ann", "lamp", "purchase"), ("ann", "desk", "purchase")]
    assert read.events("choices", "user_id", "item_id", "kind") == chosen
    assert (read.ratings, read.skipped) == ({("desk", 4): 1}, 1)
    assert [reason.count("unreadable") for reason in read.reasons] == [1]


def test_anonymous_records_get_the_same_users_however_they_are_batched():
    source, records = {"kind": "ratings", "fields": {"user_id": "-"}}, log(*[{"item_id": "mug", "rating": 4}] * 5)
    users = Read([source], records).events("ratings", "user_id")
    assert len(set(users)) == 5
    assert Read([source], records, at_once=2).events("ratings", "user_id") == users


@pytest.mark.parametrize("key", [b"007", b'"007"', {"sku": "007"}, {"schema": {"type": "string"}, "payload": "007"}])
def test_a_tombstone_deletes_an_item_until_its_next_record(key):
    source = {"kind": "catalog", "fields": {"item_id": "product.sku"}, "where": {"shop": "de"}}
    entry = key, {"product": {"sku": "007"}, "title": "Mug", "shop": "de"}
    assert Read([source], log(entry, (key, None))).titles == {}
    assert Read([source], log(entry, (key, None), entry)).titles == {"007": "Mug"}


@pytest.mark.parametrize("key", [None, {"id": 1}, (7).to_bytes(8)])
def test_a_tombstone_that_names_no_item_is_refused(key):
    assert "tombstone's key" in Read([{"kind": "catalog"}], log((key, None))).reasons[0]


def test_a_column_that_marks_removed_rows_is_pointed_out_and_the_advice_works():
    rows = [{"user_id": "ann", "item_id": "mug", "rating": 4, "deleted_at": when} for when in (None, "2024-03-14")]
    source = {"kind": "ratings"}
    (message,) = advice(Sample([], None, rows, False), Mapping("ratings"), None, [], Scale())
    advised = tomllib.loads(message.partition(", give ")[2])
    assert Read([source | advised], log(rows[0])).ratings == {("mug", 4): 1}
    assert Read([source | advised], log(*rows)).ratings == {}


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ({"topic": "t"}, "two brackets"),
        ([{"kind": "ratings"}], "source 1: it needs the name of one topic"),
        ([{"topic": "t", "kind": ["reviews"]}], "kind must be ratings or choices"),
        ([{"topic": "t", "kind": "ratings", "field": {}}], "try fields"),
        ([{"topic": "t", "kind": "ratings", "schema_registry": "x"}], "go above the first"),
        ([{"topic": "t", "kind": "ratings", "fields": {"stars": "x"}}], "no field stars"),
        ([{"topic": "t", "kind": "ratings"}, {"topic": "t", "kind": "choices", "format": "avro"}], "source 2: .* same"),
        ([{"topic": "herdless.ratings", "kind": "ratings"}], "another job"),
        ([{"topic": "herdless.scores", "kind": "catalog"}], "another job"),
    ],
)
def test_a_bad_source_is_explained(sources, message):
    with pytest.raises(InputError, match=message):
        ConnectionSettings(sources=json.dumps(sources))
