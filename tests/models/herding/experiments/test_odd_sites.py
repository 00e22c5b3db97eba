"""Whatever the ratings, a fit with experiments gives finite models and no false proof."""

import msgspec
import numpy as np
import pytest

from herdless_models.herding.experiments.exposures import Steps
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.registry import fit
from tests.models.herding.worlds import DAY, histories_of, scored


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(16))
def test_an_odd_site_gives_a_finite_model(seed):
    rng = np.random.default_rng(seed)
    n_levels, items = int(rng.choice([2, 5, 21])), rng.choice([1, 45, 300])
    shares = rng.dirichlet([rng.choice([0.001, 1])] * n_levels)
    lengths = rng.integers(1, rng.choice([2, 30, 6000 // items]) + 1, items)
    histories = histories_of([rng.choice(n_levels, length, p=shares) for length in lengths], n_levels)
    size = len(histories.levels)
    histories = histories.having(
        time=18_000 * DAY + np.arange(size) // rng.choice([1, 7, size]) * DAY,
        rater=rng.integers(rng.choice([1, 200, 10**6]), size=size).astype(np.uint64),
        blind=rng.random(size) < rng.choice([0.01, 0.3, 0.5, 1]),
        shown=np.where(rng.random(size) < rng.choice([0, 0.1, 1]), rng.uniform(0, n_levels - 1), np.nan),
        weight=np.full(size, rng.choice([0, 1e-6, 1, 1, 1])),
    )
    models, pooled = fit("heard", histories, np.arange(items) % 3, 3, steps=Steps(rng.choice([0.001, 0.5, 1])))
    for model in *models, pooled:
        # JSON writes NaN as null.
        assert msgspec.json.decode(msgspec.json.encode(model), type=CategoryModel) == model
        assert np.isfinite(scored(model, histories).mean).all()
        assert all(found.evidence < 4 for found in model.measurements)
