"""`herdless evaluate scores`."""

from pathlib import Path

import click

from herdless.streamer.cli.options import with_settings
from herdless.streamer.cli.parameters import INPUT, figures_option
from herdless.streamer.errors import InputError
from herdless.streamer.settings.files import FileSettings
from herdless.streamer.settings.scoring import ScoringSettings


@click.command()
@click.argument("file", type=INPUT)
@figures_option
@with_settings(scoring=ScoringSettings, files=FileSettings)
def command(file: Path, out: Path | None, scoring: ScoringSettings, files: FileSettings) -> None:
    """Test how well each score model forecasts the ratings in FILE. Differences are from the one named by --model."""
    from herdless.models.herding.backtest import backtest
    from herdless.streamer.evaluation.scores import results_of
    from herdless.streamer.evaluation.showing import print_results
    from herdless.streamer.files.reading import read_site
    from herdless.streamer.files.writing import check_destination, write_records
    from herdless.streamer.terminal.progress import working

    if out:
        check_destination(out)
    site = read_site(file, files, scoring)
    with working("Fitting every model to the past and forecasting the rest"):
        trials = backtest(site.histories, site.item_category, len(site.category_names), scoring.penalty)
    if not trials:
        raise InputError(f"{file} is too small to test on; it needs two items with four ratings each, at the least")
    results = results_of(trials, scoring.model, scoring.scale)
    if out:
        write_records(results, out)
    print_results(results, scoring.model)
