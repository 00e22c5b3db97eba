"""Small builders that the herding tests share."""

from functools import cache

import numpy as np

from herdless_models.arrays import starts_of
from herdless_models.herding.histories import Histories
from herdless_models.herding.registry import fit, score
from herdless_models.herding.simulate import World, simulate
from herdless_models.herding.summaries import summarise

HOUR = 3_600_000_000
DAY = 24 * HOUR


def histories_of(rows, n_levels=5):
    levels = np.array([level for row in rows for level in row], np.uint8)
    return Histories(levels, starts_of(np.array([len(row) for row in rows], np.int64)), n_levels)


def rows_of(histories):
    return np.split(histories.levels, histories.starts[1:-1])


def joined(*catalogues):
    return histories_of([row for catalogue in catalogues for row in rows_of(catalogue)], catalogues[0].n_levels)


def zeros(items):
    return np.zeros(len(items), np.int64)


def raw_means(histories):
    return histories.histograms() @ np.arange(histories.n_levels) / histories.lengths


def scored(model, histories):
    return score([model], zeros(histories), summarise(histories))


def fitted(histories, name="heard", penalty=1.0):
    return fit(name, histories, zeros(histories), 1, penalty)[0][0]


@cache
def catalogue(seed=0, **world):
    """Histories, their truth and the default model fitted to them."""
    histories, truth = simulate(World(**world), np.random.default_rng(seed))
    return histories, truth, fitted(histories)


def shown_before(row, n_levels):
    """The history vector x_i of each rating, by its definition."""
    return np.array([np.bincount(row[:i], minlength=n_levels) / max(i, 1) for i in range(len(row))])


def shift_of(model, position, history):
    """What the model adds to μ at a position counted from 1."""
    place, knots = np.log(position), np.log(model.knots)
    trend = [np.interp(place, knots, level) for level in np.transpose(model.trend)] if model.trend else 0
    away = history - (model.reference or 0)
    return trend + np.interp(place, knots, model.f) * (np.array(model.theta) @ away)


def timed(rows, times, n_levels=5):
    """With these times in µs, counted from a midnight in 2020."""
    return histories_of(rows, n_levels).having(time=18_500 * DAY + np.concatenate(times).astype(np.int64))
