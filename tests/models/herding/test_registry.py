"""What every model must do."""

import msgspec
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import gammaln

from herdless_models.herding import groups
from herdless_models.herding.forecast import forecast
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.registry import MAX_HISTORY, MODELS, default_model, fit, sample_rows, score
from herdless_models.herding.summaries import summarise
from tests.models.herding.worlds import catalogue, fitted, histories_of, joined, raw_means, scored, zeros

every_model = pytest.mark.parametrize("name", MODELS)


def assert_sound(model, histories):
    top, scores = histories.n_levels - 1, scored(model, histories)
    assert msgspec.json.decode(msgspec.json.encode(model), type=CategoryModel) == model
    assert ((scores.low >= 0) & (scores.low <= scores.mean) & (scores.mean <= scores.high) & (scores.high <= top)).all()
    np.testing.assert_allclose(scores.distribution.sum(axis=1), 1)
    np.testing.assert_allclose(scores.distribution @ np.arange(top + 1), scores.mean, atol=1e-9)
    assert np.isfinite(scores.herding).all()
    assert model.corrected or not scores.herding.any()
    ahead = forecast([model], zeros(histories), summarise(histories), [1, 30])
    assert (
        (ahead.low >= 0) & (ahead.low <= ahead.mean) & (ahead.mean <= ahead.high) & (ahead.high <= top + 1e-9)
    ).all()


@every_model
@pytest.mark.parametrize("n_levels", [2, 5, 21])
@pytest.mark.parametrize("kind", ["none", "empty", "single", "alike", "split", "sorted", "one item"])
def test_degenerate_catalogues_give_sound_scores(name, n_levels, kind):
    top = n_levels - 1
    rows = {
        "none": [],
        "empty": [[]] * 40,
        "single": [[item % n_levels] for item in range(60)],
        "alike": [[top] * (item + 1) for item in range(60)],
        "split": [[top * (item % 2)] * 40 for item in range(60)],
        "sorted": [[0] * (item % 9) + [top] * (item % 13) for item in range(200)],
        "one item": [[0, top, top]],
    }[kind]
    histories, odd = histories_of(rows, n_levels), histories_of([[], [0], [top], [0] * 3000, [0, top] * 9], n_levels)
    models, pooled = fit(name, histories, zeros(rows), 1)
    for model in {models[0], pooled, default_model(name, n_levels)}:
        assert_sound(model, joined(histories, odd) if rows else odd)


def test_a_million_ratings_speak_for_themselves():
    mixed = np.random.default_rng(0).choice(5, 1_000_000, p=[0.4, 0.1, 0.1, 0.1, 0.3])
    histories = histories_of([mixed, [4] * 1_000_000, [0] * 1_000_000])
    scores = scored(catalogue(herding="none")[2], histories)
    np.testing.assert_allclose(scores.mean, raw_means(histories), atol=1e-3)
    assert (scores.high - scores.low < 0.01).all()
    assert_sound(catalogue(herding="constant")[2], histories)


def test_models_of_all_kinds_mix_in_one_call():
    histories = catalogue(herding="constant")[0].rows(0, 100)
    models = [fitted(histories, name) for name in MODELS] + [catalogue(herding="constant")[2]]
    models += [default_model(name, 5) for name in MODELS] + models[:2]
    which = np.random.default_rng(0).integers(len(models), size=100)
    together = score(models, which, summarise(histories))
    for index, model in enumerate(models):
        alone = scored(model, histories.take(np.flatnonzero(which == index)))
        for field in ("distribution", "mean", "low", "high", "herding"):
            np.testing.assert_allclose(getattr(together, field)[which == index], getattr(alone, field), atol=2e-3)


@every_model
def test_thin_and_empty_categories_share_the_pooled_model(name):
    histories = catalogue(herding="constant")[0].rows(0, 1000).between(0, 20)
    category = np.maximum(np.arange(1000) - 99, 0)
    models, pooled = fit(name, histories, category, 5000)
    assert all(model is pooled for model in models[1:])
    assert fit(name, histories, category, 5000) == (models, pooled)


def test_img_is_the_raw_mean():
    histories = catalogue(herding="none")[0]
    np.testing.assert_allclose(scored(default_model("img", 5), histories).mean, raw_means(histories))


def test_the_bayesian_average_has_the_best_dirichlet_prior():
    histories = catalogue(herding="none")[0]
    counts, model = histories.histograms(), fitted(histories, "bayesian")

    def loss(logs):
        prior = np.exp(logs)
        sizes = gammaln(prior.sum()) - gammaln(prior.sum() + histories.lengths)
        return -(gammaln(counts + prior) - gammaln(prior)).sum(axis=1).mean() - sizes.mean()

    prior = np.exp(minimize(loss, np.zeros(5)).x)
    expected = (counts + prior) @ np.arange(5) / (histories.lengths + prior.sum())
    np.testing.assert_allclose(scored(model, histories).mean, expected, atol=1e-3)


@pytest.mark.parametrize("categories", [1, 18, 3000, 50_000])
def test_a_sample_is_bounded_and_takes_a_prefix_of_each_category(categories):
    rng = np.random.default_rng(0)
    counts = rng.zipf(1.5, 300_000) * (rng.random(300_000) < 0.9)
    category = rng.integers(categories, size=len(counts)) * (rng.random(len(counts)) < 0.7)
    rows = sample_rows(counts, category)
    assert (np.minimum(counts[rows], MAX_HISTORY) + groups.ITEM_COST).sum() <= groups.TOTAL_BUDGET
    assert counts[rows].all()
    last = np.full(categories, -1)
    np.maximum.at(last, category[rows], rows)
    np.testing.assert_array_equal(rows, np.flatnonzero((counts > 0) & (np.arange(len(counts)) <= last[category])))
    assert np.count_nonzero(category[rows] == 0) > 500, "thin categories starved the large one"
