import numpy as np
import pytest

from herdless_models.herding.growth import fit_growth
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
