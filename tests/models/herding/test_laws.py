"""The laws hold under any model that a fit could give, and not only under those that it does."""

import numpy as np
import pytest
from msgspec import structs

from herdless_models.herding.default.pull import PARAMETERS, Form
from herdless_models.herding.default.quality import CELLS
from herdless_models.herding.estimators.heard import with_herding
from herdless_models.herding.model import KNOTS
from herdless_models.herding.registry import default_model
from tests.models.herding.laws import assert_lawful
from tests.models.herding.worlds import catalogue, fitted, histories_of, joined, raw_means, rows_of, scored


def random_model(rng, n_levels, pull):
    cells = np.linspace(0, 1, CELLS)
    prior = sum(rng.random() * np.exp(-(((cells - rng.uniform(0.2, 0.9)) / rng.uniform(0.08, 0.3)) ** 2)) for _ in "ab")
    prior = 0.99 * prior / prior.sum() + 0.01 / CELLS
    shape = tuple(rng.dirichlet([2] * n_levels).tolist())
    model = structs.replace(default_model("heard", n_levels), shape=shape, prior=tuple(prior.tolist()))
    curve = np.append(0, rng.random(len(KNOTS) - 1))
    form = Form(curve / curve.max(), rng.choice([0, rng.random(), 1]), rng.uniform(-0.2, 0.3) * (n_levels - 1))
    return with_herding(model, form, pull, 0.05, pull)


@pytest.mark.parametrize("n_levels", [2, 3, 5, 10, 11, 21])
@pytest.mark.parametrize("pull", [0, 0.2, 0.4, PARAMETERS.greatest])
def test_the_laws_hold_under_any_model(n_levels, pull):
    rng = np.random.default_rng([n_levels, round(10 * pull)])
    assert_lawful(random_model(rng, n_levels, pull), rng)


@pytest.mark.parametrize("herding", ["none", "constant", "anchoring"])
def test_ten_bottom_ratings_overcome_a_fitted_prior(herding):
    ten, thirty = scored(catalogue(herding=herding)[2], histories_of([[0] * 10, [0] * 30])).mean
    assert ten < 1
    assert thirty < 0.4


def test_without_evidence_a_much_rated_item_keeps_its_mean():
    histories, _, model = catalogue(herding="none", drift=0.3)
    assert np.abs(scored(model, histories).mean - raw_means(histories))[histories.lengths >= 100].max() < 0.1


def test_a_weight_is_what_a_rating_counts_for():
    model, history = catalogue(herding="none")[2], histories_of([[4, 0, 0, 3, 1]])
    weighted = scored(model, history.having(weight=np.array([1, 0.5, 0.5, 1, 0])))
    assert weighted.mean == pytest.approx(scored(model, histories_of([[4, 0, 3]])).mean)


def test_a_growing_site_crosses_no_cliff_while_its_herding_comes_to_light():
    histories = catalogue(herding="constant")[0]
    idle = histories.rows(2500, 3000)
    models = [fitted(histories.rows(0, items)) for items in range(940, 1160, 20)]
    scores = np.array([scored(model, idle).mean for model in models])
    assert models[0].effect < 0.6 * models[-1].effect
    assert np.sqrt((np.diff(scores, axis=0) ** 2).mean(axis=1)).max() < 0.25 * models[-1].effect


def test_a_few_attacked_items_do_not_move_the_rest():
    histories, _, model = catalogue(herding="constant")
    rest, attacked = histories.rows(25, 3000), [np.append(row, [0] * 200) for row in rows_of(histories.rows(0, 25))]
    moved = scored(fitted(joined(histories_of(attacked), rest)), rest).mean - scored(model, rest).mean
    assert np.sqrt(np.mean(moved**2)) < 0.04
