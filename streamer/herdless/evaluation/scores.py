"""The figures of `herdless evaluate scores`, on the rating scale."""

import msgspec
import numpy as np

from herdless.settings.scale import Scale
from herdless_models.herding.backtest import Trial


class Result(msgspec.Struct):
    """A method's mean `loss` in one trial, and its `difference` from the reference model's on the same items."""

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
