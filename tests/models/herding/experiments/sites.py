"""Sites that hide and round, simulated apart from the product: by the clock, and with raters who differ."""

import numpy as np

from herdless_models.arrays import starts_of
from herdless_models.herding.experiments.study import Study
from herdless_models.herding.histories import Histories
from tests.models.herding.worlds import DAY, zeros


def site(seed, items=600, length=30, pull=0.0, lift=0.0, step=None, hides=0.0, trend=0.0, raters=3000):
    """Each item gets a rating a day, from one of some harsh and mild `raters`, a few of whom rate far more than others.

    `hides` is the share of raters who are blind, or a function of the day, the raters' harshness and their lot.
    """
    rng = np.random.default_rng(seed)
    quality, harshness, lot = rng.normal(2, 0.4, items), rng.normal(0, 0.4, raters), rng.random(raters)
    # Raters are dealt to days, so that none rates an item twice.
    turns = rng.permuted(np.tile(np.arange(length), (items, 1)), axis=1)
    rater = (raters // length * rng.random((items, length)) ** 2).astype(int) * length + turns
    levels, blind = np.zeros((2, items, length), int)
    for day in range(length):
        who = rater[:, day]
        blind[:, day] = hides(day, harshness[who], lot[who]) if callable(hides) else lot[who] < hides
        own = np.clip(quality - harshness[who] + trend * day + rng.normal(0, 0.7, items), 0, 3.5)
        if day:
            mean = levels[:, :day].mean(axis=1)
            shown = np.floor(mean / step + 0.5) * step if step else mean
            own = np.where(blind[:, day], own, own + pull * (shown - own) + lift)
        levels[:, day] = np.floor(own + rng.random(items)).clip(0, 4)
    time = (18_000 + np.tile(np.arange(length), items)) * DAY + rng.integers(DAY, size=items * length)
    known = {"time": time, "rater": rater.ravel().astype(np.uint64), "blind": blind.ravel() > 0}
    return Histories(levels.ravel().astype(np.uint8), starts_of(np.full(items, length)), 5, known)


def studied(histories, steps=None, group=None):
    group = zeros(histories) if group is None else group
    return Study.of(histories, np.ones(len(histories.levels), bool), group, group.max() + 1, steps)


def miss(finding, truth):
    """Of the site's estimate, in its standard errors."""
    return (finding.site.value[0] - truth) / finding.site.error[0]
