"""The blind design: raters who were shown no ratings, at random, against those who were.

Had a blind rater seen the average x, their rating y would have been

    y + conformity (x - y) + room (shift + push (x - typical))

where `room` falls to 0 for items at the ends of the scale. The parameters are those that make the two sides alike
again. Shift and push may differ between short and long histories.
"""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.default.pull import Finding
from herdless_models.herding.experiments import randomness
from herdless_models.herding.experiments.trial import PARAMETERS, Trial


@dataclass(frozen=True)
class BlindResult:
    """What seeing earlier ratings does, on average over the ratings. Units are levels."""

    lift: Finding
    """To the rating."""
    pull: Finding
    """To the rating, for each level that the average on show is higher."""
    push: Finding
    """The part of the pull that moves raters who agree with that average too."""
    closeness: Finding
    """How much nearer the rating comes to that average, as a share of a blind one's distance."""
    stated: float
    apart: float
    """The share of sighted ratings that say what was shown; and that share times how far it lay above them."""
    deviation: float
    """Of a rating."""
    positions: Floats
    """Evenly spaced quantiles of the ratings' places in their histories."""
    ratings: Ints
    """Blind ones in each group, and last in none."""
    flaws: dict[str, float]
    """The evidence, by check, that the blind side is not random. The errors above allow for what was found."""


def measure(whole: Trial, n_levels: int, n_groups: int) -> BlindResult | None:
    """None if there are too few raters."""
    trial, top = whole.where(whole.seen.count > 0), n_levels - 1
    if not len(trial.seen):
        return None
    seen, on_show, luck = trial.seen, trial.on_show.clip(0, top), trial.luck
    room, early = 4 * trial.quality * (top - trial.quality) / top**2, 1 / (1 + seen.count / PARAMETERS.early_ratings)
    typical = float(np.average(on_show, weights=trial.weight * room + 1e-9))
    shifts, doubt = [room * early, room * (1 - early)], on_show - trial.quality
    pushes = [shift * (on_show - typical) for shift in shifts]
    history = [on_show, early, early * on_show, doubt, seen.recent - seen.mean]
    regression = trial.regression([*history, *shifts, *pushes], n_groups)
    if regression is None:
        return None
    causes = [-seen.blind.astype(np.float32) * each for each in (*shifts, *pushes, on_show - seen.level)]
    instruments = [luck * each for each in (*shifts, *pushes, doubt)]
    means = [float(np.average(shift, weights=trial.weight)) for shift in shifts]
    pull, push = regression.effects(seen.level, causes, instruments, np.array([[0, 0, *means, 1], [0, 0, *means, 0]]))
    distance = np.abs(seen.level - on_show)
    lift = regression.effect(seen.level, trial.sighted, luck)
    closeness = regression.effect(distance, seen.blind * distance, luck)
    del regression, causes, instruments
    checked, deviation = randomness.check(whole), float(seen.level.std()) + 1e-3
    wider = np.sqrt(checked.clumping + (checked.imbalance * deviation / lift.site.error[0]) ** 2)
    lift, pull, push, closeness = (finding.times(1, wider) for finding in (lift, pull, push, closeness))
    display = [~np.isnan(seen.shown), np.nan_to_num(seen.shown - seen.level)]
    stated, apart = np.average(display, axis=1, weights=trial.weight * trial.sighted).tolist()
    positions = np.quantile(seen.count + 1, np.linspace(0.025, 0.975, 20))
    ratings = np.bincount(seen.group[seen.blind], minlength=n_groups + 1)
    return BlindResult(lift, pull, push, closeness, stated, apart, deviation, positions, ratings, checked.evidence)
