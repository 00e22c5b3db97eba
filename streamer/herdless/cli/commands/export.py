from pathlib import Path

import click

from herdless.cli.options import with_settings
from herdless.settings.service import ConnectionSettings


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@with_settings(connection=ConnectionSettings)
def command(folder: Path, connection: ConnectionSettings) -> None:
    """Write the tables into FOLDER, as files of events.

    `rebuild --from FOLDER` reads it back, and `send --kind KIND` any one of its files.
    """
    from herdless.admin.export_folder import write_export
    from herdless.admin.gaps import Coverage
    from herdless.admin.progress import Progress
    from herdless.cli.service import deployed, waiting
    from herdless.kafka.topics import Topics
    from herdless.terminal.progress import working

    tables, connection = deployed(connection)
    with Topics(connection) as topics:
        # What has been read from the inputs is in the export once it has passed both internal topics.
        progress, covered = Progress(tables, topics), Coverage.of(tables)
        progress.ends["inputs"] = dict(covered.offsets)
        covered.offsets.update(topics.ends(topics.internal()))
        if tables.control.heartbeats():
            with waiting(tables) as waiter:
                waiter.until(progress.unread)
        elif pending := progress.unread():
            click.echo(f"No worker is running, and the export lacks {pending}.", err=True)
            covered = Coverage({}, covered.ids)
    with working("Exporting"):
        manifest = write_export(tables, folder, covered)
    click.echo(f"Wrote {', '.join(f'{count:,} {kind}' for kind, count in manifest.events.items())} events to {folder}.")
