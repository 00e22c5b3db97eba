"""The figures of evaluations and experiments, as tables and plots."""

from collections import defaultdict
from itertools import groupby
from typing import BinaryIO

import click
import msgspec

from herdless.evaluation.bandits import METHODS, PANELS, WORLDS, Curves
from herdless.evaluation.live import ArmResult
from herdless.evaluation.means import Mean
from herdless.evaluation.recommendations import Figure
from herdless.evaluation.scores import Result
from herdless.terminal.printing import print_table
from herdless_models.herding.backtest import HALF_LIFE

TITLES = {
    "order": "The score: share of each user's pairs in the wrong order, among {ahead:,} later ratings",
    "predict": "The score: squared error on {ahead:,} later ratings",
    "within": "The score: squared error on {ahead:,} later ratings, less each user's mean error",
    "short": "Perplexity of the next {ahead} ratings, from a median of {history}",
    "long": "Absolute error of the displayed mean {ahead} ratings ahead, from {history}",
    "early": "Absolute error of the mean of the next {ahead} ratings, from the first {history}",
}


def print_results(results: list[Result], reference: str) -> None:
    click.echo(
        "Real ratings hold no true quality, so scores and forecasts are held against ratings that came later.\n"
        f"Lower is better. Differences are from {reference}, ± a paired standard error. No fit saw a test rating.\n"
        f"img scores the raw mean. The recent mean has a half-life of {HALF_LIFE} ratings."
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


def print_hits(figures: list[Figure], length: int) -> None:
    rows = defaultdict(list)
    for figure in figures:
        rows[figure.method].append(Mean(figure.value, figure.standard_error).shown(decimals=2))
    headings = ["method", *dict.fromkeys(figure.measure for figure in figures)]
    print_table(headings, ([method, *row] for method, row in rows.items()), f"Next item in the top {length}")
    click.echo(
        "`liked` is the hit rate on items that the user went on to like, and `coverage` the share of items in any list."
        "\nEach rival has the best of its settings on these very events."
    )


def print_errors(figures: list[Figure]) -> None:
    """Nothing, for a site without ratings."""
    for measure in dict.fromkeys(figure.measure for figure in figures if figure.value is not None):
        rows = defaultdict(list)
        for figure in figures:
            if figure.measure == measure:
                rows[figure.method].append(Mean(figure.value, None).shown())
        click.echo()
        headings = ["method", *dict.fromkeys(figure.part for figure in figures)]
        print_table(headings, ([method, *row] for method, row in rows.items()), f"Predicted rating: mean {measure}")
    if any(figure.value is not None for figure in figures):
        click.echo(
            "`first 20%` is the earliest fifth of the ratings tested, and `rank 1` those in a user's top option."
        )


def print_arms(results: list[ArmResult]) -> None:
    headings = ["measure", "policy", "users", "value", "low", "high", f"against {results[-1].policy}", "low", "high"]
    print_table(headings, map(msgspec.structs.astuple, results), "Each arm, with 90% intervals")


def print_regrets(curves: Curves) -> None:
    shown = {(r.world, r.method): Mean(r.regret, r.standard_error).shown(decimals=1) for r in curves.finals()}
    rows = ([method, *(shown[world, method] for world in WORLDS)] for method in METHODS)
    print_table(["policy", *WORLDS], rows, f"Regret per user after {curves.rounds[-1]:,.0f} rounds")


def plot_regrets(curves: Curves, file: BinaryIO, form: str) -> None:
    import matplotlib.figure

    figure = matplotlib.figure.Figure(figsize=(13, 7.5), layout="constrained")
    for world, row in zip(WORLDS, figure.subplots(len(WORLDS), len(PANELS)), strict=True):
        for (title, methods), axes in zip(PANELS.items(), row, strict=True):
            for method in methods:
                mean = curves.regrets[world, method].mean(axis=0)
                axes.plot(curves.rounds, mean, label=method, color=f"C{METHODS.index(method)}")
            axes.set(title=f"{title} ({world})", xlabel="round", ylabel="regret per user")
            axes.legend()
        row[-1].set_yscale("symlog")
    figure.savefig(file, format=form)
