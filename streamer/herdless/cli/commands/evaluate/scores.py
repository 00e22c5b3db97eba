"""`herdless evaluate scores`."""

from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import INPUT, figures_option
from herdless.errors import InputError
from herdless.settings.files import FileSettings
from herdless.settings.scoring import ScoringSettings


@click.command()
@click.argument("file", type=INPUT)
@figures_option
@with_settings(scoring=ScoringSettings, files=FileSettings)
def command(file: Path, out: Path | None, scoring: ScoringSettings, files: FileSettings) -> None:
    """Test each model's scores and forecasts on the later ratings in FILE. Differences are from that of --model."""
    from herdless.evaluation.scores import later_results_of, results_of
    from herdless.evaluation.showing import print_results
    from herdless.files.reading import read_site
    from herdless.files.writing import check_destination, write_records
    from herdless.terminal.progress import working
    from herdless_models.herding.backtest import backtest
    from herdless_models.herding.later_ratings import try_on_later_ratings

    if out:
        check_destination(out)
    site = read_site(file, files, scoring)
    with working("Fitting every model to the past and forecasting the rest"):
        given = site.histories, site.item_category, len(site.category_names), scoring.penalty
        trials = backtest(*given)
        later = try_on_later_ratings(*given) if trials else []
    if not trials:
        raise InputError(f"{file} is too small to test on; it needs two items with four ratings each, at the least")
    results = later_results_of(later, scoring.model, scoring.scale) + results_of(trials, scoring.model, scoring.scale)
    if out:
        write_records(results, out)
    print_results(results, scoring.model)
