import numpy as np
import pytest

from herdless_models.arrays import starts_of
from herdless_models.herding.growth import fit_growth
from herdless_models.herding.histories import Histories
from herdless_models.herding.registry import fit
from tests.models.herding.worlds import catalogue, fitted, histories_of, joined, zeros


def test_a_known_theta_and_f_are_recovered():
    rng, items, tilt = np.random.default_rng(0), 5000, np.arange(5) - 2.0
    theta, magnitude = 0.2 * np.outer(tilt, tilt), lambda i: 1 - np.exp(-(i - 1) / 8)
    mu = rng.normal(0.3, 0.35, (items, 1)) * tilt + rng.normal(0, 0.3, (items, 5))
    counts, columns = np.zeros((items, 5)), []
    for i in range(1, 129):
        columns.append((mu + magnitude(i) * counts / max(i - 1, 1) @ theta + rng.gumbel(size=mu.shape)).argmax(axis=1))
        counts[np.arange(items), columns[-1]] += 1
    model, centre = fitted(histories_of(np.transpose(columns))), np.eye(5) - 0.2
    shape = centre @ model.theta @ centre
    assert np.corrcoef(shape.ravel(), theta.ravel())[0, 1] > 0.95
    # Only the product of f and θ is defined.
    f = np.array(model.f) * (shape * theta).sum() / (theta**2).sum()
    np.testing.assert_allclose(f[:8], magnitude(np.array(model.knots[:8])), atol=0.2)


def test_overdispersion_measures_drift():
    steady, drifting = (catalogue(herding="none", drift=drift)[2].overdispersion for drift in (0, 0.3))
    assert max(steady[:7]) < 1.25
    assert drifting[0] < 1.25 < 2 < drifting[5]


def test_only_the_herded_categories_of_a_site_are_corrected():
    histories = joined(catalogue(herding="constant")[0], catalogue(herding="none")[0])
    category = np.arange(6000) // 3000 * 2 + np.arange(6000) % 2
    assert [model.corrected for model in fit("heard", histories, category, 4)[0]] == [True, True, False, False]


def test_small_categories_share_the_evidence_of_their_site():
    histories = catalogue(herding="saturating")[0]
    models = fit("heard", histories, np.arange(3000) % 20, 20)[0]
    assert np.median([model.evidence for model in models]) < 3
    assert sum(model.corrected for model in models) >= 18


def test_chance_alone_is_rarely_taken_for_herding():
    histories = catalogue(herding="none", items=12_000, median_ratings=15, drift=0.2, flops=0.2)[0]
    models = fit("heard", histories, np.arange(12_000) % 200, 200)[0]
    assert sum(model.corrected for model in models) <= 1


def test_shuffling_a_herded_catalogue_removes_the_evidence():
    histories, rng = catalogue(herding="constant")[0], np.random.default_rng(0)
    rows = np.split(histories.levels, histories.starts[1:-1])
    assert not fit("heard", histories_of(list(map(rng.permutation, rows))), zeros(rows), 1)[0][0].corrected


def test_the_exponential_curve_is_recovered():
    positions = np.linspace(2, 400, 50)
    assert fit_growth(positions, 1.2 * np.exp(0.003 * positions) - 1) == pytest.approx((1.2, 0.003), rel=0.02)


def test_items_that_each_open_their_own_way_are_not_called_herded():
    model = catalogue(herding="none", opening=0.5)[2]
    assert not model.corrected
    assert model.evidence < 2


def test_ratings_without_times_get_no_verdict():
    histories = catalogue(herding="constant")[0]
    model = fitted(histories.having(timed=np.zeros(len(histories.levels), bool)))
    assert (model.ordered, model.corrected, model.pull, model.evidence) == (False, False, None, 0)


def test_raters_who_come_in_the_same_order_everywhere_give_evidence_of_chance_size():
    """A few hundred raters, each with a harshness and a keenness of their own, and some far busier than the rest."""
    evidence = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        harshness, keenness, busy = rng.normal(0, 0.5, 300), rng.lognormal(0, 0.5, 300), rng.lognormal(-2.7, 1, 300)
        item, rater = np.nonzero(rng.random((2000, 300)) < busy * rng.lognormal(0, 0.5, (2000, 1)))
        wish = 2.4 + harshness[rater] + keenness[rater] * rng.normal(0, 0.5, 2000)[item] + rng.normal(0, 0.8, len(item))
        levels, starts = wish.round().clip(0, 4).astype(np.uint8), starts_of(np.bincount(item, minlength=2000))
        models = fit("heard", Histories(levels, starts, 5, {"rater": rater}), np.arange(2000) % 10, 10)[0]
        assert not any(model.corrected for model in models)
        evidence += [model.evidence for model in models]
    assert 0.7 < np.sqrt(np.mean(np.square(evidence))) < 1.4
