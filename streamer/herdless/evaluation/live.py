"""What users in each arm of a split have done, from the facts in the tables."""

import math
from collections.abc import Iterable

import msgspec
import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.ordering import mix
from herdless.engine.recommending.arms import arms_of, arms_served
from herdless.errors import InputError
from herdless.evaluation.means import Mean
from herdless.settings.recommending import ARMS, CONTROL, RecommendingSettings
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Floats, Ints, Keys, owners
from herdless_models.crowd.tallies import sums
from herdless_models.herding.beliefs import Z_90

POSITIONS = 10
CLICK_THROUGH = ("click-through, %", *(f"click-through at {place + 1}, %" for place in range(POSITIONS)))
MEASURES = (
    "uptake, % of choices",
    "choices from lists per user",
    "rating of items from lists",
    "rating of all items",
    "choices per user",
    *CLICK_THROUGH,
)
UNKNOWN, SEVERAL = -1, -2
MOST_STRAYS = 0.05
"""The share of an arm's users who may have had another arm's list, such as one cached from before the split."""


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
    """Over the users who have any event from the time `since` on. Raises InputError if their arms cannot be told.

    A list's id tells which arm served it. With no split, the users are those who were shown lists of one arm. With
    one, they are all, but only if the ids bear the split out.
    """
    parts: list[tuple[Keys, Ints, Floats]] = [
        (np.zeros(0, np.uint64), np.zeros((2, 0), np.int64), np.zeros((len(MEASURES), 2, 0)))
    ]
    for page in pages:
        shown = page.impressions or page.take(np.zeros(0, np.int64))
        active = np.union1d(*(owners(events.starts)[events.time >= since] for events in (page, shown)))
        served = np.array([_served(len(page), since, shown), _served(len(page), since, shown, page)])
        parts.append((page.users[active], served[:, active], _totals(page, shown, scale, since)[..., active]))
    users, (by_impressions, by_any), totals = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
    names, arm = _as_told(users, by_any, settings) if settings.split else _as_shown(by_impressions)
    members, results = [arm == ARMS.index(name) for name in names], []
    for measure, (total, count) in zip(MEASURES, totals, strict=True):
        if measure in CLICK_THROUGH and not count.any():
            continue
        means = [Mean.of_totals(total[some], count[some]) for some in members]
        for name, some, mean in zip(names, members, means, strict=True):
            gap = Mean(None, None) if mean is means[-1] else _difference(mean, means[-1])
            results.append(
                ArmResult(measure, name, int(np.count_nonzero(count[some])), *_interval(mean), *_interval(gap))
            )
    return results


def _served(users: int, since: int, *events: Activity) -> Ints:
    """Each user's place in ARMS, going by the ids in these events, or UNKNOWN or SEVERAL."""
    seen = np.zeros((users, len(ARMS)), bool)
    for each in events:
        rows = np.flatnonzero((each.time >= since) & (each.details.list_id > 0))
        user = owners(each.starts)[rows]
        arm = arms_served(each.details.list_id[rows], each.users[user])
        seen[user[arm >= 0], arm[arm >= 0]] = True
    return np.select([seen.sum(axis=1) > 1, seen.any(axis=1)], [SEVERAL, seen.argmax(axis=1)], UNKNOWN)


def _as_shown(served: Ints) -> tuple[list[str], Ints]:
    """The arms that served anyone, with the plainest last."""
    if not (names := [ARMS[place] for place in np.unique(served[served >= 0])]):
        raise InputError(
            "no impression has the recommendation_id of one of its user's lists; send impressions, "
            "or give the workers' --split"
        )
    return sorted(names, key=lambda name: (name == CONTROL, name == "popular")), served


def _as_told(users: Keys, served: Ints, settings: RecommendingSettings) -> tuple[list[str], Ints]:
    if (served == UNKNOWN).all():
        raise InputError(
            "no choice or impression has the recommendation_id of one of its user's lists, so nothing shows that this "
            "split was served; copy the id from each list into its impression and into the choices that came of it"
        )
    arm = np.array([ARMS.index(name) for name in settings.arms])[arms_of(users, settings)]
    for name in settings.arms:
        known = served[(arm == ARMS.index(name)) & (served != UNKNOWN)]
        if (wrong := np.count_nonzero(known != ARMS.index(name))) > MOST_STRAYS * len(known):
            raise InputError(
                f"this is not the split that was served: of {len(known):,} users whom it puts in {name}, {wrong:,} had "
                "lists of another arm; give the workers' --split, and a --since from when it was in force"
            )
    return list(settings.arms), arm


def _totals(page: Activity, shown: Activity, scale: Scale, since: int) -> Floats:
    """Each measure's numerator and denominator by user, as (measures, 2, users)."""
    user, counted, everyone = owners(page.starts), page.time >= since, np.ones(len(page))
    chosen, rated, echoed = counted & (page.level == CHOSEN), counted & (page.level != CHOSEN), counted & page.echoed
    pair = mix(page.users[user], page.item)
    from_list, rating = rated & np.isin(pair, pair[echoed]), scale.low + scale.step * page.level

    def by_user(rows: Bools, values: Floats | float = 1.0) -> Floats:
        return sums(user, rows * values, len(page))

    # An item of one list counts once, however often the page was loaded.
    rows = np.flatnonzero(shown.time >= since)
    viewer = owners(shown.starts)[rows]
    offer, first = np.unique(mix(mix(page.users[viewer], shown.item[rows]), shown.details.list_id[rows]), True)
    viewer, position = viewer[first], shown.details.position[rows[first]]
    taken = np.isin(offer, mix(pair, page.details.list_id)[echoed])
    slots = [position >= 0, *(position == place for place in range(POSITIONS))]
    return np.array(
        [
            [100 * by_user(echoed), by_user(chosen)],
            [by_user(echoed), everyone],
            [by_user(from_list, rating), by_user(from_list)],
            [by_user(rated, rating), by_user(rated)],
            [by_user(chosen), everyone],
            *([100 * sums(viewer, taken & some, len(page)), sums(viewer, some, len(page))] for some in slots),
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
