"""One shard's keys in Redis, and the commit that changes them all or not at all."""

import secrets
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
import numpy as np

from herdless.models.arrays import Keys
from herdless.streamer.tables.connection import Client
from herdless.streamer.tables.packing import fields_of, keys_from


class FencedError(Exception):
    """A shard is not as this process left it."""

    def __init__(self, shard: str) -> None:
        super().__init__(f"{shard} was claimed by another process, or Redis went back to an older state")


class State(msgspec.Struct):
    """Stored with every commit."""

    offset: int = 0
    """The next offset to read in the shard's partition."""
    marks: list[int] = []
    """Item shards: the last position applied from each user shard."""
    version: int = 0
    """Of the newest records that may have been published."""
    changes: int = 0
    """Rises whenever a refit would see something new."""
    relistings: int = 0
    """Item shards: rises when an item changes its category, title or availability."""
    published: int = 0
    """Everything before this offset has reached the output topic."""
    swept: int = 0
    """Every record has been checked against the fit of this version."""


class Writes:
    """Changes to a shard's hashes and sets, in the order in which they will be made."""

    def __init__(self) -> None:
        self.steps: list[tuple[str, str, Sequence[Any]]] = []

    def put(self, table: str, fields: Sequence[bytes | str], values: Sequence[Any]) -> None:
        pairs: list[Any] = [None] * (2 * len(fields))
        pairs[::2], pairs[1::2] = fields, values
        self.steps.append(("HSET", table, pairs))

    def delete(self, table: str, fields: Sequence[bytes]) -> None:
        self.steps.append(("HDEL", table, fields))

    def mark(self, table: str, keys: Keys) -> None:
        self.steps.append(("SADD", table, fields_of(keys)))

    def unmark(self, table: str, keys: Keys) -> None:
        self.steps.append(("SREM", table, fields_of(keys)))


@cache
def _source(script: str) -> str:
    return files(__package__).joinpath(f"{script}.lua").read_text()


class Shard:
    """Anyone may read a shard. Only the last to `claim` it can commit, and their reads fail once that is not so."""

    def __init__(self, client: Client, namespace: str, name: str) -> None:
        self.client, self.name = client, name
        self._namespace = namespace
        self._token: bytes | None = None
        self.state = State()

    def key(self, table: str) -> str:
        # The braces keep a shard's keys on one node of a cluster.
        return f"{self._namespace}:{{{self.name}}}:{table}"

    def claim(self) -> None:
        self._token = secrets.token_bytes(12)
        self.client.hset(self.key("state"), "token", self._token)
        self.state = self.decode_state(self.ask(("HGET", "state", "state"))[0])

    @staticmethod
    def decode_state(stored: bytes | None) -> State:
        return msgspec.json.decode(stored, type=State) if stored else State()

    def ask(self, *commands: tuple[Any, ...]) -> list[Any]:
        """Run commands of the form (command, table, arguments...) in one round trip."""
        pipeline = self.client.pipeline(transaction=False)
        for command, table, *arguments in commands:
            pipeline.execute_command(command, self.key(table), *arguments)
        # The token comes last: if it is still ours, nobody else has written anything that we have just read.
        pipeline.hget(self.key("state"), "token")
        *replies, token = pipeline.execute()
        if self._token not in (None, token):
            raise FencedError(self.name)
        return list(replies)

    def read(self, keys: Keys, *tables: str) -> list[list[bytes | None]]:
        """These keys' values in each table."""
        fields = fields_of(keys)
        return self.ask(*(("HMGET", table, *fields) for table in tables)) if fields else [[] for _ in tables]

    def marked(self, table: str, limit: int) -> tuple[Keys, int]:
        """Some members of a set, sorted, and how many it has."""
        members, size = self.ask(("SRANDMEMBER", table, limit), ("SCARD", table))
        return np.sort(keys_from(members)), size

    def scan(self, table: str, size: int) -> Iterator[tuple[Keys, list[bytes]]]:
        """Pages of about `size` entries. An entry that is there throughout comes at least once."""
        cursor = 0
        while True:
            cursor, page = self.client.hscan(self.key(table), cursor, count=size)
            if page:
                yield keys_from(page), list(page.values())
            if not cursor:
                return

    def run(self, script: str, tables: Sequence[str], arguments: Sequence[Any]) -> Any:
        return self.client.eval(_source(script), len(tables), *map(self.key, tables), *arguments)

    def commit(self, writes: Writes | None = None) -> None:
        """Store `state` and the writes, with a fresh token. After any error, claim the shard again."""
        token = secrets.token_bytes(12)
        steps = [*(writes.steps if writes else ()), ("HSET", "state", ["state", msgspec.json.encode(self.state)])]
        arguments: list[Any] = [self._token, token]
        for command, _, values in steps:
            arguments += (command, len(values))
            arguments += values
        if not self.run("commit", ["state", *(table for _, table, _ in steps)], arguments):
            raise FencedError(self.name)
        self._token = token
