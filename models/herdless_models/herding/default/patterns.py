"""How an item's ratings vary together along its history, under herding and under other causes.

A history is cut into stretches. A pattern is the covariance of their means across items, (stretches, stretches).
"""

from functools import cache

import numpy as np

from herdless_models.arrays import Floats

EDGES = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512])
SIZES = np.diff(EDGES)
BEFORE = np.arange(EDGES[-1])
"""The number of ratings before each."""
STRETCH = np.repeat(np.arange(len(SIZES)), SIZES)
AVERAGE = (np.arange(len(SIZES))[:, None] == STRETCH) / SIZES[:, None]
"""From ratings to the means of stretches."""

WANDERING_MEMORIES = (4, 16, 64, 256)
OPENING_LENGTHS = (5, 15, 45, 135)
"""In ratings."""


def forms_of_f(before: Floats) -> Floats:
    """The forms of f that are looked for, (3, positions): constant, saturating and growing."""
    return np.array([before > 0, before / (before + 6), np.minimum(before / 250, 1)])


@cache
def other_causes() -> Floats:
    """Quality that wanders; an opening, good or bad, that wears off; and a steady change at each item's own pace."""
    apart = np.abs(BEFORE[:, None] - BEFORE)
    wandering = [AVERAGE @ np.exp(-apart / memory) @ AVERAGE.T for memory in WANDERING_MEMORIES]
    courses = [*(np.exp(-BEFORE / length) for length in OPENING_LENGTHS), np.log(BEFORE + 2), BEFORE / 100]
    return np.array(wandering + [np.outer(AVERAGE @ course, AVERAGE @ course) for course in courses])


def herding(f: Floats, conformity: float, between: float, chance: Floats) -> Floats:
    """Under Eq. 1 made linear, with the pull `f` on each rating.

    Items' means have the variance `between`, and each stretch's ratings the variance `chance` around theirs. Herding
    shows twice: early luck carries over into later ratings, and differences between items grow.
    """
    kept = np.cumprod(np.append(1, ((BEFORE + f) / (BEFORE + 1))[1:]))
    echo = np.tril(np.outer(f * np.append(0, kept[:-1]), 1 / ((BEFORE + 1) * kept)), -1)
    by_luck = AVERAGE + AVERAGE @ echo
    by_quality = by_luck @ (1 - conformity * f)
    by_quality /= by_quality[4:11].mean()
    pattern: Floats = between * np.outer(by_quality, by_quality) + (by_luck * chance[STRETCH]) @ by_luck.T
    return pattern
