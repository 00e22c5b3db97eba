"""From designs to scores."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.experiments import LOOP, generations
from herdless_models.herding.default.pull import Estimate, Finding, Form
from herdless_models.herding.experiments.combining import combine, joint_evidence
from herdless_models.herding.experiments.exposures import Steps
from herdless_models.herding.experiments.rounding import RoundingResult
from herdless_models.herding.experiments.study import Study
from herdless_models.herding.model import KNOTS
from herdless_models.herding.registry import fit
from tests.models.herding.experiments.sites import site
from tests.models.herding.laws import assert_lawful
from tests.models.herding.test_laws import random_model
from tests.models.herding.worlds import catalogue, fitted, histories_of, raw_means, scored, zeros

FORM = Form(np.ones(len(KNOTS)), 0.0, 0.5)


def hiding(n_levels=5):
    return catalogue(items=400, herding="constant", blind_share=0.2, n_levels=n_levels)


def finding(pull, error):
    return Finding(*[Estimate(np.array([pull]), np.array([error]))] * 2)


def with_rounding(sequence, rounding):
    return combine(finding(*sequence), FORM, Study(rounding=RoundingResult(finding(*rounding), np.zeros(3), None)))


def test_designs_that_agree_are_weighed_by_precision():
    found = with_rounding((0.34, 0.04), (0.3, 0.03))
    assert found.pull.value[0] == pytest.approx((0.34 * 9 + 0.3 * 16) / 25)
    assert found.pull.error[0] == pytest.approx(0.024)
    assert found.design[0] == "rounding"


def test_the_correction_shrinks_to_what_rounding_allows():
    errors = np.array([0.005, 0.02, 0.05, *np.linspace(0.1, 0.2, 200), 2])
    pulls = np.array([with_rounding((0.3, 0.03), (0.0, error)).corrected_pull[0] for error in errors])
    assert (pulls <= 1.645 * errors).all()
    assert pulls[-1] == pytest.approx(0.3, abs=0.001)
    assert np.abs(np.diff(pulls[3:-1])).max() < 0.02
    assert with_rounding((0.3, 0.03), (0.0, 2)).design[0] == "sequence"


def test_a_pull_that_only_rounding_shows_leaves_the_level_alone():
    found = with_rounding((0.0, 0.1), (0.3, 0.02))
    assert found.corrected_pull[0] == pytest.approx(0.3, abs=0.01)
    assert (found.conformity[0], found.corrected_lift[0]) == (1, 0)


def test_evidence_from_several_tests_is_that_of_one():
    values = np.random.default_rng(0).normal(size=(4, 20_000))
    evidence = joint_evidence([Estimate(row, np.ones(20_000)) for row in values])
    assert np.mean(evidence > 1.96) == pytest.approx(0.05, abs=0.005)
    assert joint_evidence([Estimate(np.array([80.0]), np.ones(1))] * 4)[0] == pytest.approx(80, abs=0.1)


@pytest.mark.parametrize(("n_levels", "left"), [(2, 0.6), (5, 0.3), (11, 0.3)])
def test_blind_ratings_give_a_small_catalogue_its_level(n_levels, left):
    """Thumbs lie so near the top that the laws leave part of the lift in."""
    histories, truth, model = hiding(n_levels)
    assert model.design == "blind"
    assert abs(np.mean(scored(model, histories).mean - truth)) < left * np.mean(raw_means(histories) - truth)
    assert_lawful(model, np.random.default_rng(0), 100)


@pytest.mark.parametrize("lift", [0.25, -0.25])
def test_a_lift_without_any_pull_is_removed(lift):
    histories = site(0, lift=lift, hides=0.2)
    moved = scored(fitted(histories), histories).mean - raw_means(histories)
    assert moved.mean() == pytest.approx(-lift * np.mean(~histories.column("blind")), abs=0.05)


def test_scores_cross_no_cliff_while_an_experiment_gets_under_way():
    histories = site(3, 300, pull=0.4, lift=0.2, hides=0.3)
    blind, idle = histories.column("blind"), histories.rows(0, 100)
    arrival = np.unique(histories.column("rater")[blind] * 7919 % 3001, return_inverse=True)[1]
    scores = []
    for count in (*range(46, 62, 3), 1000):
        kept = ~blind
        kept[blind] = arrival < count
        scores.append(scored(fitted(histories.where(kept)), idle).mean)
    moves = np.abs(np.diff(scores, axis=0)).mean(axis=1)
    assert moves[:-1].max() < 0.01 < 0.05 < moves[-1]


def test_an_experiment_that_finds_nothing_corrects_nothing():
    model = catalogue(items=400, herding="none", drift=0.3, blind_share=0.2)[2]
    assert (model.design, model.corrected) == ("blind", False)


def test_a_rating_is_corrected_for_what_its_rater_saw():
    model, history = hiding()[2], histories_of([[3, 2] * 200])
    assert scored(model, history).mean[0] < 2.4
    assert scored(model, history.having(blind=np.ones(400, bool))).mean[0] == pytest.approx(2.5, abs=0.01)
    low, high = (scored(model, history.having(shown=np.full(400, shown))).mean[0] for shown in (2.0, 3.0))
    # At mid-scale ratings vary most, and the simulator's pull is greatest: a little over its 0.35.
    assert low - high == pytest.approx(0.38, abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_the_laws_hold_whatever_raters_saw(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, 5, 0.6)
    rows = [rng.choice(5, rng.integers(1, 60), p=rng.dirichlet([0.3] * 5)) for _ in range(300)]
    histories = histories_of(rows)
    size, last = len(histories.levels), histories.starts[1:] - 1
    seen = {"blind": rng.random(size) < 0.3, "shown": rng.choice([np.nan, 0, 2.5, 4], size)}

    def score(levels):
        return scored(model, replace(histories, levels=levels.astype(np.uint8), known=seen)).mean

    at = np.isin(np.arange(size), rng.integers(histories.starts[:-1], histories.starts[1:]))
    assert (score(np.minimum(histories.levels + at, 4)) - score(histories.levels)).min() > -1e-4
    before = scored(model, histories.having(**seen).between(0, histories.lengths - 1)).mean
    for level, sign in ((4, 1), (0, -1)):
        assert (
            sign * (score(np.where(np.isin(np.arange(size), last), level, histories.levels)) - before)
        ).min() > -1e-4


def test_categories_too_small_to_tell_borrow_from_the_site():
    histories = site(1, 1500, pull=0.4, step=0.5)
    models, pooled = fit("heard", histories, np.arange(1500) // 10, 150, steps=Steps(0.5))
    assert models[0] is pooled
    assert (pooled.design, pooled.corrected) == ("rounding", True)
    assert pooled.pull == pytest.approx(0.4, abs=0.08)
    assert fit("heard", histories, zeros(histories), 1)[1].design == "sequence"


@pytest.mark.parametrize("blind_share", [0, 0.2])
def test_a_site_that_shows_its_scores_neither_corrects_twice_nor_drifts(blind_share):
    world = replace(
        LOOP, items=2500 if blind_share else 5000, median_ratings=5 if blind_share else 8, blind_share=blind_share
    )
    first, *later = generations(world, np.random.default_rng(0), stated=True, count=3)
    for errors in later:
        assert errors.mean() == pytest.approx(first.mean(), abs=0.04)
        assert errors.std() < 1.03 * first.std()
    assert abs(first.mean()) < 0.08
