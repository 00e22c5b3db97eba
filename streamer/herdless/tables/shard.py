"""Shards' keys in Redis, and the commit that changes all of a shard's or none."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np

from herdless.engine.ordering import part_of, split
from herdless.errors import DeniedError
from herdless.tables import wire
from herdless.tables.connection import Client, is_cluster
from herdless.tables.packing import fields_of, keys_from
from herdless.tables.wire import Command
from herdless.tables.writes import Writes
from herdless_models.arrays import Bools, Ints, Keys, pick

_Change = tuple[bytes, str, list[bytes]]
"""A command, its table and its arguments."""


class FencedError(Exception):
    """A shard is not as this process left it."""

    def __init__(self, *shards: Shard) -> None:
        names = " or ".join(shard.name for shard in shards)
        super().__init__(f"{names} was claimed by another process, or Redis went back to an older state")


class LostTableError(DeniedError):
    def __init__(self, shard: Shard) -> None:
        super().__init__(
            f"Redis has evicted or lost a table of {shard.name}, and going on would count events twice. "
            "Set its maxmemory-policy to noeviction, and run `herdless rebuild`"
        )


class State(msgspec.Struct):
    """Stored with every commit."""

    offset: int = 0
    """The next offset to read in the shard's partition."""
    high_water: list[int] = []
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
    placed: int = 0
    """The last step of the outputs' `Placement` that the shard has done."""


@dataclass(eq=False)
class Shard:
    namespace: str
    name: str
    index: int = 0
    token: bytes | None = None
    """What this process last wrote, once it has claimed the shard."""
    state: State = field(default_factory=State)
    filled: frozenset[str] = frozenset()
    """Its tables that are known to have entries, once it is claimed. Redis keeps no empty one."""

    def key(self, table: str) -> bytes:
        # The braces keep a shard's keys on one node of a cluster.
        return f"{self.namespace}:{{{self.name}}}:{table}".encode()


class Shards:
    """Some of the `count` shards of a side, used together so that their number adds no round trips.

    Anyone may read a shard. Only the last to `claim` it can commit, and their reads fail once that is not so.
    """

    guarded = False
    """Whether an owner's reads and commits also fail once a table has vanished, as an evicted one does."""

    def __init__(self, client: Client, members: Iterable[Shard], count: int = 1) -> None:
        self.client, self.count = client, count
        self.members = {shard.index: shard for shard in members}

    def __iter__(self) -> Iterator[Shard]:
        return iter(self.members.values())

    def claim(self) -> None:
        for shard in self:
            shard.token = secrets.token_bytes(12)
            self.client.hset(shard.key("state"), "token", shard.token)
            shard.filled = frozenset()
        for shard, (state, filled) in zip(self, self.ask_each("HMGET", "state", "state", "filled"), strict=True):
            shard.state = msgspec.json.decode(state or b"{}", type=State)
            shard.filled = frozenset((filled or b"").decode().split())

    def ask(self, commands: Iterable[Command] = ()) -> list[Any]:
        """Run commands in one round trip, or two for an owner on a cluster."""
        # The tokens come last: if they are still ours, nobody else has written anything that we have just read.
        claimed = [shard for shard in self if shard.token]
        checks = [(shard, *check) for shard in claimed for check in self._checks(shard)]
        replies = wire.ask(self.client, asked := list(commands), [question for _, question, _ in checks])
        for (shard, question, expected), reply in reversed(list(zip(checks, replies[len(asked) :], strict=True))):
            if reply != expected:
                raise LostTableError(shard) if question[0] == b"EXISTS" else FencedError(shard)
        return replies[: len(asked)]

    def _checks(self, shard: Shard) -> list[tuple[Command, Any]]:
        """Questions, with the replies that show the shard to be as its owner left it. The token's is the last."""
        token = (b"HGET", shard.key("state"), b"token"), shard.token
        if not (self.guarded and shard.filled):
            return [token]
        return [((b"EXISTS", *map(shard.key, shard.filled)), len(shard.filled)), token]

    def ask_each(self, command: str, table: str, *arguments: str) -> list[Any]:
        return self.ask((command.encode(), shard.key(table), *map(str.encode, arguments)) for shard in self)

    def states(self) -> list[State]:
        """As stored."""
        return [msgspec.json.decode(stored or b"{}", type=State) for stored in self.ask_each("HGET", "state", "state")]

    def split(self, keys: Keys) -> list[tuple[Shard, Ints]]:
        """Each shard that has any of the keys, with their rows in order."""
        return [(self.members[index], rows) for index, rows in split(keys, self.count)]

    def owns(self, keys: Keys) -> Bools:
        return np.isin(part_of(keys, self.count), list(self.members))

    def read(self, keys: Keys, *tables: str, fields: Sequence[bytes] | None = None) -> list[list[bytes | None]]:
        """These keys' values in each table. As with `Writes`, a key is its own field unless `fields` are given."""
        if not (parts := self.split(keys)):
            return [[] for _ in tables]
        asked = [(shard, fields_of(keys[rows]) if fields is None else pick(fields, rows)) for shard, rows in parts]
        replies = self.ask((b"HMGET", shard.key(table), *own) for table in tables for shard, own in asked)
        if len(parts) == 1:
            return replies
        places, each = np.argsort(np.concatenate([rows for _, rows in parts])), iter(replies)
        return [pick(list(chain.from_iterable(islice(each, len(parts)))), places) for _ in tables]

    def sample(self, table: str, limit: int) -> tuple[Keys, list[int]]:
        """Up to `limit` members of each shard's set, sorted, and how many each set has."""
        keys = [shard.key(table) for shard in self]
        replies = self.ask(
            [*((b"SRANDMEMBER", key, b"%d" % limit) for key in keys), *((b"SCARD", key) for key in keys)]
        )
        return np.sort(keys_from(chain.from_iterable(replies[: len(keys)]))), replies[len(keys) :]

    def scan(self, table: str, size: int) -> Iterator[tuple[Keys, list[bytes]]]:
        """Pages of about `size` entries. An entry that is there throughout comes at least once."""
        for shard in self:
            cursor = None
            while cursor != 0:
                cursor, page = self.client.hscan(shard.key(table), cursor or 0, count=size)
                if page:
                    yield keys_from(page), list(page.values())

    def commit(self, writes: Writes | None = None) -> None:
        """Store each shard's `state` and writes, with a fresh token. After any error, claim the shards again."""
        changes: dict[Shard, list[_Change]] = {shard: [] for shard in self}
        for index, command, table, arguments in writes.commands(self.count) if writes else ():
            changes[self.members[index]].append((command, table, arguments))
        for group in [[shard] for shard in self] if is_cluster(self.client) else [list(self)]:
            self._commit({shard: changes[shard] for shard in group})

    def _commit(self, changes: dict[Shard, list[_Change]]) -> None:
        token, commands, filled, drained = secrets.token_bytes(12), list[Command](), {}, []
        for shard, own in changes.items():
            last = {table: command for command, table, _ in own}
            maybe_empty = {table for table, command in last.items() if command in (b"HDEL", b"SREM")}
            filled[shard] = shard.filled.union(last) - maybe_empty
            drained += [(shard, table) for table in maybe_empty]
            state, names = msgspec.json.encode(shard.state), " ".join(filled[shard]).encode()
            commands.append([b"HSET", shard.key("state"), b"token", token, b"state", state, b"filled", names])
            commands += [[command, shard.key(table), *arguments] for command, table, arguments in own]
        watched = [shard.key(table) for shard in changes for table in {"state", *shard.filled}]
        checks = [check for shard in changes for check in self._checks(shard)]
        afterwards = [(b"EXISTS", shard.key(table)) for shard, table in drained]
        if (replies := wire.write_if(self.client, watched, checks, chain(commands, afterwards))) is None:
            raise FencedError(*changes)
        for shard in changes:
            shard.token, shard.filled = token, filled[shard]
        for (shard, table), exists in zip(drained, replies[len(commands) :], strict=True):
            shard.filled |= {table} if exists else set()
