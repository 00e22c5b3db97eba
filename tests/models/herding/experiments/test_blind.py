import hashlib

import numpy as np
import pytest

from herdless_models.herding.experiments.assignment import are_blind
from herdless_models.herding.experiments.reporting import flaws
from herdless_models.herding.histories import Histories
from tests.models.herding.experiments.sites import miss, site, studied


def test_the_assignment_is_the_documented_hash():
    users = ["alice", "Zoë", "", *map(str, range(5000))]
    lots = np.array([int(hashlib.sha256(f"herdless-blind:{user}".encode()).hexdigest()[:8], 16) for user in users])
    for share in (0, 0.1, 0.5, 1):
        assert are_blind(users, share).tolist() == (lots < share * 2**32).tolist()
    assert are_blind(users, 0.1).mean() == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(("pull", "lift"), [(0, 0), (0.3, 0), (0, 0.2)])
def test_errors_are_honest_though_each_rater_is_on_one_side_with_all_their_ratings(pull, lift):
    studies = [studied(site(seed, 300, 20, pull, lift, hides=0.2, raters=1000)) for seed in range(40)]
    misses = np.array([[miss(study.blind.pull, pull), miss(study.blind.lift, lift)] for study in studies])
    assert np.abs(misses.mean(axis=0)).max() < 0.5
    assert 0.7 < misses.std(axis=0).min() <= misses.std(axis=0).max() < 1.35
    assert sum(bool(flaws(study)) for study in studies) <= 1


def test_raters_who_conform_come_closer_to_the_average():
    assert studied(site(0, pull=0.4, hides=0.2)).blind.closeness.site.value[0] == pytest.approx(0.3, abs=0.07)
    assert abs(miss(studied(site(0, hides=0.2)).blind.closeness, 0)) < 3


def test_a_trend_is_no_lift_though_the_experiment_starts_late_and_grows():
    histories = site(1, trend=-0.04, hides=lambda day, _, lot: lot < np.select([day < 10, day < 20], [0, 0.05], 0.5))
    blind = histories.column("blind")
    assert histories.levels[~blind].mean() - histories.levels[blind].mean() > 0.3
    study = studied(histories)
    assert abs(miss(study.blind.lift, 0)) < 3
    assert study.blind.lift.site.error[0] < 0.05
    assert not flaws(study)


def test_each_group_has_its_own_lift():
    histories = Histories.concatenate([site(2, lift=0.3, hides=0.2), site(3, hides=0.2), site(4, items=4, hides=0.2)])
    lifts = studied(histories, group=np.repeat([0, 1, 2], [600, 600, 4])).blind.lift.groups
    assert lifts.value[:2] == pytest.approx([0.3, 0], abs=0.08)
    assert np.isinf(lifts.error[2])


def test_one_rater_cannot_make_a_lift():
    histories = site(5, hides=0.1)
    theirs = np.arange(len(histories.levels)) % 30 == 20
    known = {"rater": np.where(theirs, 99_999, histories.column("rater")), "blind": histories.column("blind") | theirs}
    bought = Histories(histories.levels * ~theirs, histories.starts, 5, histories.known | known)
    assert studied(bought).blind.lift.site.value[0] == pytest.approx(
        studied(histories).blind.lift.site.value[0], abs=0.04
    )


@pytest.mark.parametrize(
    ("flaw", "hides"),
    [
        ("first_ratings", lambda day, harshness, lot: harshness > 0.2),
        ("raters", lambda day, harshness, lot: (harshness > 0.2) & (day > 10)),
        ("clumps", lambda day, harshness, lot: (np.arange(len(lot)) % 3 == 0) & (lot < 0.7)),
        ("items", lambda day, harshness, lot: lot < 0.2),
    ],
)
def test_sides_that_are_not_random_are_reported_and_prove_nothing(flaw, hides):
    histories = site(6, hides=hides)
    if flaw == "items":
        poor = np.repeat(histories.levels.reshape(600, 30)[:, :3].mean(axis=1) < 1.8, 30)
        histories = histories.having(blind=histories.column("blind") & poor)
    study = studied(histories)
    assert flaw in flaws(study)
    assert abs(miss(study.blind.lift, 0)) < 3


@pytest.mark.parametrize("hides", [0.005, 1.0])
def test_a_side_with_too_few_raters_gives_no_estimate(hides):
    assert studied(site(7, hides=hides)).blind is None


def test_ratings_without_times_give_no_estimate():
    histories = site(8, lift=0.3, hides=0.2)
    assert studied(histories.having(timed=np.zeros(len(histories.levels), bool))).blind is None
