import json
from pathlib import Path

import numpy as np
import pytest

from herdless.migration.models import score_models
from herdless_models.herding.forecast import forecast
from herdless_models.herding.summaries import summarise
from tests.models.herding.laws import assert_lawful
from tests.models.herding.worlds import histories_of, raw_means, scored, zeros

CASES = json.loads((Path(__file__).parent / "format1" / "models.json").read_text())


@pytest.mark.parametrize("name", CASES)
def test_a_pinned_model_gives_about_what_it_gave(name):
    case = CASES[name]
    corrected = case["stored"]["categories"]["books"]["current"]["model"]["corrected"]
    models, items = score_models(case["stored"]), histories_of([list(map(int, row)) for row in case["ratings"]])
    model = models.of("books").model
    assert models.categories["books"].pinned
    assert model.corrected == corrected
    score, ahead = scored(model, items).mean, forecast([model], zeros(items), summarise(items), [50]).mean[:, 0]
    if model.name != "heard":
        np.testing.assert_allclose([score, ahead], [case["scores"], case["forecasts"]], atol=1e-4)
        return
    assert np.std(score - case["scores"]) < 0.15
    assert np.mean(score - raw_means(items)) == pytest.approx(np.mean(case["scores"] - raw_means(items)), abs=0.04)
    assert np.abs(ahead - case["forecasts"]).max() < 0.1
    for each in (model, models.pooled.model, models.reverted("books").of("books").model):
        assert_lawful(each, np.random.default_rng(0))
