"""`herdless check`."""

from pathlib import Path

import click

from herdless.cli.options import parsed_by, with_settings
from herdless.cli.parameters import INPUT
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale
from herdless.settings.service import INPUTS


@click.command()
@click.argument("file", type=INPUT)
@click.option("--kind", type=click.Choice(INPUTS), default="ratings", show_default=True, help="What the rows are.")
@click.option(
    "--scale", type=parsed_by(Scale.parse), metavar="LOW:HIGH[:STEP]", envvar="HERDLESS_SCALE", help="The rating scale."
)
@with_settings(files=FileSettings)
def command(file: Path, kind: str, scale: Scale | None, files: FileSettings) -> None:
    """Show what a file would become, what would be refused, and the setting that would mend it. Changes nothing."""
    from herdless.cli.file_check import check_file

    check_file(file, kind, files, scale or Scale())
