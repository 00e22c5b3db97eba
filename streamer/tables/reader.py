"""Reading the tables across shards, from any process, while workers write them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from herdless.models.arrays import Ints, Keys
from herdless.models.herding.histories import Summaries, catch_up
from herdless.streamer.engine.activity import Activity
from herdless.streamer.engine.alerts import Alert
from herdless.streamer.engine.descriptions import Descriptions
from herdless.streamer.engine.directory import Directory
from herdless.streamer.engine.logs import Logs
from herdless.streamer.engine.model_set import ModelSet
from herdless.streamer.engine.ordering import split
from herdless.streamer.engine.recent import Recent
from herdless.streamer.engine.recommending.statistics import UserStatistics
from herdless.streamer.engine.scoring import Score, score_items, score_records
from herdless.streamer.engine.users import Users
from herdless.streamer.settings.service import ConnectionSettings
from herdless.streamer.tables import alerts, items, users
from herdless.streamer.tables.connection import Client, connect
from herdless.streamer.tables.control import Control
from herdless.streamer.tables.deployment import Deployment
from herdless.streamer.tables.fits import Fits
from herdless.streamer.tables.packing import fields_of, unpack_rows
from herdless.streamer.tables.shard import Shard, State

PAGE = 1000


@dataclass(frozen=True)
class States:
    """Every shard's state."""

    users: list[State]
    items: list[State]

    @property
    def events(self) -> int:
        return sum(state.changes for state in self.users)

    @property
    def changes(self) -> int:
        return self.events + sum(state.changes for state in self.items)


class TableReader:
    def __init__(self, client: Client, deployment: Deployment) -> None:
        self.client, self.deployment, self.scale = client, deployment, deployment.scale
        self.control, self.fits = Control(client, deployment), Fits(client, deployment)
        self.shards = {
            side: [deployment.shard(client, side, index) for index in range(deployment.shards)]
            for side in ("users", "items")
        }

    @classmethod
    def connect(cls, connection: ConnectionSettings) -> "TableReader":
        client = connect(connection)
        return cls(client, Deployment.require(client, connection.prefix))

    def replaced(self) -> bool:
        """Whether these tables are no longer the deployment's: after a rebuild, or because Redis has lost them."""
        return Deployment.load(self.client, self.deployment.prefix) != self.deployment

    def states(self) -> States:
        return States(*(list(map(Shard.decode_state, self._from_each(side, "state"))) for side in ("users", "items")))

    def sizes(self, side: str, table: str) -> int:
        """The entries of a hash, over all shards."""
        return sum(self.client.hlen(shard.key(table)) for shard in self.shards[side])

    def unpublished(self, side: str) -> int:
        return sum(self.client.scard(shard.key("dirty")) for shard in self.shards[side])

    def model_records(self) -> list[dict[str, Any]]:
        version, models = self.fits.latest().version, self.fits.scores()
        return models.records(self.scale, version) if models else []

    def recent(self) -> Recent:
        return Recent.concatenate(list(map(users.unpack_recent, self._from_each("users", "recent")))).newest()

    def directory(self, keys: Keys) -> Directory:
        """Those of these sorted keys that are known."""
        return unpack_rows(Directory, self._read("items", "directory", keys))

    def descriptions(self, keys: Keys) -> Descriptions:
        """Likewise."""
        return unpack_rows(Descriptions, self._read("items", "about", keys))

    def users(self, keys: Keys) -> Users:
        return users.unpack_users(keys, self._read("users", "facts", keys))

    def statistics(self, keys: Keys) -> UserStatistics:
        """As stored with each user's last list. Users who have none are left out."""
        return users.unpack_statistics(list(filter(None, self._read("users", "statistics", keys))))

    def logs(self, keys: Keys, first: int | None = None) -> Logs:
        """These items' logs, or only the `first` ratings of each."""
        groups = self._by_shard("items", keys) or [(self.shards["items"][0], np.zeros(0, np.int64))]
        parts = [items.read_logs(shard, keys[rows]).take(np.arange(len(rows)), first) for shard, rows in groups]
        return Logs.concatenate(parts).take(np.argsort(np.concatenate([rows for _, rows in groups])))

    def summaries(self, keys: Keys) -> tuple[items.Heads, Summaries]:
        """These items' heads, and their summaries brought up to the same counts."""
        heads = items.Heads.unpack(self._read("items", "heads", keys), self.scale.levels)
        stored = items.unpack_summaries(self._read("items", "summaries", keys), self.scale.levels)
        return heads, catch_up(stored, heads.histogram)

    def scores(self, keys: Keys, models: ModelSet, version: int) -> list[Score]:
        """The scores of the rated ones among these sorted keys, as of now."""
        about = self.descriptions(keys)
        heads, summaries = self.summaries(about.keys)
        scored = score_items(about, heads.histogram, summaries, heads.latest, models, self.scale)
        return score_records(*scored, np.flatnonzero(heads.counts), version)

    def alerts(self, keys: Keys | None = None) -> Iterator[Alert]:
        """Of these items, or of all."""
        pages = (
            [self._read("items", "alerts", keys)] if keys is not None else (p for _, p in self._scan("items", "alerts"))
        )
        for blob in chain.from_iterable(pages):
            yield from filter(None, alerts.unpack(blob).values())

    def scan_directory(self) -> Iterator[Directory]:
        """Pages of all items, each in order of key."""
        for keys, blobs in self._scan("items", "directory"):
            yield unpack_rows(Directory, blobs).take(np.argsort(keys))

    def scan_descriptions(self) -> Iterator[Descriptions]:
        for _, blobs in self._scan("items", "about"):
            yield unpack_rows(Descriptions, blobs)

    def scan_users(self) -> Iterator[Users]:
        """Pages of all users, in an order that is as good as random. One may come twice while the table shrinks."""
        for keys, blobs in self._scan("users", "facts"):
            yield users.unpack_users(keys, blobs)

    def scan_activity(self) -> Iterator[Activity]:
        """Likewise, of the users who have any."""
        for page in self.scan_users():
            activity = page.activity()
            yield activity.take(np.flatnonzero(activity.lengths))

    def _scan(self, side: str, table: str) -> Iterator[tuple[Keys, list[bytes]]]:
        for shard in self.shards[side]:
            yield from shard.scan(table, PAGE)

    def _by_shard(self, side: str, keys: Keys) -> list[tuple[Shard, Ints]]:
        return [(self.shards[side][index], rows) for index, rows in split(keys, self.deployment.shards)]

    def _read(self, side: str, table: str, keys: Keys) -> list[bytes | None]:
        groups, pipeline = self._by_shard(side, keys), self.client.pipeline(transaction=False)
        for shard, rows in groups:
            pipeline.execute_command("HMGET", shard.key(table), *fields_of(keys[rows]))
        blobs = np.empty(len(keys), object)
        for (_, rows), reply in zip(groups, pipeline.execute(), strict=True):
            blobs[rows] = np.fromiter(reply, object, len(reply))
        return list(blobs)

    def _from_each(self, side: str, field: str) -> list[bytes | None]:
        pipeline = self.client.pipeline(transaction=False)
        for shard in self.shards[side]:
            pipeline.hget(shard.key("state"), field)
        return list(pipeline.execute())
