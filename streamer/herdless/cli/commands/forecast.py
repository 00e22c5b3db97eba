"""`herdless forecast`."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import INPUT, OUTPUT
from herdless.errors import InputError
from herdless.settings.files import FileSettings
from herdless.settings.scoring import ScoringSettings

if TYPE_CHECKING:
    from herdless.engine.scoring.forecasting import ItemForecast, Method

SHOWN = 20
MOST_DRAWS = 10**10
"""Ratings that the Monte Carlo method may simulate: several minutes' work."""


@click.command()
@click.argument("file", type=INPUT)
@click.option("--next", "ahead", type=int, default=100, show_default=True, metavar="M", help="Ratings to look ahead.")
@click.option(
    "--item", "items", multiple=True, metavar="ID", help="An item to forecast; may be repeated.  [default: all]"
)
@click.option("--inject", multiple=True, metavar="COUNTxRATING", help="What if these ratings came first, such as 50x5.")
@click.option("--monte-carlo", is_flag=True, help="Use the paper's Algorithm 3, which is far slower.")
@click.option("--epsilon", type=click.FloatRange(0.002, 0.5), default=0.01, show_default=True, help="Its ε, the error.")
@click.option(
    "--delta", type=click.FloatRange(1e-9, 0.5), default=0.05, show_default=True, help="Its δ, the risk of more."
)
@click.option("--out", type=OUTPUT, help="Write every forecast: JSON lines, or CSV to a .csv.")
@with_settings(scoring=ScoringSettings, files=FileSettings)
def command(
    file: Path,
    ahead: int,
    items: tuple[str, ...],
    inject: tuple[str, ...],
    monte_carlo: bool,
    epsilon: float,
    delta: float,
    out: Path | None,
    scoring: ScoringSettings,
    files: FileSettings,
) -> None:
    """Forecast items' next ratings and displayed means, with or without injected ratings."""

    from herdless.engine.scoring.forecasting import Question
    from herdless.files.reading import read_site
    from herdless.files.writing import check_destination, write_records
    from herdless.terminal.progress import working
    from herdless_models.herding.forecast import forecast

    question = Question.parse(scoring.scale, ahead, ",".join(inject) if inject else None)
    if out:
        check_destination(out)
    site = read_site(file, files, scoring)
    rated = site.most_rated()
    rows = site.rows_of(list(dict.fromkeys(items))) if items else rated[: None if out else SHOWN]
    method = _algorithm_3(epsilon, delta, len(rows) * ahead) if monte_carlo else forecast
    with working("Fitting the models"):
        records = site.forecasts(rows, question, method)
    if out:
        write_records(records, out)
        return
    titles = site.directory.title[rows].tolist() if files.catalog else [""] * len(rows)
    _print(records, titles, ahead, bool(inject))
    if not items and len(rated) > SHOWN:
        click.echo(f"These are the {SHOWN} most rated of {len(rated):,} items. Use --out for all, or --item for one.")


def _algorithm_3(epsilon: float, delta: float, ratings: int) -> Method:
    from herdless_models.herding.sampling import sample_size, sampled_forecast

    if not (epsilon > 0 and delta > 0):
        raise InputError("--epsilon and --delta must be numbers")
    paths = sample_size(epsilon, delta)
    # A step costs as much as a thousand paths, however few there are.
    if max(paths, 1000) * ratings > MOST_DRAWS:
        raise InputError(
            "that is too much to simulate; choose fewer items with --item, lower --next, or drop --monte-carlo"
        )
    return partial(sampled_forecast, paths=paths)


def _print(records: Iterable[ItemForecast], titles: list[str], ahead: int, injected: bool) -> None:
    from herdless.terminal.printing import print_table

    headings = ["Item", *["Title"] * any(titles), "Ratings", "Mean now", "Next mean", "Mean after", "Low", "High"]
    rows = [
        [
            r.item_id,
            *[name] * any(titles),
            r.count,
            r.raw_mean,
            r.next_mean,
            r.mean_after,
            r.mean_after_low,
            r.mean_after_high,
        ]
        + ([r.without.mean_after, "never" if r.half_life is None else r.half_life] if r.without else [])
        for r, name in zip(records, titles, strict=True)
    ]
    title = f"The next {ahead:,} ratings" + (" after the injected ones" if injected else "") + ", with a 90% interval"
    print_table(headings + ["Without them", "Half-life"] * injected, rows, title)
