"""The figures of `herdless evaluate scores`, on the rating scale."""

from itertools import groupby

import click
import msgspec
import numpy as np

from herdless.models.herding.backtest import HALF_LIFE, Trial
from herdless.streamer.settings.scale import Scale
from herdless.streamer.terminal.printing import print_table

TITLES = {
    "short": "Perplexity of the next {ahead} ratings, from a median of {history}",
    "long": "Absolute error of the displayed mean {ahead} ratings ahead, from {history}",
    "early": "Absolute error of the mean of the next {ahead} ratings, from the first {history}",
}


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


def print_results(results: list[Result], reference: str) -> None:
    click.echo(
        "This tests forecasts: real ratings hold no true quality against which to test debiasing.\n"
        f"Lower is better. Differences are from {reference}, ± a paired standard error. No fit saw a test rating.\n"
        f"img has half a rating added to each level, and the recent mean has a half-life of {HALF_LIFE} ratings."
    )
    for (test, history, ahead, items), group in groupby(results, lambda r: (r.test, r.history, r.ahead, r.items)):
        rows = [
            [
                r.method,
                f"{r.loss:.3f}",
                "" if r.method == reference else f"{r.difference:+.3f} ± {r.standard_error:.3f}",
            ]
            for r in group
        ]
        title = TITLES[test].format(history=history, ahead=ahead)
        click.echo()
        print_table(["method", "loss", "difference"], rows, f"{title} ({items:,} items)")
