"""Many long commands in one round trip. Through redis-py's pipelines, they would cost us more than they cost Redis."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import hiredis
from redis import RedisError

from herdless.tables.connection import Client, is_cluster

Command = Sequence[bytes]


def ask(client: Client, commands: Sequence[Command], checks: Sequence[Command]) -> list[Any]:
    """The reply to each command, and then to each of the `checks`, which run only after all the commands."""
    if not is_cluster(client):
        with _connection(client) as connection:
            return _exchange(connection, [*commands, *checks])
    # Only the library's pipeline follows slots that move. It repeats a redirected command after all the others.
    replies = []
    for group in filter(None, (commands, checks)):
        pipeline = client.pipeline(transaction=False)
        for name, *arguments in group:
            pipeline.execute_command(name.decode(), *arguments)
        replies += pipeline.execute()
    return replies


def write_if(
    client: Client, keys: Sequence[bytes], checks: Sequence[tuple[Command, Any]], commands: Iterable[Command]
) -> list[Any] | None:
    """Run all the commands and give their replies, if each check of these keys has its given reply; otherwise none.

    A full Redis refuses them all. In a cluster, the keys must share a slot. A Lua script would save a round trip, but
    take Redis twice as long, as it copies every argument.
    """
    if is_cluster(client):
        client = client.get_redis_connection(client.get_node_from_key(keys[0]))
    with _connection(client) as connection:
        questions, expected = zip(*checks, strict=True)
        if _exchange(connection, [[b"WATCH", *keys], *questions])[1:] != list(expected):
            _exchange(connection, [[b"UNWATCH"]])
            return None
        results: list[Any] | None = _exchange(connection, chain([[b"MULTI"]], commands, [[b"EXEC"]]))[-1]
    for result in results or ():
        if isinstance(result, RedisError):
            raise result
    return results


@contextmanager
def _connection(node: Client) -> Iterator[Any]:
    connection = node.connection_pool.get_connection()
    try:
        yield connection
    except BaseException:
        # It may have unread replies, or be inside a MULTI.
        connection.disconnect()
        raise
    finally:
        node.connection_pool.release(connection)


def _exchange(connection: Any, commands: Iterable[Command]) -> list[Any]:
    packed = [hiredis.pack_command(tuple(command)) for command in commands]  # type: ignore[arg-type]
    connection.send_packed_command([b"".join(packed)], check_health=False)
    return [connection.read_response() for _ in packed]
