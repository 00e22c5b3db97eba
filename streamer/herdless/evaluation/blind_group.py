"""Checks of a blind experiment against the share that the site meant to hide ratings from."""

import math
from collections.abc import Iterable

import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.ordering import mix
from herdless.evaluation.means import Mean
from herdless_models.arrays import Floats, owners
from herdless_models.herding.beliefs import Z_90
from herdless_models.herding.experiments.assignment import are_blind
from herdless_models.herding.experiments.randomness import SUSPECT

STRAY_SHARE = 0.1
"""Of the ratings that are or should be blind, so many may disagree with the hash before that is reported."""


def check_blind_group(pages: Iterable[Activity], share: float, since: int) -> tuple[list[str], list[str]]:
    """Remarks and warnings, from what users did from the time `since` on."""
    totals = np.concatenate([np.zeros((5, 0)), *(_totals(page, share, since) for page in pages)], axis=1)
    assigned, ratings, blind, chosen, followed = totals
    warnings, found = [], Mean.of_totals(blind, ratings)
    if found.value is None:
        return [], []
    # What chance allows, if each rater is blind in all their ratings or in none.
    error = math.sqrt(share * (1 - share) * np.square(ratings).sum()) / ratings.sum()
    if abs(found.value - share) > SUSPECT * error:
        warnings.append(
            f"{found.value:.1%} of ratings are blind, where {share:.1%} should be. Either some lack their flag, the "
            "share has changed (give --since), or hiding the ratings changes who rates."
        )
    stray = np.where(assigned, ratings - blind, blind).sum()
    if stray > STRAY_SHARE * np.where(assigned, ratings, blind).sum():
        warnings.append(
            f"{stray:,.0f} ratings have another `blind` than herdless assigns their user at this share. That is no "
            "fault if the site draws its own groups, but who rates cannot then be tested."
        )
        return [], warnings
    hidden, shown = (Mean.of_totals(followed[assigned == side], chosen[assigned == side]) for side in (1, 0))
    if hidden.value is None or shown.value is None or hidden.error is None or shown.error is None:
        return ["Whether hiding the ratings changes who rates cannot be tested without choices."], warnings
    gap, error = hidden.value - shown.value, math.hypot(hidden.error, shown.error)
    rates = (
        f"Blind users rated {hidden.value:.1%} of what they chose, and others {shown.value:.1%}: a difference of "
        f"{100 * (gap - Z_90 * error):+.1f} to {100 * (gap + Z_90 * error):+.1f} points."
    )
    if abs(gap) > SUSPECT * error:
        return [], [*warnings, f"Hiding the ratings changes who rates. {rates} Part of the effect may be due to that."]
    return [f"There is no sign that hiding the ratings changes who rates. {rates}"], warnings


def _totals(page: Activity, share: float, since: int) -> Floats:
    """By user: whether assigned to be blind; ratings; blind ones; items chosen; and those of them that were rated."""
    user, recent = owners(page.starts), page.time >= since
    rated, pair = recent & (page.level != CHOSEN), mix(page.users[user], page.item)
    choices = np.flatnonzero(recent & (page.level == CHOSEN))
    chosen = choices[np.unique(pair[choices], return_index=True)[1]]
    rows = (rated, rated & page.details.blind, chosen, chosen[np.isin(pair[chosen], pair[rated])])
    counts = (np.bincount(user[some], minlength=len(page)) for some in rows)
    return np.array([are_blind(page.names, share), *counts], float)
