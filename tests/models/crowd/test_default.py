import numpy as np
import pytest

from herdless_models.arrays import starts_of
from herdless_models.crowd.policies.crowd import CROWD
from herdless_models.crowd.policy import Tuning
from herdless_models.crowd.tallies import Tallies
from herdless_models.crowd.tastes import Tastes, beliefs


def rated(counts, means, noise=0.0):
    user, option = np.nonzero(counts)
    n, mean = 1.0 * counts[user, option], means[user, option]
    starts, squares = starts_of(np.count_nonzero(counts, axis=1)), n * mean**2 + (n - 1) * noise**2
    return Tallies(counts.shape[1], starts, option, n, n, n * mean, n, n, n * mean, squares)


def fitted_index(crowd, users):
    return CROWD.index(CROWD.fit(crowd, Tuning()), users, Tuning())


@pytest.mark.parametrize("options", [7, 80])
def test_beliefs_are_the_exact_posterior(options):
    random = np.random.default_rng(0)
    means, loadings = random.normal(0.5, 0.1, (options, 3)), random.normal(0, 0.05, (options, 2))
    tastes = Tastes(means, loadings, random.uniform(0.001, 0.01, options), np.array(0.02), np.array([0.5, 0.3, 0.2]))
    counts, observed = random.poisson(0.7, (5, options)), random.random((5, options))
    mean, variance = beliefs(tastes, rated(counts, observed))
    prior = loadings @ loadings.T + np.diag(tastes.quirk)
    for user, seen in enumerate(counts > 0):
        precision = np.linalg.inv(prior[seen][:, seen] + np.diag(tastes.noise / counts[user, seen]))
        gaps, gain = observed[user, seen, None] - means[seen], prior[:, seen] @ precision
        weights = tastes.shares * np.exp(-0.5 * (gaps * (precision @ gaps)).sum(axis=0))
        weights, within = weights / weights.sum(), means + gain @ gaps
        assert mean[user] == pytest.approx(within @ weights)
        spread = within**2 @ weights - mean[user] ** 2
        assert variance[user] == pytest.approx(np.diag(prior - gain @ prior[seen]) + spread)


@pytest.mark.parametrize(("options", "users"), [(12, 500), (1000, 2000)])
def test_a_few_ratings_tell_a_users_taste_for_options_that_they_never_tried(options, users):
    random = np.random.default_rng(1)
    truth = 0.5 + np.outer(random.choice([-1, 1], users), random.choice([-0.15, 0.15], options))
    counts = 1 * (random.random(truth.shape) < min(0.4, 20 / options))
    crowd = rated(counts, truth + random.normal(0, 0.1, truth.shape))
    expected = fitted_index(crowd, crowd).expected
    assert np.corrcoef(expected[counts == 0], truth[counts == 0])[0, 1] > 0.8


def test_own_ratings_override_a_unanimous_crowd():
    crowd = rated(np.full((300, 2), 5), np.tile([0.8, 0.3], (300, 1)), 0.1)
    index = fitted_index(crowd, rated(np.array([[60, 60]]), np.array([[0.3, 0.8]]), 0.1)).index
    assert index[0, 1] > index[0, 0]


def test_users_who_only_give_the_top_rating_still_try_a_new_option():
    crowd = rated(np.tile([20, 20, 0], (100, 1)), np.full((100, 3), 5 / 6))
    index = fitted_index(crowd, crowd).index
    assert np.isfinite(index).all()
    assert (index.argmax(axis=1) == 2).all()
