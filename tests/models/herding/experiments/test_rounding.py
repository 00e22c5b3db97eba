import numpy as np
import pytest

from herdless_models.herding.experiments.exposures import Exposures, Steps
from herdless_models.herding.experiments.regression import Regression
from tests.models.herding.experiments.sites import miss, site, studied
from tests.models.herding.worlds import DAY, timed, zeros

HALVES = Steps(0.5)


def test_a_rater_sees_only_the_ratings_of_earlier_times():
    histories = timed([[4, 0, 2, 1], [], [3, 1]], [DAY * np.array([0, 1, 1, 2]), [], DAY * np.array([2, 2])])
    seen = Exposures.of(histories, np.ones(6, bool), zeros(histories))
    assert seen.count.tolist() == [0, 1, 1, 3, 0, 0]
    assert seen.mean.tolist() == [0, 4, 4, 2, 0, 0]


def test_the_regression_is_that_of_the_textbook():
    rng, cluster = np.random.default_rng(0), np.arange(2000) // 10
    control, instrument, noise = rng.normal(size=(3, 2000))
    cause, weight = instrument + control + noise, rng.random(2000)
    outcome = 0.3 * cause + control + noise + rng.normal(size=200)[cluster]
    x, z = (np.column_stack([first, control, np.ones(2000)]) for first in (cause, instrument))
    bread = np.linalg.inv(z.T * weight @ x)
    estimates = bread @ (z.T * weight) @ outcome
    scores = (z.T * weight * (outcome - x @ estimates)).reshape(3, 200, 10).sum(axis=2)
    error = np.sqrt((bread @ scores @ scores.T @ bread.T)[0, 0])
    regression = Regression([control], weight, cluster, np.zeros(2000, int), np.ones(2))
    found = regression.effect(outcome, cause, instrument).site
    assert found.value[0] == pytest.approx(estimates[0], rel=1e-3)
    assert error < found.error[0] < 1.02 * error


@pytest.mark.parametrize(("pull", "trend"), [(0, 0), (0, -0.03), (0.4, 0)])
def test_the_jumps_give_the_pull_with_honest_errors(pull, trend):
    results = [studied(site(seed, pull=pull, step=0.5, trend=trend), HALVES).rounding for seed in range(40)]
    misses = np.array([miss(result.pull, pull) for result in results])
    assert abs(misses.mean()) < 0.5
    assert 0.7 < misses.std() < 1.35
    assert sum(result.suspect for result in results) <= 4


def test_a_site_that_herds_but_does_not_round_shows_no_jumps():
    assert abs(miss(studied(site(0, 3000, pull=0.4), HALVES).rounding.pull, 0)) < 3


def test_the_placebos_notice_thresholds_that_lie_elsewhere():
    histories = site(1, 3000, pull=0.4, step=0.5)
    right, wrong = (studied(histories, steps).rounding for steps in (HALVES, Steps(0.5, 0.125)))
    assert wrong.suspect
    assert not right.suspect
    assert wrong.pull.site.error[0] > 2 * right.pull.site.error[0]


def test_ratings_that_saw_something_else_are_left_out():
    histories = site(2, pull=0.4, step=0.5)
    assert studied(histories.having(shown=np.full(len(histories.levels), 2.2)), HALVES).rounding is None
