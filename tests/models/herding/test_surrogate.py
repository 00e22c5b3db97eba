"""The paper's Algorithms 1 and 2."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from herdless_models.herding.posterior import Likelihood
from herdless_models.herding.simulate import World, simulate
from herdless_models.herding.surrogate import Inference, Parameters, out_of_sample_mu, updated_mu
from tests.models.herding.worlds import (
    catalogue,
    fitted,
    histories_of,
    raw_means,
    rows_of,
    scored,
    shift_of,
    shown_before,
)


def small(n_levels=5, items=6):
    return simulate(World(items=items, median_ratings=10, n_levels=n_levels), np.random.default_rng(0))[0]


def equation_2(histories, parameters, penalty):
    losses = []
    for row, mu in zip(rows_of(histories), parameters.mu.T, strict=True):
        logits = mu + parameters.f[: len(row), None] * shown_before(row, len(mu)) @ parameters.theta.T
        losses.append(penalty / 2 * mu @ mu - log_softmax(logits, axis=1)[np.arange(len(row)), row].mean())
    return np.mean(losses) + penalty / 2 * ((parameters.theta**2).sum() + (np.diff(parameters.f) ** 2).sum())


def slopes(histories, parameters, name, penalty):
    """Of Eq. 2 in one array of parameters, by finite differences."""
    values = getattr(parameters, name)
    steps = 1e-5 * np.eye(values.size).reshape(-1, *values.shape)
    moved = lambda step: equation_2(histories, replace(parameters, **{name: values + step}), penalty)  # noqa: E731
    return np.array([(moved(step) - moved(-step)) / 2e-5 for step in steps]).reshape(values.shape)


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("penalty", [1, 0.01, 1e-6])
@pytest.mark.parametrize("n_levels", [2, 5, 21])
def test_the_objective_is_equation_2_and_never_rises(n_levels, penalty, constant):
    histories = small(n_levels)
    states = list(Inference(histories, penalty, constant).states())
    objectives = [state.objective for state in states]
    assert (np.diff(objectives) <= 1e-12).all()
    assert objectives[-1] < objectives[0]
    assert objectives[-1] == pytest.approx(equation_2(histories, states[-1].parameters, penalty))


def test_each_update_is_a_scaled_step_down_the_numerical_gradient():
    histories, rng, penalty = small(), np.random.default_rng(1), 0.3
    f = np.append(0, rng.normal(1, 0.3, histories.lengths.max() - 1))
    parameters = Parameters(rng.normal(size=(5, 6)), rng.normal(size=(5, 5)), f)
    inference = Inference(histories, penalty, constant=False)
    state = inference.evaluate(parameters)

    residuals = np.add.reduceat(state.residuals, histories.starts[:-1], axis=1) / histories.lengths
    step = parameters.mu - updated_mu(parameters.mu, residuals, penalty)
    np.testing.assert_allclose(step * (8 / 5 + penalty), 6 * slopes(histories, parameters, "mu", penalty), atol=1e-6)

    shown = [shown_before(row, 5) for row in rows_of(histories)]
    curvature = 8 / 5 * np.mean([((f[: len(x), None] * x) ** 2).mean(axis=0) for x in shown], axis=0) + penalty
    step = parameters.theta - inference.updated_theta(state)
    np.testing.assert_allclose(step * curvature, slopes(histories, parameters, "theta", penalty), atol=1e-6)

    a = np.zeros(len(f))
    for x in shown:
        a[: len(x)] += 5 * (x @ parameters.theta.T).var(axis=1) / len(x) / 6
    step, difference = f - inference.updated_f(state), np.diff(np.eye(len(f)), axis=0)
    expected = slopes(histories, parameters, "f", penalty)
    np.testing.assert_allclose((2 * a * step + penalty * difference.T @ difference @ step)[1:], expected[1:], atol=1e-6)


def test_a_known_constant_theta_is_recovered_from_alike_items():
    rng, theta = np.random.default_rng(0), np.array([[0.8, -0.8], [-0.8, 0.8]])
    counts, columns = np.zeros((200, 2)), []
    for i in range(100):
        columns.append((counts / max(i, 1) @ theta + rng.gumbel(size=counts.shape)).argmax(axis=1))
        counts[np.arange(200), columns[-1]] += 1
    # Free μ would absorb the lock-in, so they are held at their true 0 and θ alone is updated.
    inference = Inference(histories_of(np.transpose(columns), 2), 1e-6, constant=True)
    state = inference.evaluate(Parameters(np.zeros((2, 200)), np.zeros((2, 2)), np.arange(100).clip(max=1.0)))
    for _ in range(300):
        state = inference.evaluate(replace(state.parameters, theta=inference.updated_theta(state)))
    np.testing.assert_allclose(state.parameters.theta, theta, atol=0.08)


def test_algorithm_2_minimises_the_objective_of_one_item():
    counts = np.array([3.0, 0, 1, 6, 20])
    best = minimize(lambda mu: mu @ mu / 2 - counts @ log_softmax(mu) / 30, np.zeros(5)).x
    np.testing.assert_allclose(out_of_sample_mu(Likelihood(counts[:, None]), np.ones(1))[:, 0], best, atol=3e-3)


@pytest.mark.parametrize("name", ["heard-paper", "heard-constant"])
@pytest.mark.parametrize("penalty", [1, 0.01])
def test_scores_from_blocks_match_the_full_history(name, penalty):
    histories = catalogue(herding="constant")[0].rows(0, 60)
    model = fitted(histories, name, penalty)
    assert np.abs(np.multiply.outer(model.f, model.theta)).max() > 1e-3
    for row, mean in zip(rows_of(histories)[:8], scored(model, histories).mean, strict=False):
        shifts = np.array([shift_of(model, i + 1, shown) for i, shown in enumerate(shown_before(row, 5))])

        def loss(mu, row=row, shifts=shifts):
            return penalty / 2 * mu @ mu - log_softmax(mu + shifts, axis=1)[np.arange(len(row)), row].mean()

        assert mean == pytest.approx(softmax(minimize(loss, np.zeros(5)).x) @ np.arange(5), abs=0.02)


def test_algorithm_1_leaves_the_saddle_at_no_herding():
    histories = catalogue(herding="constant")[0].rows(0, 300)
    states = list(Inference(histories, 1, constant=False).states())
    without = replace(states[-1].parameters, theta=np.zeros((5, 5)), f=0 * states[-1].parameters.f)
    assert states[-1].objective < Inference(histories, 1, constant=False).evaluate(without).objective - 1e-4


def test_as_published_it_moves_most_items_of_an_unherded_catalogue():
    histories = catalogue(herding="none")[0]
    moves = scored(fitted(histories, "heard-paper"), histories).mean - raw_means(histories)
    assert np.mean(np.abs(moves) > 0.5) > 0.5
