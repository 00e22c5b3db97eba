import math
from collections import Counter, defaultdict
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from herdless.engine.facts.activity import Activity
from herdless.engine.facts.recent import Recent
from herdless.engine.recommending.arms import arms_of, arms_served
from herdless.engine.recommending.model import CrowdModel
from herdless.engine.recommending.recommender import Recommender
from herdless.engine.recommending.request import Request, Rules
from herdless.engine.refit import InMemory, refit_crowd, usable
from herdless.events.texts import keys_of
from herdless.settings.recommending import ARMS, RecommendingSettings, parse_split
from herdless_models.crowd.policies import POLICIES
from tests.support.shoppers import category_of, shoppers, site_of

DEFAULT = RecommendingSettings()
RATINGS, CHOICES = shoppers()
SITE = site_of(RATINGS, CHOICES)
HAD = defaultdict(set)
for user_id, item_id, *_ in RATINGS + CHOICES:
    HAD[user_id].add(item_id)
NOTHING = np.zeros(0, np.int64)
STRANGER = Activity(keys_of(["x"]), ["x"], np.array([0, 0]), keys_of([]), NOTHING, NOTHING, NOTHING.astype(bool))


@pytest.fixture(scope="module")
def fitted():
    return SITE.recommender(DEFAULT)


def serving(fitted, site=SITE, model=None, directory=None, recent=None, **settings):
    """With a look-up that gives only what it is asked for, as the service's does."""
    directory = directory or site.directory

    def lookup(keys):
        assert (keys[1:] > keys[:-1]).all()
        rows = directory.find(keys)
        return directory.take(rows[rows >= 0])

    recent = fitted.recent if recent is None else recent
    settings = replace(DEFAULT, **settings)
    model = None if model == "none" else model or fitted.model
    return Recommender(usable(model, lookup, fitted.scale, settings), recent, lookup, fitted.scale, settings)


def items_of(record):
    return [item.item_id for item in record.items]


def options_of(record):
    return [option.option for option in record.options]


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("model", ["own", "another policy's", "empty"])
def test_lists_are_full_distinct_and_hold_nothing_already_had(fitted, policy, model):
    if model == "own":
        fitted = SITE.recommender(replace(DEFAULT, policy=policy))
    model = "none" if model == "empty" else CrowdModel.from_bytes(fitted.model.to_bytes())
    records, _ = serving(fitted, model=model, policy=policy).recommend(SITE.activity)
    assert [record.user_id for record in records] == SITE.activity.names
    assert b"null" not in msgspec.json.encode(records)
    for record in records:
        assert record.policy == policy
        assert len(set(items_of(record)) - HAD[record.user_id]) == len(record.items) == 10
        assert len(set(options_of(record))) == 3
        assert [o.index for o in record.options] == pytest.approx(
            sorted(o.index for o in record.options)[::-1], abs=1e-5
        )
        assert all(1 <= entry.expected_rating <= 5 for entry in record.items + record.options)


def test_statistics_follow_their_definitions(fitted):
    chosen, sums = Counter((user, item) for user, item, *_ in CHOICES), defaultdict(lambda: np.zeros(4))
    stars = {(user, item): rating for user, item, rating, _ in RATINGS}
    for user, item in {*chosen, *stars}:
        options, x = category_of(item).split("|"), stars.get((user, item), 0) / 6
        for option in options:
            sums[user, option] += np.array([chosen[user, item] or 1, x > 0, x, math.log(x or 1)]) / len(options)
    crowd = {option: sum(s for (_, o), s in sums.items() if o == option) for _, option in list(sums)[:200]}
    statistics = fitted.statistics(SITE.activity)
    for row, user in enumerate(SITE.activity.names):
        own = {option: s for (u, option), s in sums.items() if u == user}
        span, names = slice(*statistics.starts[row : row + 2]), sorted(own, key=lambda name: keys_of([name])[0])
        choices, ratings, reward, log = np.array([own[name] for name in names]).T
        assert statistics.option[span].tolist() == keys_of(names).tolist()
        assert statistics.choices[span] == pytest.approx(choices)
        assert statistics.ratings[span] == pytest.approx(ratings)
        divisor = np.where(ratings > 0, ratings, np.nan)
        assert statistics.reward_mean[span] == pytest.approx(reward / divisor, nan_ok=True)
        assert statistics.log_reward_mean[span] == pytest.approx(log / divisor, nan_ok=True)
        usual = ratings @ [-crowd[name][3] / crowd[name][1] for name in names]
        assert statistics.distortion[row] == pytest.approx((0.1 - log.sum()) / (0.1 + usual))


def test_a_list_does_not_depend_on_the_batch_or_the_run(fitted):
    split = parse_split("crowd=1,popular=1")
    together, _ = serving(fitted, split=split).recommend(SITE.activity)
    again = serving(SITE.recommender(DEFAULT), split=split)
    for row in range(0, len(together), 7):
        assert again.recommend(SITE.activity.take(np.array([row])))[0] == [together[row]]
    assert again.recommend(SITE.activity.take(NOTHING))[0] == []


@pytest.mark.parametrize("request_", [Request(), Request(alike=True)])
def test_visitors_get_the_same_lists_together_as_apart_and_none_of_their_own_items(fitted, request_):
    named = [["1"], [], ["2", "1", "unknown"], ["30", "30"]]
    together = [record for _, record in fitted.for_visitors([*map(keys_of, named)], request_)]
    assert together == [fitted.for_visitors([keys_of(own)], request_)[0][1] for own in named]
    assert [len({*items_of(record)} - {*own}) for record, own in zip(together, named, strict=True) if own] == [10] * 3


def test_the_id_changes_exactly_when_the_list_does(fitted):
    before, _ = fitted.recommend(SITE.activity)
    after, _ = fitted.recommend(SITE.activity, Request(exclude=keys_of(["3"])))
    same = [(items_of(a), options_of(a)) == (items_of(b), options_of(b)) for a, b in zip(before, after, strict=True)]
    assert same == [a.recommendation_id == b.recommendation_id for a, b in zip(before, after, strict=True)]
    assert 0 < sum(same) < len(same)


def test_what_became_unavailable_since_the_fit_is_not_offered(fitted):
    gone = np.array([bool({"c0", "c1"} & set(text.split("|"))) for text in SITE.directory.category.tolist()])
    records, _ = serving(fitted, directory=replace(SITE.directory, available=~gone)).recommend(SITE.activity)
    for record in records:
        assert (len(record.items), len(record.options)) == (10, 3)
        assert not {"c0", "c1"} & {*options_of(record), *"|".join(map(category_of, items_of(record))).split("|")}


def test_a_user_who_has_had_nearly_everything_gets_the_rest():
    site = site_of(RATINGS + [("all", str(item), 5, 0) for item in range(120) if item not in (1, 2)])
    (record,) = (record for record in site.recommendations(DEFAULT) if record.user_id == "all")
    assert (sorted(items_of(record)), sorted(options_of(record))) == (["1", "2"], ["c1", "c2"])


@pytest.mark.parametrize("kind", ["ratings", "choices"])
def test_lists_are_personal(kind):
    site = SITE if kind == "ratings" else site_of([], [(user, item, time, False) for user, item, _, time in RATINGS])
    records = list(site.recommendations(replace(DEFAULT, no_exploration=True)))
    assert np.mean([int(item) % 2 == int(r.user_id) % 2 for r in records for item in items_of(r)]) > 0.8
    assert np.mean([int(r.options[0].option[1:]) % 2 == int(r.user_id) % 2 for r in records]) > 0.8
    assert {item.reason for record in records for item in record.items} <= {"similar", "popular"}


def test_a_better_score_lifts_an_item(fitted):
    def times_listed(score):
        scores = np.where(SITE.directory.keys == keys_of(["20"]), score, SITE.directory.score)
        directory = replace(SITE.directory, score=scores)
        model = refit_crowd(InMemory(SITE.activity, directory), fitted.scale, DEFAULT)
        records, _ = serving(fitted, model=model, directory=directory).recommend(SITE.activity)
        return sum("20" in items_of(record) for record in records)

    assert times_listed(5.0) > 2 * times_listed(1.0)


def test_a_stranger_gets_the_crowds_best_and_nothing_on_an_empty_site(fitted):
    (record,), statistics = fitted.recommend(STRANGER)
    disliked = {(user, item) for user, item, stars, _ in RATINGS if stars <= 2}
    people = Counter(item for _, item in {row[:2] for row in RATINGS + CHOICES} - disliked)
    most = [item for item, count in people.items() if count >= people.most_common(20)[-1][1]]
    assert set(items_of(record)) < set(most)
    assert statistics.distortion.tolist() == [1]
    (record,), _ = serving(fitted, model="none", recent=Recent.empty()).recommend(STRANGER)
    assert record.items == record.options == []


def test_new_items_and_options_get_a_chance(fitted):
    listed = site_of(RATINGS, CHOICES, catalog=[("unsold", "c1", 10**6)])
    assert any(r.items[-1].item_id == "unsold" and r.items[-1].reason == "new" for r in listed.recommendations(DEFAULT))
    later = site_of([*RATINGS, ("0", "999", 4, 10**6 + 1)], CHOICES, catalog=[("999", "novel", 10**6)])
    records, _ = serving(fitted, later, recent=Recent.of_activity(later.activity).newest()).recommend(later.activity)
    assert any("999" in items_of(record) for record in records)
    assert any("novel" in options_of(record) for record in records)


def test_a_request_may_narrow_the_items(fitted):
    recommender = serving(fitted)
    for record in recommender.recommend(SITE.activity, Request(4, rules=Rules("c2")))[0]:
        assert ["c2" in category_of(item).split("|") for item in items_of(record)] == [True] * 4
    for record in recommender.recommend(SITE.activity, Request(candidates=keys_of(["7", "8", "8", "119", "unknown"])))[
        0
    ]:
        assert sorted(items_of(record)) == sorted({"7", "8", "119"} - HAD[record.user_id])
    assert recommender.recommend(STRANGER, Request(rules=Rules("none such")))[0][0].items == []


@pytest.mark.parametrize("own_model", [True, False])
def test_items_as_options_may_be_chosen_again(fitted, own_model):
    model = SITE.recommender(replace(DEFAULT, options="item")).model if own_model else None
    for record in serving(fitted, model=model, options="item").recommend(SITE.activity)[0]:
        assert len(set(options_of(record)) & set(SITE.directory.name.values)) == 3
        assert len(set(items_of(record))) == 10
        if own_model:
            assert all((item.reason == "again") == (item.item_id in HAD[record.user_id]) for item in record.items[:-1])


def test_the_model_holds_no_user(fitted):
    packed = fitted.model.to_bytes()
    assert not any(key.tobytes() in packed for key in np.setdiff1d(SITE.activity.users, SITE.directory.keys))


def test_the_split_keeps_its_shares_in_every_shard_and_moves_few_users_when_it_grows():
    users = keys_of(list(map(str, range(40_000))))
    arm = arms_of(users, replace(DEFAULT, split=parse_split("crowd=10,popular=90")))
    for some in users % 8 == 0, users < 2**61:
        assert arm[some].mean() == pytest.approx(0.9, abs=0.02)
    assert (arms_of(users, replace(DEFAULT, split=parse_split("crowd=1,popular=1"))) <= arm).all()


@pytest.mark.parametrize("text", ["best=1", "crowd=0", "crowd=nan", "crowd=-1", "crowd=1,crowd=2", "crowd"])
def test_a_bad_split_is_refused(text):
    with pytest.raises(ValueError, match=r"crowd"):
        parse_split(text)


def test_a_lists_id_tells_its_arm_and_the_control_arm_gets_only_an_id(fitted):
    records, _ = serving(fitted, split=parse_split("crowd=1,popular=1,control=1")).recommend(SITE.activity)
    ids = np.array([int(record.recommendation_id, 16) for record in records], np.uint64)
    assert [ARMS[arm] for arm in arms_served(ids, SITE.activity.users)] == [record.policy for record in records]
    assert (arms_served(ids, np.roll(SITE.activity.users, 1)) == -1).all()
    assert {(r.policy, len(r.items), len(r.options)) for r in records} == {
        ("crowd", 10, 3),
        ("popular", 10, 3),
        ("control", 0, 0),
    }


def test_each_kernel_is_compiled_once_so_that_a_refit_leaves_it_ready_for_the_agents(fitted):
    from herdless.engine.recommending.summing import follow_pairs, pair_up, recent_departures, sum_by_option
    from herdless_models.crowd.placing import believe, place_users
    from herdless_models.ranking.candidates import gather

    stored = serving(fitted, model=CrowdModel.from_bytes(fitted.model.to_bytes()))
    requests = (
        Request(),
        Request(candidates=keys_of(["7"])),
        Request(alike=True),
        Request(rules=Rules(boosts={"c1": 2})),
    )
    for request in requests:
        stored.recommend(STRANGER, request), stored.recommend(SITE.activity, request)
        stored.for_visitors([keys_of(["7"]), keys_of([])], request)
    serving(fitted, model="none").recommend(SITE.activity)
    for kernel in gather, pair_up, follow_pairs, sum_by_option, recent_departures, place_users, believe:
        assert len(kernel.signatures) == 1
