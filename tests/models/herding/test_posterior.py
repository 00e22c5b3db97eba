import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from herdless_models.herding import beliefs
from herdless_models.herding.default.quality import Qualities
from herdless_models.herding.influence import Blocks, Influence
from herdless_models.herding.posterior import Likelihood, find_posterior
from herdless_models.herding.prior import default_prior, fit_priors
from herdless_models.herding.summaries import summarise
from tests.models.herding.worlds import catalogue, histories_of, rows_of, scored, shift_of, shown_before, zeros


@pytest.mark.parametrize("herding", ["constant", "saturating", "growing"])
def test_blocks_give_the_forecasts_mu_of_the_full_history(herding):
    histories, _, model = catalogue(herding=herding)
    items = histories.take(np.argsort(histories.lengths)[::250])
    mean, precision, levels = np.array(model.prior_mean), np.linalg.inv(model.prior_covariance), np.arange(5)
    blocks = Blocks.of(summarise(items))
    _, trend, pushed = Influence([model], zeros(items)).on_blocks(blocks)
    likelihood = Likelihood(blocks.total(blocks.counts), (blocks, trend + pushed))
    modes = find_posterior(likelihood, mean[:, None] + zeros(items), precision[:, :, None] + zeros(items)).mode
    for row, mode in zip(rows_of(items), modes.T, strict=True):
        shifts = np.array([shift_of(model, i + 1, shown) for i, shown in enumerate(shown_before(row, 5))])

        def loss(mu, row=row, shifts=shifts):
            fit = log_softmax(mu + shifts, axis=1)[np.arange(len(row)), row].sum()
            return (mu - mean) @ precision @ (mu - mean) / 2 - fit

        assert (softmax(mode) - softmax(minimize(loss, mean).x)) @ levels == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("row", [[], [0], [4], [4, 4, 3], [0, 4] * 4, [4] * 12, [3, 4, 1] * 300])
def test_the_score_is_the_posterior_mean_and_the_interval_holds_90_percent(row):
    model, rng = catalogue(herding="none")[2], np.random.default_rng(0)
    edges = Qualities.of(np.array(model.shape)).tilts
    cell = rng.choice(len(model.prior), 100_000, p=np.array(model.prior) / sum(model.prior))
    draws = np.log(model.shape) + rng.uniform(edges[cell], edges[cell + 1])[:, None] * np.arange(5)
    weights = softmax(model.information * log_softmax(draws, axis=1) @ np.bincount(np.array(row, int), minlength=5))
    means, scores = softmax(draws, axis=1) @ np.arange(5), scored(model, histories_of([row]))
    assert scores.mean[0] == pytest.approx(weights @ means, abs=0.01)
    assert weights @ ((scores.low <= means) & (means <= scores.high)) == pytest.approx(0.9, abs=0.04)


def test_each_group_recovers_its_own_prior():
    rng, tilt = np.random.default_rng(0), np.arange(5) - 2.0
    truths = [(0.4 * tilt, 0.2 * np.outer(tilt, tilt)), (-0.2 * tilt, 0.04 * np.outer(tilt, tilt))]
    centre = np.eye(5) - 0.2
    mu = np.vstack([rng.multivariate_normal(mean, covariance + 0.05 * centre, 4000) for mean, covariance in truths])
    counts = rng.multinomial(rng.integers(1, 60, len(mu)), softmax(mu, axis=1))
    parent = default_prior(5)
    priors = fit_priors(Likelihood(counts.T * 1.0), np.array([0, 4000, 8000]), parent, 12, parent.take([0, 0]))
    for group, (mean, covariance) in enumerate(truths):
        np.testing.assert_allclose(centre @ priors.mean[group], mean, atol=0.06)
        np.testing.assert_allclose(centre @ priors.covariance[group] @ centre, covariance + 0.05 * centre, atol=0.08)


def test_an_interval_stays_on_the_scale_and_holds_its_mean():
    mean, variance = np.meshgrid([0, 1e-9, 2, 4 - 1e-9, 4], [0, 1e-9, 0.1, 100])
    low, high = beliefs.interval(mean, variance, 4)
    assert ((low >= 0) & (low <= mean) & (mean <= high) & (high <= 4)).all()
