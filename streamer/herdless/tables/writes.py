"""Changes to the shards' hashes and sets, gathered for one commit."""

from collections.abc import Iterator, Sequence

from herdless.engine.ordering import split
from herdless.tables.packing import fields_of
from herdless_models.arrays import Keys, pick


class Writes:
    """Each entry goes to the shard of its key. That key is also its field, unless `fields` are given."""

    def __init__(self) -> None:
        self._steps: list[tuple[bytes, str, Keys, Sequence[bytes] | None, Sequence[bytes] | None]] = []
        self._lowest: list[tuple[str, Keys, int]] = []
        self._of_state: list[tuple[int, bytes, str, list[bytes]]] = []

    def put(self, table: str, keys: Keys, values: Sequence[bytes], fields: Sequence[bytes] | None = None) -> None:
        self._steps.append((b"HSET", table, keys, fields, values))

    def delete(self, table: str, keys: Keys, fields: Sequence[bytes] | None = None) -> None:
        self._steps.append((b"HDEL", table, keys, fields, None))

    def add(self, table: str, keys: Keys) -> None:
        self._steps.append((b"SADD", table, keys, None, None))

    def remove(self, table: str, keys: Keys) -> None:
        self._steps.append((b"SREM", table, keys, None, None))

    def keep_lowest(self, table: str, keys: Keys, most: int) -> None:
        """Add to a sorted set, in order of key, of which each shard then keeps only the `most` lowest."""
        self._lowest.append((table, keys, most))

    def put_in_state(self, shard: int, field: str, value: bytes) -> None:
        self._of_state.append((shard, b"HSET", "state", [field.encode(), value]))

    def commands(self, shards: int) -> Iterator[tuple[int, bytes, str, list[bytes]]]:
        """The shard, command, table and arguments of each, in the order in which they must run."""
        for command, table, keys, fields, values in self._steps:
            for shard, rows in split(keys, shards):
                arguments = fields_of(keys[rows]) if fields is None else pick(fields, rows)
                if values is not None:
                    named, arguments = arguments, arguments * 2
                    arguments[::2], arguments[1::2] = named, pick(values, rows)
                yield shard, command, table, arguments
        for table, keys, most in self._lowest:
            for shard, rows in split(keys, shards):
                members = fields_of(keys[rows].byteswap())
                yield shard, b"ZADD", table, [part for member in members for part in (b"0", member)]
                yield shard, b"ZREMRANGEBYRANK", table, [b"%d" % most, b"-1"]
        yield from self._of_state
