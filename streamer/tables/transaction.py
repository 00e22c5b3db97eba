"""Compare-and-set with WATCH and MULTI. A Lua script would take Redis twice as long, as it copies every argument."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from redis import RedisError

from herdless.streamer.tables.connection import Client, is_cluster, pack_words

Command = Sequence[bytes]


def write_if(client: Client, field: bytes, expected: Mapping[bytes, bytes | None], commands: Iterable[Command]) -> bool:
    """Run all the commands, if `field` is as expected in each of these hashes; otherwise none.

    A full Redis refuses them all. In a cluster, the keys must share a slot.
    """
    with _connection(client, next(iter(expected))) as connection:
        checks = [[b"WATCH", *expected], *([b"HGET", key, field] for key in expected)]
        if _exchange(connection, checks)[1:] != list(expected.values()):
            connection.disconnect()
            return False
        results = _exchange(connection, [[b"MULTI"], *commands, [b"EXEC"]])[-1]
    for result in results or ():
        if isinstance(result, RedisError):
            raise result
    return results is not None


@contextmanager
def _connection(client: Client, key: bytes) -> Iterator[Any]:
    """redis-py's own transactions take a round trip for each hash that they check."""
    node = client.get_redis_connection(client.get_node_from_key(key)) if is_cluster(client) else client
    connection = node.connection_pool.get_connection()
    try:
        yield connection
    except BaseException:
        # It may have unread replies, or be inside a MULTI.
        connection.disconnect()
        raise
    finally:
        node.connection_pool.release(connection)


def _exchange(connection: Any, commands: Sequence[Command]) -> list[Any]:
    packed = bytearray()
    for command in commands:
        packed += pack_words(command)
    connection.send_packed_command([packed], check_health=False)
    return [connection.read_response() for _ in commands]
