"""Fit time against the length of histories, and forecast time against range: the HEARD paper's Figure 9."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness.bench import Bench
from benchmarks.harness.report import Figures, Report, Runs, cells, column, table
from herdless.errors import HerdlessError
from herdless_models.herding import registry
from herdless_models.herding.forecast import forecast
from herdless_models.herding.histories import Histories
from herdless_models.herding.sampling import sampled_forecast
from herdless_models.herding.simulate import World, simulate
from herdless_models.herding.summaries import summarise

STEPS = (50, 100, 200, 400, 800)
ITEMS = 1000
FITS = {"Fit, `heard` (the default)": ("heard", ITEMS), "Fit, Algorithm 1 (`heard-paper`)": ("heard-paper", 120)}
"""With the number of items: few enough that the fit samples none out."""
FORECASTS = {"Forecast (the default)": (forecast, ITEMS), "Forecast, Algorithm 3": (sampled_forecast, 1)}
PANELS = {"Ratings in each history": FITS, "Ratings forecast": FORECASTS}
PICTURE = "benchmarks.png"


def measure(bench: Bench) -> Runs:
    # Half of the simulated items are longer than the median.
    world, _ = simulate(World(items=round(2.2 * ITEMS), median_ratings=STEPS[-1]), np.random.default_rng(0))
    starts, which = world.starts[:-1][world.lengths >= STEPS[-1]], np.zeros(ITEMS, np.int64)

    def histories(items: int, length: int) -> Histories:
        levels = world.levels[starts[:items, None] + np.arange(length)].ravel()
        return Histories(levels, np.arange(items + 1) * length, world.n_levels)

    def fitting(name: str, items: int) -> Figures:
        fits = {n: partial(registry.fit, name, histories(items, n), which[:items], 1) for n in STEPS}
        return {str(n): _milliseconds(fit) / items for n, fit in fits.items()}

    def forecasting(method: Callable[..., object], items: int) -> Figures:
        call = partial(method, models, which[:items], summarise(histories(items, STEPS[1])))
        return {str(ahead): _milliseconds(partial(call, [ahead])) / items for ahead in STEPS}

    models, _ = registry.fit("heard", histories(ITEMS, STEPS[2]), which, 1)
    if not models[0].corrected:
        raise HerdlessError("the fit found no herding, so its times would be too good")
    contenders = {label: partial(fitting, *how) for label, how in FITS.items()}
    return bench.interleave(contenders | {label: partial(forecasting, *how) for label, how in FORECASTS.items()}, 3)


def _milliseconds(call: Callable[[], object]) -> float:
    began = time.thread_time()
    call()
    return 1000 * (time.thread_time() - began)


def report(runs: Runs) -> Report:
    rows = [[label, *cells(own, *map(str, STEPS))] for label, own in runs.items()]
    figures = table(["CPU per item, ms, at so many ratings", *map(str, STEPS)], rows)
    return Report(f"![Fit and forecast time per item, as in the table below]({PICTURE})\n\n{figures}")


def draw(runs: Runs, folder: Path) -> None:
    figure = Figure((9, 3.2), layout="constrained")
    for axes, (title, labels) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        for label in labels:
            times = [median(column(runs[label], str(step))) for step in STEPS]
            axes.loglog(STEPS, times, marker="o", label=label.replace("`", ""))
        axes.set_xticks(STEPS, list(map(str, STEPS)))
        axes.set_xticks([], minor=True)
        axes.set(xlabel=title, ylabel="CPU per item, ms")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(folder / PICTURE, dpi=90)
