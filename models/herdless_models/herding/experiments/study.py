"""All that a sample of ratings tells by experiment, and what a blind experiment on the same site would take."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Bools, Ints, owners
from herdless_models.herding.campaigns import DAY
from herdless_models.herding.experiments import blind, rounding
from herdless_models.herding.experiments.exposures import Exposures, Steps
from herdless_models.herding.experiments.trial import Trial, repetition
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import Prospects

RECENT_DAYS = 90
"""A site's pace is that of so many days up to its latest rating."""
TRUSTED_RATINGS = 20
"""The scale's own variance stands beside that of the ratings as this many."""


@dataclass(frozen=True)
class Study:
    blind: blind.BlindResult | None = None
    rounding: rounding.RoundingResult | None = None

    @classmethod
    def of(cls, histories: Histories, counted: Bools, group: Ints, n_groups: int, steps: Steps | None) -> Study:
        """Of items in these groups, or in group `n_groups` if in none. Ratings that are not `counted` were on show."""
        seen = Exposures.of(histories, counted, group)
        trial = Trial.of(seen)
        hidden = blind.measure(trial, histories.n_levels, n_groups) if trial else None
        return cls(hidden, rounding.measure(seen, steps, n_groups) if steps else None)


def prospects(histories: Histories) -> Prospects | None:
    """None if no rating has a time."""
    if "time" not in histories.known or not (timed := histories.column("timed")).any():
        return None
    time, item, levels = histories.column("time"), owners(histories.starts), histories.levels
    first, last = time[timed].min(), time[timed].max()
    # An item's first rating has nothing to hide.
    recent = timed & (time > last - RECENT_DAYS * DAY) & (np.diff(item, prepend=-1) == 0)
    lengths, spare = histories.lengths, len(item) - np.count_nonzero(histories.lengths)
    between = np.bincount(item, levels, len(lengths)) ** 2 / lengths.clip(1)
    within = np.square(levels, dtype=float).sum() - between.sum()
    variance = (within + TRUSTED_RATINGS * (histories.n_levels**2 - 1) / 12) / (spare + TRUSTED_RATINGS)
    if "rater" in histories.known and recent.any():
        variance /= np.mean(1 / repetition(np.unique(histories.known["rater"][recent], return_inverse=True)[1]))
    pace, hidden = np.count_nonzero(recent) / np.clip((last - first) / DAY, 1, RECENT_DAYS), histories.column("blind")
    since = int(time[hidden & timed].min()) if (hidden & timed).any() else None
    share = hidden[recent & (time >= since)].mean() if (hidden & recent).any() else 0
    return Prospects(round(float(pace), 4), round(float(share), 4), round(float(variance), 4), since)
