"""Tables from real ratings, which the project may not ship. Each function gives a heading and then rows."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

from herdless.engine.site import Site
from herdless.evaluation.scores import Result, later_results_of, results_of
from herdless.files.reading import read_site
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless_models.arrays import owners
from herdless_models.herding import registry
from herdless_models.herding.backtest import backtest
from herdless_models.herding.histories import Histories
from herdless_models.herding.later_ratings import try_on_later_ratings

SETS = {
    "Amazon magazines": ("amazon-magazines.csv.gz", Scale(1, 5), None),
    "MovieTweetings": ("movietweetings.csv.gz", Scale(0, 10), None),
    "MovieLens, small": ("ml-latest-small/ratings.csv", Scale(0.5, 5, 0.5), "ml-latest-small/movies.csv"),
}
"""Under --data: the ratings, their scale and their catalogue."""
PLACEBOS = range(100, 110)


@cache
def sites(data: Path) -> dict[str, Site]:
    return {
        title: read_site(data / name, FileSettings(catalog=data / more if more else None), ScoringSettings(scale=scale))
        for title, (name, scale, more) in SETS.items()
    }


def findings(data: Path) -> Iterator[list[str]]:
    yield ["Data", "Evidence", "Corrected", "Placebo", "Farthest", "Items", "With a campaign", "Moved by the cap"]
    for title, site in sites(data).items():
        items, scale = site.directory, site.scoring.scale
        far = np.abs(items.score - items.campaign_adjustment - items.raw_mean)[items.count >= 100].max()
        capped = np.abs(items.campaign_adjustment[items.count >= 50])
        yield [
            title,
            f"{site.model_set.pooled.model.site_evidence:.1f}",
            f"{sum(model.corrected for model in site.models)} of {len(site.models)}",
            f"{np.sqrt(np.mean(np.square([z for seed in PLACEBOS for z in _placebo_evidence(site, seed)]))):.2f}",
            f"{far:.2f}",
            f"{len(capped):,}",
            str(np.count_nonzero(capped)),
            str(np.count_nonzero(capped > (scale.high - scale.low) / 40)),
        ]


def _placebo_evidence(site: Site, seed: int) -> list[float]:
    """Each category's, if every user had come on one random day. Nobody can have followed that order."""
    histories = site.histories
    rater = np.unique(histories.column("rater"), return_inverse=True)[1]
    order = np.lexsort((np.random.default_rng(seed).permutation(rater.max() + 1)[rater], owners(histories.starts)))
    shuffled = Histories(histories.levels[order], histories.starts, histories.n_levels, {"rater": rater[order]})
    models = registry.fit("heard", shuffled, site.item_category, len(site.category_names))[0]
    return [model.evidence for model in models if model.evidence]


def later_ratings(data: Path) -> Iterator[list[str]]:
    methods = ["heard", "bayesian", "img"]
    yield ["Data", "Test", "`heard`", "`bayesian`", "raw mean"]
    for title, site in sites(data).items():
        trials = try_on_later_ratings(site.histories, site.item_category, len(site.category_names), 1.0)
        for test, results in groupby(later_results_of(trials, "heard", site.scoring.scale), lambda result: result.test):
            yield [title, f"`{test}`", *_cells(list(results), methods)]


def backtests(data: Path) -> Iterator[list[str]]:
    methods = ["heard", "bayesian", "img", "raw mean", "recent mean", "heard-paper", "heard-constant"]
    yield ["Data", "Test", "Known", "Ahead", "Items", *(name if " " in name else f"`{name}`" for name in methods)]
    for title, site in list(sites(data).items())[:2]:
        for trial in backtest(site.histories, site.item_category, len(site.category_names), 1.0):
            results = results_of([trial], "heard", site.scoring.scale)
            sizes = (f"{size:,}" for size in (trial.history, trial.ahead, results[0].items))
            yield [title, f"`{trial.test}`", *sizes, *_cells(results, methods)]


def _cells(results: list[Result], methods: list[str]) -> list[str]:
    shown = {r.method: f"{r.loss:.3f}" + f" ± {r.standard_error:.3f}" * (r.method != "heard") for r in results}
    return [shown.get(method, "") for method in methods]
