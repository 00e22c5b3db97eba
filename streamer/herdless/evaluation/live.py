"""What users in each arm of a split have done, from the facts in the tables."""

import math
from collections.abc import Iterable

import msgspec
import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.ordering import mix
from herdless.engine.recommending.arms import arms_of
from herdless.evaluation.means import Mean
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Floats, Ints, owners
from herdless_models.crowd.tallies import sums
from herdless_models.herding.beliefs import Z_90

MEASURES = ("uptake, % of choices", "choices from lists per user", "rating of items from lists", "rating of all items")


class ArmResult(msgspec.Struct):
    """Intervals are 90%, and allow for one user's events being alike. None means too few data."""

    measure: str
    policy: str
    users: int
    value: float | None
    low: float | None
    high: float | None
    difference: float | None
    """From the last arm, which is the control."""
    difference_low: float | None
    difference_high: float | None


def compare_arms(
    pages: Iterable[Activity], scale: Scale, settings: RecommendingSettings, since: int
) -> list[ArmResult]:
    """Over the users who have any event from the time `since` on."""
    arms: list[Ints] = [np.zeros(0, np.int64)]
    totals: list[Floats] = [np.zeros((len(MEASURES), 2, 0))]
    for page in pages:
        active = np.unique(owners(page.starts)[page.time >= since])
        arms.append(arms_of(page.users[active], settings))
        totals.append(_totals(page, scale, since)[..., active])
    arm, results = np.concatenate(arms), []
    for measure, (total, count) in zip(MEASURES, np.concatenate(totals, axis=2), strict=True):
        members = [arm == place for place in range(len(settings.arms))]
        means = [Mean.of_totals(total[some], count[some]) for some in members]
        for policy, some, mean in zip(settings.arms, members, means, strict=True):
            gap = Mean(None, None) if mean is means[-1] else _difference(mean, means[-1])
            results.append(
                ArmResult(measure, policy, int(np.count_nonzero(count[some])), *_interval(mean), *_interval(gap))
            )
    return results


def _totals(page: Activity, scale: Scale, since: int) -> Floats:
    """Each measure's numerator and denominator by user, as (measures, 2, users)."""
    user, counted = owners(page.starts), page.time >= since
    chosen, rated, echoed = counted & (page.level == CHOSEN), counted & (page.level != CHOSEN), counted & page.echoed
    pair = mix(page.users[user], page.item)
    from_list, rating = rated & np.isin(pair, pair[echoed]), scale.low + scale.step * page.level

    def by_user(rows: Bools, values: Floats | float = 1.0) -> Floats:
        return sums(user, rows * values, len(page))

    return np.array(
        [
            [100 * by_user(echoed), by_user(chosen)],
            [by_user(echoed), np.ones(len(page))],
            [by_user(from_list, rating), by_user(from_list)],
            [by_user(rated, rating), by_user(rated)],
        ]
    )


def _difference(first: Mean, second: Mean) -> Mean:
    if first.value is None or second.value is None:
        return Mean(None, None)
    error = None if first.error is None or second.error is None else math.hypot(first.error, second.error)
    return Mean(first.value - second.value, error)


def _interval(mean: Mean) -> tuple[float | None, float | None, float | None]:
    if mean.value is None or mean.error is None:
        return mean.value, None, None
    return mean.value, mean.value - Z_90 * mean.error, mean.value + Z_90 * mean.error
