"""`herdless recommend`."""

from itertools import chain, islice
from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import INPUT, OUTPUT, choices_option, require_events
from herdless.settings.files import FileSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings

USERS_SHOWN = 5


@click.command()
@click.argument("file", type=INPUT, required=False)
@choices_option
@click.option("--out", type=OUTPUT, help="Write every list: JSON lines, or CSV to a .csv.")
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
    require_events(file, choices)

    from herdless.cli.overview import print_recommendations
    from herdless.files.reading import read_site
    from herdless.files.writing import check_destination, write_records
    from herdless.terminal.progress import working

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
