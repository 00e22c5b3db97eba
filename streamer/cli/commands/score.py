"""`herdless score`."""

from pathlib import Path

import click

from herdless.streamer.cli.options import with_settings
from herdless.streamer.settings.files import FileSettings
from herdless.streamer.settings.scoring import ScoringSettings


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write JSON lines, or CSV to a .csv.")
@with_settings(scoring=ScoringSettings, files=FileSettings)
def command(file: Path, out: Path | None, scoring: ScoringSettings, files: FileSettings) -> None:
    """Score the items in a file of ratings, with herding removed."""
    from herdless.streamer.files.reading import read_site
    from herdless.streamer.files.writing import write_records

    write_records(read_site(file, files, scoring).scores(), out or Path("/dev/stdout"))
