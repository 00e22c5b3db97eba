"""The default score against the truth of simulated catalogues, and on real ratings."""

from pathlib import Path

import numpy as np
import pytest

from herdless.evaluation.scores import later_results_of
from herdless.files.reading import read_site
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless_models.herding.backtest import backtest
from herdless_models.herding.later_ratings import try_on_later_ratings
from herdless_models.herding.registry import MODELS
from tests.models.herding.worlds import catalogue, fitted, raw_means, scored

DATA = Path(__file__).parents[4] / "shared" / "data"
REAL = {"amazon-magazines.csv.gz": Scale(1, 5), "movietweetings.csv.gz": Scale(0, 10)}


def judged(**world):
    """The model; its squared error over the better baseline's, a common offset aside; and its interval's coverage."""
    histories, truth, model = catalogue(**world)
    scores = scored(model, histories)
    rivals = raw_means(histories), scored(fitted(histories, "bayesian"), histories).mean
    error = np.var(scores.mean - truth) / min(np.var(rival - truth) for rival in rivals)
    return model, error, np.mean((scores.low <= truth) & (truth <= scores.high))


@pytest.mark.parametrize(
    "world", [{}, {"drift": 0.3}, {"fading": 0.06}, {"flops": 0.2}, {"n_levels": 2}, {"n_levels": 11}], ids=str
)
def test_without_herding_nothing_is_corrected_and_no_harm_done(world):
    model, error, coverage = judged(herding="none", **world)
    assert not model.corrected
    assert model.effect == 0
    assert not scored(model, catalogue(herding="none", **world)[0]).herding.any()
    assert error < (1.01 if world.get("n_levels") == 2 else 0.95)
    assert 0.86 < coverage < 0.94


@pytest.mark.parametrize(
    ("world", "limit"),
    [
        ({"herding": "constant"}, 0.75),
        ({"herding": "saturating"}, 0.85),
        ({"herding": "growing"}, 0.92),
        ({"herding": "saturating", "drift": 0.2}, 0.85),
        ({"herding": "anchoring"}, 1),
        ({"herding": "copying"}, 1),
        ({"herding": "constant", "n_levels": 2}, 0.9),
        ({"herding": "constant", "n_levels": 10}, 0.85),
    ],
    ids=str,
)
def test_with_herding_the_score_beats_both_averages(world, limit):
    model, error, coverage = judged(**world)
    assert model.corrected
    assert model.evidence > 3.5
    assert model.effect > 0.02
    assert error < limit
    assert 0.85 < coverage < 0.95


def test_first_ratings_tell_a_pull_from_a_push():
    assert catalogue(herding="constant")[2].conformity < 0.4 < 0.8 < catalogue(herding="anchoring")[2].conformity


def test_a_rise_that_herding_explains_is_taken_out():
    histories, truth, model = catalogue(herding="constant")
    assert np.mean(raw_means(histories) - truth) > 0.15
    assert abs(np.mean(scored(model, histories).mean - truth)) < 0.07


@pytest.fixture(scope="module", params=REAL)
def site(request):
    if not (DATA / request.param).exists():
        pytest.skip(f"the real ratings in {request.param} are not beside this checkout")
    return read_site(DATA / request.param, FileSettings(), ScoringSettings(scale=REAL[request.param]))


@pytest.mark.published
def test_real_forecasts_beat_img_and_match_the_bayesian_average(site, monkeypatch):
    for slow in ("heard-paper", "heard-constant"):
        monkeypatch.delitem(MODELS, slow)
    for trial in backtest(site.histories, site.item_category, len(site.category_names), 1.0):
        ours = trial.losses["heard"]
        if trial.test == "short":
            assert ours.mean() < trial.losses["img"].mean()
        else:
            behind = ours - trial.losses["bayesian"]
            assert behind.mean() < behind.std(ddof=1) / np.sqrt(len(behind))
        if trial.test == "early" and site.histories.n_levels == 5:
            assert ours.mean() < 0.75 * trial.losses["raw mean"].mean()


def test_real_scores_foretell_later_ratings_as_well_as_the_bayesian_average(site, monkeypatch):
    for slow in ("heard-paper", "heard-constant"):
        monkeypatch.delitem(MODELS, slow)
    order, predict, _ = try_on_later_ratings(site.histories, site.item_category, len(site.category_names), 1.0)
    for result in later_results_of([order, predict], "heard", site.scoring.scale):
        assert result.method != "bayesian" or result.difference > -result.standard_error


def test_few_real_items_lose_much_to_the_cap(site):
    moved = np.abs(site.directory.campaign_adjustment[site.directory.count >= 50])
    assert np.mean(moved > (site.scoring.scale.high - site.scoring.scale.low) / 40) < 0.02
