import click

from herdless.streamer.cli.options import with_settings
from herdless.streamer.settings.service import ConnectionSettings


@click.command()
@click.argument("topic")
@click.option("--new", is_flag=True, help="Leave out what the topic holds already.")
@click.option("--exit", "leave", is_flag=True, help="Stop at the topic's present end, rather than follow it.")
@with_settings(connection=ConnectionSettings)
def command(topic: str, new: bool, leave: bool, connection: ConnectionSettings) -> None:
    """Print a topic as JSON lines: scores, recommendations, models, alerts or dead-letters."""
    from herdless.streamer.service.watching import json_line, read_topic

    out = click.get_binary_stream("stdout")
    for records in read_topic(connection, topic, from_start=not new, follow=not leave):
        out.writelines(map(json_line, records))
        out.flush()
