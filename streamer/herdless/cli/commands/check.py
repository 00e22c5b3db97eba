"""`herdless check`."""

from pathlib import Path

import click

from herdless.cli.options import parsed_by, with_settings
from herdless.cli.parameters import INPUT
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale
from herdless.settings.service import INPUTS, ConnectionSettings


@click.command()
@click.argument("file", type=INPUT, required=False)
@click.option("--kind", type=click.Choice(INPUTS), default="ratings", show_default=True, help="What the rows are.")
@click.option(
    "--scale", type=parsed_by(Scale.parse), metavar="LOW:HIGH[:STEP]", envvar="HERDLESS_SCALE", help="The rating scale."
)
@with_settings(files=FileSettings, connection=ConnectionSettings)
def command(
    file: Path | None, kind: str, scale: Scale | None, files: FileSettings, connection: ConnectionSettings
) -> None:
    """Show what input would become, what would be refused, and the setting that would mend it. Changes nothing.

    Without FILE it reads the oldest and newest records of each input topic, such as the [[sources]] of --config. The
    exit status is then 1 if a record would be refused, or a source gives no event.
    """
    if file:
        from herdless.cli.file_check import check_file

        check_file(file, kind, files, scale or Scale())
    else:
        from herdless.cli.source_check import check_sources

        raise SystemExit(0 if check_sources(connection, scale or Scale()) else 1)
