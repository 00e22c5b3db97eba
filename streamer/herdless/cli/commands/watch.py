from contextlib import suppress
from typing import Any

import click
import msgspec

from herdless.cli.options import with_settings
from herdless.errors import InputError
from herdless.registry.framing import is_framed
from herdless.settings.service import ConnectionSettings


@click.command()
@click.argument("topic")
@click.option("--new", is_flag=True, help="Leave out what the topic holds already.")
@click.option("--exit", "leave", is_flag=True, help="Stop at the topic's present end, rather than follow it.")
@with_settings(connection=ConnectionSettings)
def command(topic: str, new: bool, leave: bool, connection: ConnectionSettings) -> None:
    """Print a topic as JSON lines: scores, recommendations, models, alerts or dead-letters."""
    from herdless.kafka.reading import read_topic

    out = click.get_binary_stream("stdout")
    for records in read_topic(connection, topic, from_start=not new, follow=not leave):
        out.writelines(map(_json_line, records))
        out.flush()


def _json_line(record: Any) -> bytes:
    """A record as it is. A tombstone or a dead letter is described, as neither need be JSON."""
    if any(name == "reason" for name, _ in record.headers):
        from herdless.sources.dead_letters import DeadLetter

        with suppress(ValueError):
            return DeadLetter.from_record(record).as_line() + b"\n"
    if is_framed(record.value):
        raise InputError("the topic is not JSON; give --schema-registry, with which Avro outputs are printed as JSON")
    key = None if record.key is None else record.key.decode(errors="backslashreplace")
    line: bytes = record.value or msgspec.json.encode({"key": key, "deleted": True})
    return line + b"\n"
