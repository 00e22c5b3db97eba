"""The figures of `herdless evaluate scores`, on the rating scale."""

import msgspec
import numpy as np

from herdless.settings.scale import Scale
from herdless_models.herding.backtest import Trial
from herdless_models.herding.later_ratings import LaterTrial


class Result(msgspec.Struct):
    """A method's mean `loss` in one trial, and its `difference` from the reference model's on the same items.

    In the tests of the score itself, `order`, `predict` and `within`, `ahead` is the number of later ratings.
    """

    test: str
    history: int
    ahead: int
    items: int
    method: str
    loss: float
    difference: float
    standard_error: float


def results_of(trials: list[Trial], reference: str, scale: Scale) -> list[Result]:
    results = []
    for trial in trials:
        unit = 1 if trial.test == "short" else scale.step
        for method, losses in trial.losses.items():
            paired = losses - trial.losses[reference]
            figures = unit * np.array([losses.mean(), paired.mean(), paired.std(ddof=1) / np.sqrt(len(paired))])
            results.append(Result(trial.test, trial.history, trial.ahead, len(losses), method, *figures.tolist()))
    return results


def later_results_of(trials: list[LaterTrial], reference: str, scale: Scale) -> list[Result]:
    """Standard errors allow for one user's ratings being alike, and for one item's."""
    results = []
    for trial in trials:
        unit, items = 1 if trial.test == "order" else scale.step**2, len(np.unique(trial.item))
        for method, losses in trial.losses.items():
            paired = losses - trial.losses[reference]
            away = paired - paired.mean()
            by_user, by_item = (np.square(np.bincount(owner, away)).sum() for owner in (trial.user, trial.item))
            error = np.sqrt(max(by_user + by_item - away @ away, by_user, by_item)) / len(away)
            figures = unit * np.array([losses.mean(), paired.mean(), error])
            results.append(Result(trial.test, trial.history, len(losses), items, method, *figures.tolist()))
    return results
