import json

import numpy as np
import pytest
from scipy.stats import norm

from herdless.engine.recommending.arms import arms_of, signed
from herdless.errors import InputError
from herdless.evaluation.live import MEASURES, compare_arms
from herdless.events.texts import keys_of
from herdless.settings.recommending import RecommendingSettings, parse_split
from herdless.settings.scale import Scale
from tests.support.shop import START, shop

SPLIT = "crowd=1,control=1"
SINCE = (START + 50) * 10**6


def settings(split=""):
    return RecommendingSettings(split=parse_split(split))


def split_site(users):
    """Each user is shown items 3 and 1, and chooses and rates 1 and 2. Item 1 came of the list for some."""
    names = list(map(str, range(users)))
    keys = keys_of(names)
    arms = arms_of(keys, settings(SPLIT))
    ids = [f"{n:016x}" for n in np.where(arms, signed(keys, keys, "control"), signed(keys, keys, "crowd")).tolist()]
    took = np.arange(users) % 5 < np.where(arms, 1, 3)
    choices = [
        {"user_id": user, "item_id": item, "timestamp": START + 100}
        | ({"recommendation_id": id_} if t and item == "1" else {})
        for user, id_, t in zip(names, ids, took, strict=True)
        for item in "12"
    ]
    ratings = [(user, item, 5 if item == "1" else 2, 200) for user in names for item in "12"]
    shown = [(user, id_, ["3", "1"], second) for user, id_ in zip(names, ids, strict=True) for second in (90, 95)]
    return ratings, choices, shown, arms, took


RATINGS, CHOICES, SHOWN, ARM, TOOK = split_site(400)


def pages(**events):
    activity = shop([*RATINGS, ("0", "3", 1, 0), ("old", "3", 1, 0)], **events).activity
    return [activity.take(rows) for rows in np.array_split(np.arange(len(activity)), 3)]


def test_arms_are_compared_from_the_start_of_the_split():
    results = compare_arms(pages(choices=CHOICES), Scale(), settings(SPLIT), SINCE)
    uptake, per_user, from_lists, overall = (next(r for r in results if r.measure == m) for m in MEASURES[:4])
    first = TOOK[ARM == 0]
    assert (uptake.users, uptake.value) == (len(first), pytest.approx(50 * first.mean()))
    assert per_user.high - per_user.value == pytest.approx(norm.ppf(0.95) * first.std(ddof=1) / len(first) ** 0.5)
    assert 0 < uptake.difference_low < 50 * (first.mean() - TOOK[ARM == 1].mean()) < uptake.difference_high
    assert (from_lists.value, overall.value) == (5, 3.5)
    assert not [r for r in results if "click" in r.measure]


def test_impressions_give_the_arms_and_their_click_through_by_position():
    results = compare_arms(pages(choices=CHOICES, impressions=SHOWN), Scale(), settings(), SINCE)
    assert [r.policy for r in results[:2]] == ["crowd", "control"]
    for place, arm in enumerate(["crowd", "control"]):
        rate, found = 100 * TOOK[place == ARM].mean(), {r.measure: r.value for r in results if r.policy == arm}
        assert {name: value for name, value in found.items() if "click" in name} == pytest.approx(
            {"click-through, %": rate / 2, "click-through at 1, %": 0, "click-through at 2, %": rate}
        )


@pytest.mark.parametrize("told", ["crowd=9,control=1", "crowd=1,popular=1", "control=1,crowd=1"])
def test_a_split_that_was_not_served_is_refused(told):
    with pytest.raises(InputError, match="not the split that was served"):
        compare_arms(pages(choices=CHOICES), Scale(), settings(told), SINCE)


@pytest.mark.parametrize("told", ["", SPLIT])
def test_nothing_is_reported_without_a_sign_of_what_was_served(told):
    foreign = [choice | {"recommendation_id": "r"} for choice in CHOICES]
    for given in [], pages(choices=foreign):
        with pytest.raises(InputError, match="recommendation_id"):
            compare_arms(given, Scale(), settings(told), SINCE)


@pytest.mark.service
def test_a_running_split_is_reported(site):
    _, choices, _, arms, took = split_site(60)
    site.start_worker("--split", SPLIT)
    site.produce("choices", choices)
    site.settle()
    site.run("evaluate", "live", "--split", SPLIT, "--out", "arms.jsonl")
    results = [json.loads(line) for line in (site.folder / "arms.jsonl").read_text().splitlines()]
    assert [r["value"] for r in results[:2]] == pytest.approx([50 * took[arms == arm].mean() for arm in (0, 1)])
