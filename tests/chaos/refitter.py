"""The refit process, with a trap in the fit. It notes when each fit began and ended."""

import math
import os
import time
from pathlib import Path

from msgspec.structs import replace

from herdless.worker.refit import process as refitter
from herdless_models.herding import registry
from tests.chaos.traps import FOLDER_VARIABLE, strike, take

JOURNAL = "fits.txt"


def main(parent):
    fit = registry.fit

    def trapped(*arguments, **keywords):
        began, action = time.time(), take("refit")
        if action != "nan":
            strike(action)
        models, pooled = fit(*arguments, **keywords)
        with Path(os.environ[FOLDER_VARIABLE], JOURNAL).open("a") as journal:
            print(began, time.time(), file=journal)
        if action == "nan":
            models = [replace(model, prior_mean=(math.nan,) * model.n_levels) for model in models]
        return models, pooled

    registry.fit = trapped
    # Faults wait for refits, which on a busy machine would get no time at their low priority.
    os.nice = lambda _: 0
    refitter.main(parent)
