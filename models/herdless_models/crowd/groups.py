"""Group identification by choice frequencies (Liu and Liu 2017, section 3)."""

import numpy as np

from herdless_models.arrays import Ints
from herdless_models.crowd.tallies import Tallies

MAX_GROUPS = 256
NONE = -1
"""Fills the preferred set of a user who has chosen fewer than K options."""


def preferred_sets(users: Tallies, picks: int) -> Ints:
    """Ñ_K, as (users, K): each user's most chosen options, in rising order. Ties go to the earlier option."""
    order = np.lexsort((users.option, -users.choices, users.user))
    rank = np.arange(len(order)) - users.starts[users.user]
    top = (rank < picks) & (users.choices[order] > 0)
    sets = np.full((len(users), picks), NONE)
    sets[users.user[top], rank[top]] = users.option[order[top]]
    return np.sort(sets, axis=1)


def known_sets(sets: Ints) -> Ints:
    """The paper takes the groups' sets as public. We take the commonest sets of the crowd, commonest first."""
    if not len(sets):
        return np.full((1, sets.shape[1]), NONE)
    ordered = sets[np.lexsort(sets.T[::-1])]
    firsts = np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1)))
    sizes = np.append(firsts[1:], len(sets)) - firsts
    return ordered[firsts[np.argsort(-sizes, kind="stable")[:MAX_GROUPS]]]


def nearest_group(sets: Ints, known: Ints, options: int) -> Ints:
    """g = argmax |Ñ_K ∩ N_K^l|. Ties go to the larger group, so that the answer is the same every time."""
    holds = np.zeros((options + 1, len(known)), np.int8)
    holds[known, np.arange(len(known))[:, None]] = 1
    holds[NONE] = 0
    overlap = np.zeros((len(sets), len(known)), np.int8)
    for option in sets.T:
        overlap += holds[option]
    group: Ints = overlap.argmax(axis=1)
    return group
