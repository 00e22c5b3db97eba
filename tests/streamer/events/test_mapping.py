"""A site's own records, through a source's mapping."""

import json
import random
import tomllib
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest

from herdless.errors import InputError
from herdless.events.batches import WITHDRAWN
from herdless.events.decoding import Decoder
from herdless.events.encoding import encode
from herdless.settings.mapping import Mapping
from herdless.settings.scale import Scale
from tests.support.events import RECORD_TIME, decode

GOOD = {"user_id": "u", "item_id": "i", "rating": 4}


def mapped(kind, settings, *records, changes=False):
    """As JSON and as parsed records, which must agree."""
    decoder = Decoder(Mapping.from_table(kind, tomllib.loads(settings), changes), Scale())
    times, origins = np.full(len(records), RECORD_TIME), np.arange(1, len(records) + 1, dtype=np.uint64)
    decoded = decoder.decode([json.dumps(record).encode() for record in records], times, origins)
    converted = decoder.convert(records, times, origins)
    assert (encode(converted.events, Scale()), converted.refused) == (encode(decoded.events, Scale()), decoded.refused)
    return decoded


def test_paths_lead_into_records_and_a_name_with_dots_wins():
    records = [
        {"user_id": "u", "a": {"b": {"c": "nested"}}},
        {"user_id": "u", "a": {"b": {"c": "nested"}}, "a.b.c": "literal"},
        {"user_id": "u", "a": {"b.c": "inner literal"}},
        {"user_id": "u", "a.b": {"c": 7}},
        {"user_id": "u", "a": "text"},
    ]
    decoded = mapped("choices", 'fields.item_id = "a.b.c"', *records)
    assert decoded.events.item.tolist() == ["nested", "literal", "inner literal", "7"]
    assert list(decoded.refused) == [4]


def test_a_number_in_a_path_picks_an_element():
    record = {"user_id": "u", "cart": [{"sku": "first"}, {"sku": "second"}]}
    assert mapped("choices", 'fields.item_id = "cart.1.sku"', record).events.item.tolist() == ["second"]


def test_any_key_can_be_named():
    assert mapped(
        "choices", """fields.item_id = 'the "sku"'""", {"user_id": 1, 'the "sku"': 2}
    ).events.item.tolist() == ["2"]


def test_a_user_falls_back_to_an_anonymous_id_and_then_to_one_of_their_own():
    users = [
        {"id": "ann", "cookie": "c1"},
        {"id": None, "cookie": "c2"},
        {"id": 0, "cookie": "c3"},
        {"id": 0},
        {"id": 0},
        {},
    ]
    decoded = mapped(
        "choices", 'fields.user_id = ["id", "cookie"]\nanonymous = 0', *({"item_id": "i"} | u for u in users)
    )
    assert decoded.events.user.tolist()[:3] == ["ann", "c2", "c3"]
    assert len(set(decoded.events.user.tolist())) == 5
    assert list(decoded.refused) == [5]


def test_a_records_own_user_depends_on_that_record_alone():
    records = [{"item_id": "i", "rating": 5, "n": n} for n in range(3)]
    users = decode("ratings", records, names=(("user_id", "-"),)).events.user.tolist()
    assert len(set(users)) == 3
    assert decode("ratings", records[::-1], names=(("user_id", "-"),)).events.user.tolist() == users[::-1]


def test_versions_of_a_review_share_their_own_user():
    records = [{"item_id": "i", "rating": rating, "review_id": review} for rating, review in ((5, 1), (2, 1), (5, 2))]
    first, edited, other = mapped("ratings", 'fields.user_id = "-"', *records).events.user.tolist()
    assert first == edited != other


def test_unwanted_records_are_skipped_and_never_refused():
    records = [GOOD | {"status": "Approved", "meta": {"real": True}}, {"status": "spam"}, GOOD | {"status": "live"}, {}]
    decoded = mapped("ratings", 'where = { status = ["approved", "live"], meta.real = true }', *records)
    assert (decoded.rows.tolist(), decoded.skipped.tolist(), decoded.refused) == ([0], [1, 2, 3], {})


def test_an_order_is_a_choice_of_each_product_with_its_own_category():
    settings = """
    where.event = ["Order", "View"]
    values.kind = { Order = "purchase" }
    [fields]
    item_id = "p.products.sku|p.sku"
    category = "p.products.shelf|p.shelves"
    event_id = "id"
    kind = "event"
    """
    products = [{"sku": "tea", "shelf": "Drinks"}, {"sku": 7}]
    records = [
        {"event": "Order", "user_id": "u", "id": "o1", "p": {"products": products}},
        {"event": "Login", "user_id": "u"},
        {"event": "View", "user_id": "v", "id": "v1", "p": {"sku": "cake", "shelves": ["Food", "Sweet"]}},
        {"event": "Order", "user_id": "w", "p": {"products": [{"sku": "tea"}, {"price": 3}]}},
    ]
    decoded = mapped("choices", settings, *records)
    events = decoded.events
    assert list(zip(*(c.tolist() for c in (events.user, events.item, events.category, events.kind)), strict=True)) == [
        ("u", "tea", "Drinks", "purchase"),
        ("u", "7", "", "purchase"),
        ("v", "cake", "Food|Sweet", "View"),
    ]
    assert events.event_id.tolist() == ["o1/tea", "o1/7", "v1"]
    assert (decoded.rows.tolist(), decoded.skipped.tolist(), list(decoded.refused)) == ([0, 0, 2], [1], [3])


def test_a_plain_list_of_items_shares_the_records_categories():
    decoded = mapped("choices", "", {"user_id": "u", "item_id": ["a", "b"], "category": ["X", "Y"]})
    assert (decoded.events.item.tolist(), decoded.events.category.tolist()) == (["a", "b"], ["X|Y"] * 2)


def test_values_defaults_and_unrated():
    settings = """
    fields.weight = "verified"
    values = { rating = { good = 5, bad = 1 }, weight = { true = 1, false = 0.5 } }
    defaults.category = "Books"
    unrated = [0, ""]
    """
    ratings = [
        {"rating": "Good", "verified": False},
        {"rating": "bad"},
        {"rating": 0.0},
        {"rating": None},
        {"rating": 3},
    ]
    decoded = mapped("ratings", settings, *(GOOD | rating for rating in ratings), GOOD | {"rating": 0, "deleted": True})
    assert decoded.events.level.tolist() == [4, 0, 2, WITHDRAWN]
    assert decoded.events.details.weight.tolist() == [0.5, 1, 1, 1]
    assert (set(decoded.events.category.tolist()), decoded.skipped.tolist()) == ({"Books"}, [2, 3])


def test_a_changed_row_that_no_longer_counts_is_taken_back():
    rows = [
        {"ok": "yes"},
        {"ok": "no"},
        {"ok": "yes", "rating": None},
        {"ok": "yes", "__deleted": False, "gone": "2024-01-01"},
    ]
    settings = 'where.ok = "yes"\nfields.deleted = "gone"'
    decoded = mapped(
        "ratings", settings, *(GOOD | row for row in rows), {"__deleted": True, "__key": "7"}, changes=True
    )
    assert decoded.events.level.tolist() == [3, *[WITHDRAWN] * 4]
    items = mapped("catalog", settings, *(GOOD | row for row in rows[:2]), changes=True).events
    assert items.deleted.tolist() == [0, 1]


def test_a_registrys_types_are_read():
    record = {"user_id": UUID(int=1), "item_id": Decimal(7), "rating": Decimal("4.0")}
    moments = [datetime(2024, 3, 14, tzinfo=UTC), datetime(2024, 3, 14), date(2024, 3, 14)]
    decoder = Decoder(Mapping("ratings"), Scale())
    events = decoder.convert([record | {"timestamp": moment} for moment in moments], np.full(3, RECORD_TIME)).events
    assert events.time.tolist() == [1_710_374_400 * 10**6] * 3
    assert (events.user.tolist()[0], events.item.tolist()[0], events.level[0]) == (str(UUID(int=1)), "7", 3)


@pytest.mark.parametrize(
    ("record", "advice"),
    [
        (GOOD | {"rating": 0}, 'unrated = "0"'),
        (GOOD | {"rating": "n/a"}, 'unrated = "n/a"'),
        (GOOD | {"weight": "137lbs"}, 'fields.weight = "-"'),
        (GOOD | {"timestamp": "02/03/2024"}, 'dates = "day-first"'),
        ({"item_id": "i", "rating": 4}, 'anonymous = ""'),
    ],
)
def test_a_reason_names_a_setting_that_mends_it(record, advice):
    assert advice in mapped("ratings", "", record).refused[0]
    assert not mapped("ratings", advice, record).refused


@pytest.mark.parametrize(
    "settings", ['fields.stars = "x"', "fields = 3", 'dates = "soon"', "where.a = [[1]]", "values.rating = 5"]
)
def test_a_bad_mapping_is_refused(settings):
    with pytest.raises(InputError):
        Mapping.from_table("ratings", tomllib.loads(settings))


@pytest.mark.parametrize("seed", range(4))
def test_what_a_record_becomes_depends_on_no_other_record(seed):
    rng = random.Random(seed)
    odd = [None, "", "4", 4, 4.0, 1, 1.0, True, False, 10**17, 1e17, "x", [], ["a"], [1], [True], {"name": "n"}]

    def record():
        changed = rng.sample(["user_id", "item_id", "rating", "category", "timestamp", "deleted", "weight"], 2)
        return json.dumps(GOOD | {name: rng.choice(odd) for name in changed[: rng.randrange(3)]}).encode()

    def outcomes(decoder, values):
        decoded = decoder.decode(values, np.full(len(values), RECORD_TIME))
        accepted = dict(zip(decoded.rows.tolist(), encode(decoded.events, Scale()), strict=True))
        return [accepted.get(row) for row in range(len(values))]

    values, seasoned = [record() for _ in range(100)], Decoder(Mapping("ratings"), Scale())
    together = outcomes(Decoder(Mapping("ratings"), Scale()), values)
    assert together == [outcomes(seasoned, [value])[0] for value in values] == outcomes(seasoned, values)
    assert 20 < together.count(None) < 80
