from pathlib import Path

import click

from herdless.cli.options import parsed_by, with_settings
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings


@click.command()
@click.option(
    "--scale", type=parsed_by(Scale.parse), metavar="LOW:HIGH[:STEP]", envvar="HERDLESS_SCALE", help="The new scale."
)
@click.option("--shards", type=click.IntRange(1, 1024), envvar="HERDLESS_SHARDS", help="The new number of shards.")
@click.option(
    "--from",
    "export",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="An export, for events that Kafka no longer holds. It is sent to the input topics.",
)
@click.option("--accept-loss", is_flag=True, help="Go on even though some events are in neither Kafka nor the export.")
@with_settings(connection=ConnectionSettings)
def command(
    scale: Scale | None, shards: int | None, export: Path | None, accept_loss: bool, connection: ConnectionSettings
) -> None:
    """Make the tables anew from the input topics. Subscribers keep the old outputs until the new are complete."""
    from herdless.admin.export_folder import events_file, read_manifest
    from herdless.admin.rebuilding import gaps, start_generation
    from herdless.cli.service import send_shown
    from herdless.errors import InputError
    from herdless.files.reading import read_events
    from herdless.kafka.topics import Topics
    from herdless.settings.files import FileSettings
    from herdless.tables.connection import connect
    from herdless.tables.deployment import Deployment
    from herdless.tables.reader import TableReader

    client, manifest = connect(connection), read_manifest(export) if export else None
    old = Deployment.load(client, connection.prefix)
    scale = scale or (old.scale if old else manifest.scale if manifest else None)
    if scale is None:
        raise InputError("Redis has no tables to take the scale from; give it with --scale, such as --scale 1:5")
    with Topics(connection) as topics:
        lost = gaps(topics, TableReader(client, old) if old else None, manifest.offsets if manifest else {})
        if lost and not accept_loss:
            raise InputError(
                f"a rebuild would lose events: {'; '.join(lost[:5])}. Save what the tables hold with `herdless export "
                "FOLDER` and run `herdless rebuild --from FOLDER`, or go on without them with --accept-loss."
            )
        deployment = Deployment.new(connection.prefix, scale, shards or (old.shards if old else None), rebuilt=True)
        topics.create_public(deployment.shards)
        if export and manifest:
            for kind in filter(manifest.events.get, manifest.events):
                events = read_events(events_file(export, kind), kind, FileSettings(), manifest.scale)
                send_shown(connection, events, manifest.scale)
        start_generation(client, topics, deployment)
    click.echo(
        f"Workers will now fill new tables with scale {scale} and {deployment.shards} shards. Start any that have "
        "stopped; `herdless status --wait` returns when they are done."
    )
