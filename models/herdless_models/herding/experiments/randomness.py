"""Checks that the blind side looks drawn at random: it should differ in nothing that hiding ratings cannot change."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.herding.experiments.trial import Trial

SUSPECT, CERTAIN = 3.5, 5.0
"""In standard errors. A difference is reported from the first, and by the second it is allowed for in full."""


@dataclass(frozen=True)
class Checked:
    evidence: dict[str, float]
    """Against chance, for `items`, `raters`, `first_ratings` and `clumps`."""
    imbalance: float
    """The largest real difference between the sides, in standard deviations. Their ratings may differ as much."""
    clumping: float
    """The variance of items' blind shares, over that by chance."""


def check(trial: Trial) -> Checked:
    seen, first = trial.seen, trial.where(trial.seen.count == 0)
    activity = np.log(np.bincount(trial.rater)[trial.rater])
    later = seen.count > 0
    differences = {
        "items": _differences(trial.where(later), [seen.mean[later], np.log(seen.count[later])]),
        "raters": _differences(trial, [seen.newcomer.astype(np.float32), activity, trial.generosity]),
        # With nothing on show, it makes no difference whether that was hidden.
        "first_ratings": _differences(first, [first.seen.level]),
    }
    evidence = {name: max((z for _, z in found), default=0.0) for name, found in differences.items()}
    imbalance = max((size * _credence(z) for found in differences.values() for size, z in found), default=0.0)
    clumping, evidence["clumps"] = _clumping(trial)
    return Checked(evidence, imbalance, 1 + (clumping - 1) * _credence(evidence["clumps"]))


def _credence(evidence: float) -> float:
    return float(np.clip((evidence - SUSPECT) / (CERTAIN - SUSPECT), 0, 1))


def _differences(trial: Trial, traits: list[Floats]) -> list[tuple[float, float]]:
    """Between the sides, for each trait that varies: in its standard deviations, and in standard errors."""
    regression = trial.regression([])
    if regression is None:
        return []
    varying = (trait / trait.std() for trait in traits if trait.std() > 1e-4)
    found = (regression.effect(trait, trial.sighted, trial.luck).site for trait in varying)
    return [(abs(float(each.value[0])), abs(float(each.evidence[0]))) for each in found]


def _clumping(trial: Trial) -> tuple[float, float]:
    """Whether two ratings of one item are on the same side more often than by chance."""
    item, luck = trial.seen.item, trial.luck.astype(np.float64)
    squares = np.bincount(item, luck**2)
    pairs = np.bincount(item, luck) ** 2 - squares
    by_chance = 2 * (squares**2 - np.bincount(item, luck**4)).sum()
    excess = float(pairs.sum() / squares.sum())
    # Two raters may meet on many items, which chance alone does not allow for. So the variance must also have doubled.
    return 1 + excess, max(min(float(pairs.sum() / np.sqrt(by_chance + 1e-9)), SUSPECT * excess), 0.0)
