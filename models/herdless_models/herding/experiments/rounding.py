"""The rounding design: items whose means are 3.74 and 3.76 are alike, but show 3.5 and 4 stars.

Each rating is regressed on the rounding error that its rater saw, with smooth functions of the history as controls.
The same is done at thresholds where the display does not jump, and should find nothing there.
"""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.default.pull import Finding
from herdless_models.herding.experiments.exposures import Exposures, Steps, rounded
from herdless_models.herding.experiments.regression import Regression, trust_in


@dataclass(frozen=True)
class RoundingParameters:
    fewest_earlier: int = 5
    """With fewer ratings on show, the rounding error tells which they were."""
    fewest_items: int = 20
    early_ratings: float = 5.0
    """A history of this length says about half of what there is to know of an item."""
    placebo_shifts: tuple[float, ...] = (0.25, 0.5, 0.75)
    """Of the thresholds, as shares of a step."""
    placebo_allowance: float = 2.5
    """The root mean square of the placebos' evidence, beyond which the errors grow in proportion."""


PARAMETERS = RoundingParameters()


@dataclass(frozen=True)
class RoundingResult:
    pull: Finding
    placebos: Floats
    """The evidence of a pull at each shift of the thresholds."""
    ratings: Ints
    """Used in each group, and last in none."""

    @property
    def suspect(self) -> bool:
        return bool(np.sqrt(np.mean(self.placebos**2)) > PARAMETERS.placebo_allowance)


def measure(seen: Exposures, steps: Steps, n_groups: int) -> RoundingResult | None:
    """None if too few items have ratings that saw the rounded mean."""
    step, origin = steps
    display, stated = rounded(seen.mean, step, origin), ~np.isnan(seen.shown)
    sighted = ~seen.blind & (seen.count > 0)
    # Sites differ in which way they round a mean that lies just halfway.
    halfway = np.abs(np.abs(display - seen.mean) - step / 2) < 1e-6
    as_stated = np.where(stated, np.abs(seen.shown - display) < step / 10, ~halfway)
    used = sighted & as_stated & (seen.count >= PARAMETERS.fewest_earlier) & (seen.weight > 0)
    items = np.bincount(seen.group[used][np.diff(seen.item[used], prepend=-1) > 0], minlength=n_groups + 1)
    trust = trust_in(np.append(items[:-1], items.sum()), PARAMETERS.fewest_items)
    if not trust[-1]:
        return None
    # Earlier raters were pulled too. So given the mean, the more they were shown, the less they thought of the item.
    on_show = np.where(stated, seen.shown, display)
    past = [on_show - seen.mean, seen.mean, np.ones(len(seen))]
    past_error, past_mean, pulled = (seen.before(each * sighted)[used] / seen.count[used] for each in past)
    error, seen = (display - seen.mean)[used], seen.where(used)
    mean, early = seen.mean - seen.mean.mean(), PARAMETERS.early_ratings / (PARAMETERS.early_ratings + seen.count)
    histories = [mean, mean**2, mean**3, past_error, past_mean - pulled * seen.mean, seen.recent - seen.mean]
    length = np.log(seen.count)
    controls = [early, length, mean * length, *histories, *(each * early for each in histories)]
    regression = Regression(controls, seen.weight, seen.item, seen.group, trust)
    del controls, histories

    def placebo(shift: float) -> float:
        causes = [error, rounded(seen.mean, step, origin + shift * step) - seen.mean]
        return float(regression.effects(seen.level, causes, causes, np.array([[0.0, 1.0]]))[0].site.evidence[0])

    pull, placebos = regression.effect(seen.level, error), np.array(list(map(placebo, PARAMETERS.placebo_shifts)))
    wider = max(np.sqrt(np.mean(placebos**2)) / PARAMETERS.placebo_allowance, 1) ** 2
    return RoundingResult(pull.times(1, wider), placebos, np.bincount(seen.group, minlength=n_groups + 1))
