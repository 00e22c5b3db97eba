"""Algorithm 3: the forecast by Monte Carlo, as published. `forecast` gives the same far faster."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.beliefs import mean_level, softmax
from herdless_models.herding.forecast import Forecast, Start
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.summaries import Summaries


def sample_size(epsilon: float, delta: float) -> int:
    """Eq. 11: paths enough for each level's share to be within ε with probability 1 - δ."""
    return max(math.floor(math.log(2 / delta) / (2 * epsilon**2)), 1)


def sampled_forecast(
    models: Sequence[CategoryModel],
    which: Ints,
    summaries: Summaries,
    stops: Sequence[int],
    injected: Floats | None = None,
    paths: int = sample_size(0.01, 0.05),
) -> Forecast:
    """Like `forecast`, and as repeatable. All paths share one μ, so the interval holds chance alone."""
    result = Forecast(np.empty((len(which), summaries.n_levels)), *np.empty((3, len(which), len(stops))))
    for row in range(len(which)):
        start = Start([models[which[row]]], np.zeros(1, np.int64), summaries.take(np.array([row])))
        first = start.displayed(injected)
        for column, counts in enumerate(_walk(start, np.repeat(first, paths, axis=1), stops)):
            means = mean_level(counts) / counts[:, 0].sum()
            result.mean[row, column] = means.mean()
            result.low[row, column], result.high[row, column] = np.quantile(means, [0.05, 0.95])
        result.next_distribution[row] = (counts - first).mean(axis=1) / stops[-1]
    return result


def _walk(start: Start, counts: Floats, stops: Sequence[int]) -> Iterator[Floats]:
    """One item's counts, (levels, paths), at each stop. Each rating is drawn by Eq. 10."""
    rng, influence, shown = np.random.default_rng(0), start.influence, float(counts[:, 0].sum())
    below, paths = np.tri(len(counts) - 1, len(counts)), np.arange(counts.shape[1])
    for done in range(stops[-1]):
        history = counts / max(shown + done, 1) - influence.reference
        f = influence.f(np.array([shown + done + 1]), influence.which)
        cumulative = below @ softmax(start.logits(done + 1) + f * influence.theta[:, :, 0] @ history)
        counts[(rng.random(len(paths)) > cumulative).sum(axis=0), paths] += 1
        if done + 1 in stops:
            yield counts
