from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.cli.parameters import INPUT
from herdless.settings.files import FileSettings
from herdless.settings.service import INPUTS, ConnectionSettings

RESCALING = "The scale is the service's: restart `herdless up`, or the workers, with that flag, and send again."


@click.command()
@click.argument("file", type=INPUT)
@click.option("--kind", type=click.Choice(INPUTS), default="ratings", show_default=True, help="What the rows are.")
@with_settings(files=FileSettings, connection=ConnectionSettings)
def command(file: Path, kind: str, files: FileSettings, connection: ConnectionSettings) -> None:
    """Send a file's events to the service. Sending them again changes nothing.

    Ratings must be on the --scale that the service was started with. A file of titles and categories goes with them as
    --catalog, or alone with --kind catalog.
    """
    from herdless.admin.sending import dated_by_file
    from herdless.cli.service import deployed, send_shown
    from herdless.files.reading import read_events, side_files

    tables, connection = deployed(connection)
    scale = tables.scale
    # Every file is checked before any is sent.
    batches = [dated_by_file(side.events, Path(side.name)) for side in side_files(files).values()]
    for events in *batches, dated_by_file(read_events(file, kind, files, scale, RESCALING), file):
        send_shown(connection, events, scale)
    click.echo("`herdless status --wait` returns once their scores and recommendations are published.")
