"""`herdless recommend`."""

from itertools import chain, islice
from pathlib import Path

import click

from herdless.streamer.cli.options import with_settings
from herdless.streamer.settings.files import FileSettings
from herdless.streamer.settings.recommending import RecommendingSettings
from herdless.streamer.settings.scoring import ScoringSettings

USERS_SHOWN = 5


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
@click.option(
    "--choices", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="File of what users chose."
)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Write every list: JSON lines, or CSV to a .csv."
)
@with_settings(recommending=RecommendingSettings, scoring=ScoringSettings, files=FileSettings)
def command(
    file: Path | None,
    choices: Path | None,
    out: Path | None,
    recommending: RecommendingSettings,
    scoring: ScoringSettings,
    files: FileSettings,
) -> None:
    """Recommend options and items to each user in a file of ratings.

    A site without ratings gives --choices and no FILE.
    """
    if not (file or choices):
        raise click.UsageError("give a FILE of ratings, --choices FILE, or both")

    from herdless.streamer.cli.overview import print_recommendations
    from herdless.streamer.files.reading import read_site
    from herdless.streamer.files.writing import check_destination, write_records
    from herdless.streamer.terminal.progress import working

    if out:
        check_destination(out)
    site = read_site(file, files, scoring, choices)
    with working("Fitting the models"):
        records = site.recommendations(recommending)
        first = list(islice(records, USERS_SHOWN))
    if out:
        write_records(chain(first, records), out)
    else:
        print_recommendations(site, first)
