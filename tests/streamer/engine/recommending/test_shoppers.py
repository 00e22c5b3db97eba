"""What any shopper would expect of a list, under the default settings."""

from collections import Counter

import numpy as np
import pytest

from herdless.engine.facts.users import Users
from herdless.engine.recommending.request import Request, Rules
from herdless.events.texts import keys_of
from herdless.settings.recommending import RecommendingSettings, parse_kinds
from tests.support.shop import DAY, HOUR, START, ids, lists_of, shop

STRANGER = Users.new(keys_of(["stranger"])).activity()
END = 300 * 600


def crowd(users=300, shelves=("slasher", "comedy", "drama"), each=20):
    """Everyone keeps to one shelf, and likes six of its items."""
    random = np.random.default_rng(0)
    chance = 1 / (np.arange(each) + 5)
    return [
        (f"u{user}", f"{shelves[user % len(shelves)]}{item}", int(random.integers(4, 6)), 600 * user + place)
        for user in range(users)
        for place, item in enumerate(random.choice(each, 6, replace=False, p=chance / chance.sum()))
    ]


def catalog_of(events, **more):
    return [{"item_id": item, "category": item.rstrip("0123456789"), **more} for item in {row[1] for row in events}]


def for_stranger(site, request=None, **settings):
    return site.recommender(RecommendingSettings(**settings)).recommend(STRANGER, request or Request())[0][0]


CROWD = crowd()


@pytest.mark.parametrize("with_categories", [True, False])
def test_who_hates_what_another_loves_gets_something_else(with_categories):
    own = [(user, f"slasher{n}", stars, END + n) for user, stars in [("fan", 5), ("hater", 1)] for n in range(8)]
    lists = lists_of(shop(CROWD + own, catalog=catalog_of(CROWD) if with_categories else []))
    fan, hater = (sum("slasher" in item for item in ids(lists[user])) for user in ("fan", "hater"))
    assert (fan >= 9, hater, len(lists["hater"].items)) == (True, 0, 10)
    assert {item.because for item in lists["fan"].items if item.reason == "similar"} <= {row[1] for row in own}
    assert lists["fan"].items[0].because


def test_an_item_that_everyone_chooses_and_hates_is_never_offered():
    told = [
        (f"t{n}", item, stars, END + 9 * n + k)
        for n in range(100)
        for k, (item, stars) in enumerate([("a", 5), ("b", 5), ("dud", 1)])
    ]
    gems = [(f"t{n}", "gem", 5, END + 9 * n + 3) for n in range(0, 100, 5)]
    lists = lists_of(shop([*CROWD, *told, *gems, ("me", "a", 5, END + 999), ("me", "b", 5, END + 1000)]))
    assert ids(lists["me"])[0] == "gem"
    assert not [user for user, record in lists.items() if "dud" in ids(record)]


@pytest.mark.parametrize("ahead", [0, 9 * HOUR])
@pytest.mark.parametrize("policy", ["crowd", "popular"])
def test_one_users_clicks_make_nothing_popular(ahead, policy):
    clicks = [("pusher", f"pushed{n % 3}", END + ahead + n) for n in range(900)]
    lists = lists_of(shop(CROWD, clicks), policy=policy, no_exploration=True)
    assert not [user for user, record in lists.items() if user != "pusher" and "pushed" in "".join(ids(record))]


def test_one_users_clicks_on_many_items_do_not_crowd_out_the_rest():
    clicks = [("crawler", f"page{n}", END + n) for n in range(9000)]
    crawled, plain = (ids(for_stranger(shop(CROWD, given), policy="popular")) for given in (clicks, []))
    assert "page" not in "".join(crawled)
    assert len({*crawled} & {*plain}) >= 9


@pytest.mark.parametrize("policy", ["crowd", "popular"])
def test_a_review_bomb_does_not_make_its_victim_popular(policy):
    honest = [(f"u{n}", "victim", 5, 600 * n + 7) for n in range(0, 90, 6)]
    site = shop([*CROWD, *honest, *((f"foe{n}", "victim", 1, END + n) for n in range(20))])
    assert "victim" not in ids(for_stranger(site, policy=policy))


def test_a_review_bomb_hardly_lowers_its_victims_expected_rating():
    def expected(events):
        (item,) = for_stranger(shop(events), Request(candidates=keys_of(["victim"]))).items
        return item.expected_rating

    honest = [*CROWD, *((f"u{n}", "victim", 4 + n % 2, 600 * n + 7) for n in range(0, 240, 3))]
    raw_fall = 4.5 - (80 * 4.5 + 40) / 120
    assert (
        expected(honest) - expected([*honest, *((f"foe{n}", "victim", 1, END + n) for n in range(40))]) < raw_fall / 3
    )


@pytest.mark.parametrize("policy", ["crowd", "popular"])
@pytest.mark.parametrize("fitted_before", [False, True])
def test_a_five_star_campaign_does_not_make_its_item_popular(policy, fitted_before):
    honest = [*CROWD, *((f"u{n}", "pushed", 2 + n % 2, 600 * n + 7) for n in range(0, 300, 11))]
    site = shop([*honest, *((f"friend{n}", "pushed", 5, END + n) for n in range(60))])
    recommender = site.recommender(settings := RecommendingSettings(policy=policy))
    if fitted_before:
        recommender.model = shop(honest).recommender(settings).model
    assert "pushed" not in ids(recommender.lists(STRANGER)[0])[:5]


def test_an_option_that_people_rate_well_but_decline_is_not_everyones_first():
    buffs = [(f"buff{n}", f"documentary{(n + k) % 20}", 5, 600 * n + k) for n in range(8) for k in range(6)]
    events = [(user, item, 4, second) for user, item, _, second in crowd(shelves="abcdef", each=12)]
    events += [("devotee", f"a{n}", 4, END + n) for n in range(10)] + buffs
    lists = lists_of(shop(events, catalog=catalog_of(events)))
    first = Counter(record.options[0].option for user, record in lists.items() if user[0] == "u")
    assert first["documentary"] < 0.05 * first.total()
    assert (lists["devotee"].options[0].option, lists["buff0"].options[0].option) == ("a", "documentary")


@pytest.mark.parametrize(("options", "interval"), [("category", 7 * DAY), ("category", 7 * HOUR), ("item", 7 * DAY)])
def test_what_is_bought_often_is_offered_again_and_what_is_bought_once_is_not(options, interval):
    random = np.random.default_rng(1)
    once = [random.permutation(60) for _ in range(40)]
    bought = [
        (f"u{user}", item, interval * week + 600 * user)
        for user in range(40)
        for week in range(8)
        for item in ("milk", f"tool{once[user][week]}")
    ]
    for user, record in lists_of(shop(choices=bought), options=options, no_exploration=True).items():
        assert (record.items[0].item_id, record.items[0].reason) == ("milk", "again")
        assert options == "item" or not {f"tool{n}" for n in once[int(user[1:])][:8]} & set(ids(record))


@pytest.mark.parametrize(
    ("look", "buy", "kinds"),
    [("view", "purchase", ""), ("angesehen", "gekauft", ""), ("purchase", "view", "purchase=0.2,view=1")],
)
def test_a_view_does_not_rule_an_item_out_and_a_purchase_does(look, buy, kinds):
    looks = [(user, item, second, look) for user, item, _, second in CROWD]
    buys = [(user, item, second + 60, buy) for user, item, second, _ in looks[::6]]
    site, settings = shop(choices=looks + buys), RecommendingSettings(kinds=parse_kinds(kinds))
    recommender = site.recommender(settings)
    assert recommender.model.kinds.of(keys_of([look, buy])) == pytest.approx([0.2 if kinds else 6**-0.5, 1], abs=0.01)
    records = {record.user_id: record for record in recommender.recommend(site.activity, Request(count=60))[0]}
    assert not [user for user, item, *_ in buys if item in ids(records[user])]
    assert all(
        {item.reason for item in records[user].items if item.item_id == viewed} == {"viewed"}
        for user, viewed, *_ in looks[1::6]
    )


def test_new_items_go_to_those_who_choose_their_category_and_old_ones_are_not_new():
    events = [(user, item, stars, 100 * DAY + second) for user, item, stars, second in CROWD]
    events.append(("u0", "comedy-classic", 5, 100 * DAY + END))
    catalog = [*catalog_of(CROWD), {"item_id": "dusty", "category": "drama"}]
    catalog.append({"item_id": "premiere", "category": "drama", "timestamp": START + 100 * DAY + END})
    lists = lists_of(shop(events, catalog=catalog))
    new = [
        (int(user[1:]) % 3, item.item_id)
        for user, record in lists.items()
        for item in record.items
        if item.reason == "new"
    ]
    assert set(new) == {(2, "premiere")}
    assert len(new) > 3


def test_an_item_that_a_user_keeps_ignoring_gives_way():
    first = ids(lists_of(shop(CROWD))["u0"])[0]

    def place(seconds):
        listed = ids(lists_of(shop(CROWD, impressions=[("u0", "r", [first], END + s) for s in seconds]))["u0"])
        return [*listed, first].index(first)

    assert place(range(20)) == 0
    assert place(range(0, 20 * DAY, DAY)) == 10


@pytest.fixture(scope="module")
def tagged():
    """Items are of region de or fr by turns, and of one of four brands. `slasher0` is deleted."""
    catalog = [
        entry | {"tags": [f"region:{['de', 'fr'][n % 2]}", f"brand:{n % 4}"], "deleted": entry["item_id"] == "slasher0"}
        for entry in catalog_of(CROWD)
        for n in [number(entry["item_id"])]
    ]
    site = shop(CROWD, catalog=catalog)
    recommender, some = site.recommender(RecommendingSettings()), site.activity.take(np.arange(30))
    return lambda **rules: [ids(record) for record in recommender.recommend(some, Request(rules=Rules(**rules)))[0]]


def number(item):
    return int(item.lstrip("abcdefghijklmnopqrstuvwxyz"))


def test_a_deleted_item_is_in_no_list(tagged):
    assert not [items for items in tagged() if "slasher0" in items]


def test_tags_filter_a_list(tagged):
    for rules, brands in [
        ({"tags": (("region:de",),)}, {0, 2}),
        ({"tags": (("region:de",), ("brand:0", "brand:1"))}, {0}),
        ({"not_tags": ("brand:3", "brand:2")}, {0, 1}),
    ]:
        lists = tagged(**rules)
        assert {number(item) % 4 for items in lists for item in items} == brands
        assert min(map(len, lists)) >= 10
    assert not any(tagged(tags=(("region:it",),)))


def test_a_boost_lifts_a_tag_or_category(tagged):
    plain, boosted = (
        sum(number(i) % 4 == 1 for items in tagged(boosts={"brand:1": f}) for i in items[:3]) for f in (1, 5)
    )
    assert boosted > 1.5 * plain
    assert all("drama" in items[0] for items in tagged(boosts={"drama": 1e9}))


def test_limits_spread_a_list(tagged):
    for items in tagged(per_category=3):
        assert sorted(Counter(item.rstrip("0123456789") for item in items).values()) == [3, 3, 3]
    for items in tagged(per_tag={"brand:": 2}):
        assert sorted(Counter(number(item) % 4 for item in items).values()) == [2, 2, 2, 2]
