"""The generations other than the one in use: the next while it is built, and the previous as a way back."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress

import msgspec
import numpy as np
from redis.lock import Lock

from herdless.engine.ordering import part_of
from herdless.events.batches import Erasures
from herdless.tables import histories
from herdless.tables.connection import Client
from herdless.tables.control import Control
from herdless.tables.deployment import Deployment
from herdless.tables.lease import lease
from herdless.tables.reviews import Reviews
from herdless.tables.shard import FencedError, Shards
from herdless.tables.writes import Writes

WAY_BACK_SECONDS = 24 * 3600
BUILD_LEASE_SECONDS = 20.0
SOURCE_TABLES = frozenset({b"facts", b"pages", b"reviews", b"about", b"kinds", b"inputs", b"topics"})
"""What is kept of the previous generation: enough to build from, and nothing of a user that an erasure would miss."""


class Previous(msgspec.Struct, frozen=True):
    deployment: Deployment
    until: float
    """By Redis's clock."""


class Generations:
    def __init__(self, client: Client, prefix: str) -> None:
        self.client, self.prefix = client, prefix

    def exclusively(self, patience: float = 0) -> AbstractContextManager[Lock | None]:
        """The right to build a generation or to drop any."""
        return lease(self.client, f"{self.prefix}:generations-lease", patience, BUILD_LEASE_SECONDS)

    def progress(self) -> str | None:
        """What a rebuild is doing, if one is running."""
        stored = self.client.get(f"{self.prefix}:rebuild")
        return stored.decode() if stored and self.client.exists(f"{self.prefix}:generations-lease") else None

    def note_progress(self, doing: str) -> None:
        self.client.set(f"{self.prefix}:rebuild", doing)

    def previous(self) -> Previous | None:
        stored = self.client.get(f"{self.prefix}:previous")
        return msgspec.json.decode(stored, type=Previous) if stored else None

    def store_previous(self, previous: Previous | None) -> None:
        self.client.set(f"{self.prefix}:previous", msgspec.json.encode(previous) if previous else b"")

    def all_keys(self) -> Iterator[tuple[str, bytes]]:
        """Those of all generations, each with its generation."""
        for key in self.client.scan_iter(f"{self.prefix}:{'[0-9a-f]' * 8}:{{*", count=1000):
            yield key.split(b":")[1].decode(), key

    def drop(self, generation: str) -> None:
        for own, key in self.all_keys():
            if own == generation:
                self.client.unlink(key)

    def erase_from_previous(self, current: Deployment, erasures: Erasures) -> None:
        previous = self.previous()
        if previous is None or previous.deployment.generation == current.generation:
            return
        count = previous.deployment.shards
        indices = np.unique(part_of(erasures.key, count)).tolist()
        shards = Shards(self.client, [previous.deployment.shard("users", index) for index in indices], count)
        while True:
            with suppress(FencedError):
                shards.claim()
                before, users, _ = histories.erase(shards, writes := Writes(), erasures)
                Reviews(Control(self.client, previous.deployment)).forget(users, before.facts)
                shards.commit(writes)
                if histories.drop_names(writes := Writes(), users):
                    shards.commit(writes)
                return
