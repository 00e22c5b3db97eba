"""`herdless score`."""

from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import INPUT, OUTPUT
from herdless.memory import keep_freed_memory
from herdless.settings.files import FileSettings
from herdless.settings.scoring import ScoringSettings


@click.command()
@click.argument("file", type=INPUT)
@click.option("--out", type=OUTPUT, help="Write every score: JSON lines, or CSV to a .csv.")
@with_settings(scoring=ScoringSettings, files=FileSettings)
def command(file: Path, out: Path | None, scoring: ScoringSettings, files: FileSettings) -> None:
    """Score the items in a file of ratings, with herding removed.

    FILE is CSV, TSV, JSON lines, Parquet or Excel, gzipped or not, with a user, an item and a rating in each row.
    """
    keep_freed_memory()

    from herdless.files.reading import read_site
    from herdless.files.writing import check_destination, write_records
    from herdless.terminal.progress import working

    if out:
        check_destination(out)
    site = read_site(file, files, scoring)
    with working("Fitting the models and scoring"):
        _ = site.directory
    if out:
        write_records(site.scores(), out)
    else:
        from herdless.cli.overview import print_scores

        print_scores(site)
