"""Long calls on a running service, with their progress shown."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from herdless.admin.sending import send_events
from herdless.admin.waiting import Waiter
from herdless.events.batches import Events, kind_of
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings
from herdless.tables.in_force import with_input_settings
from herdless.tables.reader import TableReader
from herdless.terminal.progress import advancing, working


def deployed(connection: ConnectionSettings) -> tuple[TableReader, ConnectionSettings]:
    """The tables, and the settings with the workers' topics, fields and sources where none were given."""
    tables = TableReader.connect(connection)
    return tables, with_input_settings(tables.client, connection)


@contextmanager
def waiting(tables: TableReader) -> Iterator[Waiter]:
    with working("Waiting") as describe:
        yield Waiter(tables, describe)


def send_shown(connection: ConnectionSettings, events: Events, scale: Scale) -> None:
    topic = connection.own_topic(kind_of(events))
    with advancing(f"Sending to {topic}", len(events)) as advance:
        send_events(connection, events, scale, advance)
    click.echo(f"Sent {len(events):,} events to {topic}.")
