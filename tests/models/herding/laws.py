"""The laws of the default score, as docs/scores.md states them, tried on odd histories."""

import numpy as np

from herdless_models.herding.campaigns import find_campaigns
from herdless_models.herding.default.response import LAWS
from tests.models.herding.worlds import DAY, histories_of, scored, timed

SLACK = 1e-5
"""Of the scale, for the error of numerical integration."""


def odd_history(rng, n_levels):
    """Levels, times and weights of a few spells, each with a taste and a pace of its own."""
    sizes = np.ceil(rng.lognormal(2, 1.5, rng.integers(1, 4))).astype(int)
    levels = [rng.choice(n_levels, size, p=rng.dirichlet([0.3] * n_levels)) for size in sizes]
    gaps = [rng.exponential(DAY * 10 ** rng.uniform(-3, 1), size) for size in sizes]
    weights = rng.choice([0, 0.01, 0.5, 1], sizes.sum()) if rng.random() < 0.3 else np.ones(sizes.sum())
    return np.concatenate(levels), np.cumsum(np.concatenate(gaps)), weights


def items_of(parts, n_levels):
    levels, times, weights = zip(*parts, strict=True)
    return timed(levels, times, n_levels).having(weight=np.concatenate(weights))


def assert_lawful(model, rng, items=300):
    n_levels, top = model.n_levels, model.n_levels - 1
    parts = [odd_history(rng, n_levels) for _ in range(items)]
    histories = items_of(parts, n_levels)
    before = scored(model, histories).mean

    for level, sign in ((top, 1), (0, -1)):
        longer = [
            (np.append(y, level), np.append(t, t[-1] + 1e6), np.append(w, rng.choice([0.3, 1]))) for y, t, w in parts
        ]
        assert (sign * (scored(model, items_of(longer, n_levels)).mean - before)).min() > -SLACK * top

    raised = []
    for y, t, w in parts:
        at = rng.choice([0, rng.integers(len(y)), len(y) - 1])
        raised.append((np.where(np.arange(len(y)) == at, np.minimum(y + 1, top), y), t, w))
    raised = items_of(raised, n_levels)
    differs = find_campaigns(raised).capped != find_campaigns(histories).capped
    alike = np.add.reduceat(differs, histories.starts[:-1]) == 0
    assert (scored(model, raised).mean - before)[alike].min() > -SLACK * top

    # A steady history, so long that the prior has no say: what one rating does, over what it does to the mean.
    rows = [rng.binomial(top, share, 4000) for share in rng.uniform(0.03, 0.97, 12)]
    for at in (0, 2000, 4000):
        best, worst = (histories_of([np.insert(row, at, level) for row in rows], n_levels) for level in (top, 0))
        shares = (scored(model, best).mean - scored(model, worst).mean) / (top / 4001)
        assert 0.03 < shares.min() <= shares.max() < 1.15 * LAWS.most_share, shares

    extremes = scored(model, histories_of([[0] * 300, [top] * 300], n_levels)).mean / top
    assert extremes[0] < 0.03 < 0.97 < extremes[1]
