"""Algorithm 3: the forecast by Monte Carlo, as published. `forecast` gives the same far faster."""

import math

import numpy as np

from herdless.models.arrays import Floats
from herdless.models.herding.beliefs import softmax
from herdless.models.herding.forecast import Start
from herdless.models.herding.histories import Summaries
from herdless.models.herding.model import CategoryModel


def sample_size(epsilon: float, delta: float) -> int:
    """Eq. 11: paths enough for each level's share to be within ε with probability 1 - δ."""
    return math.floor(math.log(2 / delta) / (2 * epsilon**2))


def sample_growth(
    model: CategoryModel,
    summary: Summaries,
    steps: int,
    rng: np.random.Generator,
    injected: Floats | None = None,
    epsilon: float = 0.01,
    delta: float = 0.05,
) -> Floats:
    """One item's counts after `steps` more ratings, (levels, paths), each path drawn by Eq. 10 from the same μ."""
    which, paths = np.zeros(steps, np.int64), np.arange(sample_size(epsilon, delta))
    start = Start([model], which[:1], summary)
    counts = np.repeat(start.counts if injected is None else start.counts + injected[:, None], len(paths), axis=1)
    influence, shown = start.influence, counts[:, 0].sum() + np.arange(steps)
    f = influence.f(shown + 1, which)
    below = np.tri(model.n_levels - 1, model.n_levels)
    for step in range(steps):
        history = counts / max(shown[step], 1) - influence.reference
        cumulative = below @ softmax(start.logits(step + 1) + f[step] * influence.theta[:, :, 0] @ history)
        counts[(rng.random(len(paths)) > cumulative).sum(axis=0), paths] += 1
    return counts
