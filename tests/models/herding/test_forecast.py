from collections import defaultdict

import numpy as np
import pytest
from scipy.special import softmax

from herdless_models.arrays import ranks
from herdless_models.herding.backtest import backtest
from herdless_models.herding.forecast import forecast, half_life
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import KNOTS, CategoryModel
from herdless_models.herding.registry import MODELS, default_model
from herdless_models.herding.sampling import sample_size, sampled_forecast
from herdless_models.herding.summaries import summarise
from tests.models.herding.worlds import catalogue, histories_of, raw_means, shift_of, zeros

FIVE_STARS = np.array([0, 0, 0, 0, 50.0])


def test_equation_11():
    assert sample_size(0.01, 0.05) == 18_444


def test_algorithm_3_matches_the_exact_markov_chain():
    f = tuple(np.log2(KNOTS) / 2)
    model = CategoryModel(name="heard-paper", n_levels=2, penalty=1, corrected=True, theta=((1, -1), (-1, 2)), f=f)
    summary, which = summarise(histories_of([[1, 0, 1]], 2)), np.zeros(1, int)
    mu, chances = MODELS[model.name].believe([model], which, summary).logits[:, 0], {2: 1.0}
    for shown in range(3, 15):
        after = defaultdict(float)
        for ups, chance in chances.items():
            step = softmax(mu + shift_of(model, shown + 1, np.array([shown - ups, ups]) / shown))
            after[ups], after[ups + 1] = after[ups] + chance * step[0], after[ups + 1] + chance * step[1]
        chances = after
    exact = sum(ups * chance for ups, chance in chances.items()) / 15
    assert sampled_forecast([model], which, summary, [12]).mean[0, 0] == pytest.approx(exact, abs=0.004)


@pytest.mark.parametrize("herding", ["none", "constant", "anchoring"])
@pytest.mark.parametrize("injected", [None, FIVE_STARS], ids=["plain", "injected"])
def test_the_fast_forecast_is_within_epsilon_of_algorithm_3(herding, injected):
    histories, _, model = catalogue(herding=herding)
    items = histories.take(np.argsort(histories.lengths)[[0, 100, 1500, 2999]])
    fast, slow = (m([model], zeros(items), summarise(items), [10, 100], injected) for m in (forecast, sampled_forecast))
    np.testing.assert_allclose(fast.next_distribution, slow.next_distribution, atol=0.01)
    np.testing.assert_allclose(fast.mean, slow.mean, atol=0.02)


@pytest.mark.parametrize(
    "world", [{"herding": "none"}, {"herding": "constant"}, {"herding": "none", "drift": 0.3}], ids=str
)
@pytest.mark.parametrize("known", [2, 30])
def test_the_interval_holds_about_90_percent_of_outcomes(world, known):
    histories, _, model = catalogue(**world)
    items = histories.take(np.flatnonzero(histories.lengths >= known + 60))
    ahead = forecast([model], zeros(items), summarise(items.between(0, known)), [60])
    actual = raw_means(items.between(0, known + 60))
    assert 0.85 < np.mean((ahead.low[:, 0] <= actual) & (actual <= ahead.high[:, 0])) < 0.96
    # Stepping the expected history ignores its spread, which matters for a young item under herding.
    assert abs(np.mean(ahead.mean[:, 0] - actual)) < (0.12 if known == 2 and model.corrected else 0.05)


def test_without_herding_an_injection_is_only_diluted():
    model, summary, which = default_model("img", 5), summarise(histories_of([[0, 1, 2, 3, 4] * 30])), np.zeros(1, int)
    ahead = forecast([model], which, summary, [200, 1_000_000], FIVE_STARS)
    np.testing.assert_allclose(ahead.next_distribution, 0.2)
    np.testing.assert_allclose(ahead.mean[0], [2 + 100 / 400, 2 + 100 / 1_000_200])
    assert half_life([model], which, summary, FIVE_STARS)[0] == pytest.approx(200, abs=1)
    assert half_life([model], which, summary, np.array([0, 0, 9.0, 0, 0]))[0] == 0


def test_with_herding_an_injection_sways_later_raters_and_lasts_longer():
    model, summary = catalogue(herding="constant")[2], summarise(histories_of([[0, 1, 2, 3, 4] * 30]))
    item = ([model], np.zeros(1, int), summary)
    life = half_life(*item, FIVE_STARS)[0]
    plain, pushed = (forecast(*item, [round(life)], injected) for injected in (None, FIVE_STARS))
    assert life > 300
    assert pushed.next_distribution[0, 4] > plain.next_distribution[0, 4] + 0.02
    assert pushed.mean - plain.mean == pytest.approx(0.25, abs=0.005)


def test_a_backtest_never_looks_at_what_it_forecasts():
    histories = catalogue(herding="constant", items=60, median_ratings=40)[0]
    hidden = (ranks(histories.lengths) >= 10) & np.repeat(histories.lengths >= 60, histories.lengths)
    errors = []
    for level in (0, 4):
        changed = Histories(np.where(hidden, level, histories.levels).astype(np.uint8), histories.starts, 5)
        early = backtest(changed, zeros(changed), 1, 1.0)[-1]
        assert (early.test, early.history, early.ahead) == ("early", 10, 50)
        errors.append(early.losses)
    # The distances from one forecast to the two ends of the scale add up to its length.
    for method in (*MODELS, "raw mean", "recent mean"):
        np.testing.assert_allclose(errors[0][method] + errors[1][method], 4)


def test_backtest_ranges_shrink_to_fit_the_data():
    histories = histories_of(np.random.default_rng(0).integers(5, size=(25, 50)))
    long = [(t.history, t.ahead) for t in backtest(histories, zeros(histories), 1, 1.0) if t.test == "long"]
    assert long == [(20, 10), (20, 20), (20, 30)]
    assert backtest(histories.between(0, 3), zeros(histories), 1, 1.0) == []
