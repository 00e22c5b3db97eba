"""Reading the tables across shards, from any process, while workers write them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.logs import Logs
from herdless.engine.facts.recent import Recent
from herdless.engine.facts.users import Users
from herdless.engine.recommending.statistics import UserStatistics
from herdless.engine.scoring.alerts import Alert
from herdless.engine.scoring.directory import Directory
from herdless.engine.scoring.model_set import ModelSet
from herdless.engine.scoring.scores import RatedItems, Score, score_items, score_records
from herdless.settings.service import ConnectionSettings
from herdless.tables import alerts, histories, items, recent, sample, summaries, users
from herdless.tables.connection import Client, connect
from herdless.tables.control import Control
from herdless.tables.deployment import Deployment
from herdless.tables.fits import Fits
from herdless.tables.kinds import Kinds
from herdless.tables.packing import unpack_rows
from herdless.tables.reviews import Reviews
from herdless.tables.shard import Shards, State
from herdless_models.arrays import Keys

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


class Entries(NamedTuple):
    """An item's values in `summaries.TABLES`. Whatever changes its ratings or its description changes one of them."""

    about: bytes | None
    heads: bytes | None
    summary: bytes | None


class TableReader:
    def __init__(self, client: Client, deployment: Deployment) -> None:
        self.client, self.deployment, self.scale = client, deployment, deployment.scale
        self.control, self.fits = Control(client, deployment), Fits(client, deployment)
        self.reviews, self.kinds = Reviews(self.control), Kinds(self.control)
        self._sides = {
            side: Shards(client, [deployment.shard(side, n) for n in range(deployment.shards)], deployment.shards)
            for side in ("users", "items")
        }
        self._users, self._items = self._sides.values()

    @classmethod
    def connect(cls, connection: ConnectionSettings) -> TableReader:
        client = connect(connection)
        return cls(client, Deployment.require(client, connection.prefix))

    def replaced(self) -> bool:
        """Whether these tables are no longer the deployment's: after a rebuild, or because Redis has lost them."""
        return Deployment.load(self.client, self.deployment.prefix) != self.deployment

    def states(self) -> States:
        return States(self._users.states(), self._items.states())

    def sizes(self, side: str, table: str) -> int:
        """The entries of a hash, over all shards."""
        return sum(self._sides[side].ask_each("HLEN", table))

    def unpublished(self, side: str) -> int:
        return sum(self._sides[side].ask_each("SCARD", "dirty"))

    def model_records(self) -> list[dict[str, Any]]:
        fit, models = self.fits.latest(), self.fits.scores()
        return models.records(self.scale, fit.record_version) if models else []

    def recent(self) -> Recent:
        return recent.read(self._users)

    def directory(self, keys: Keys) -> Directory:
        """Those of these sorted keys that are known."""
        return unpack_rows(Directory, self._items.read(keys, "directory")[0])

    def descriptions(self, keys: Keys) -> Descriptions:
        """Likewise."""
        return unpack_rows(Descriptions, self._items.read(keys, "about")[0])

    def users(self, keys: Keys) -> Users:
        return histories.read_users(self._users, keys)

    def statistics(self, key: Keys) -> UserStatistics | None:
        return users.read_statistics(self._users, key)

    def whole(self, some: Users) -> Users:
        """With all their facts, where `users` and `scan_users` give a long history's latest."""
        return histories.whole(self._users, some)

    def logs(self, keys: Keys, first: int | None = None) -> Logs:
        """These items' logs, or only the `first` ratings of each."""
        heads = items.Heads.unpack(self._items.read(keys, "heads")[0], self.scale.levels)
        return items.read_logs(self._items, keys, heads.chunks, first)

    def entries(self, keys: Keys) -> list[Entries]:
        return list(map(Entries, *self._items.read(keys, *summaries.TABLES), strict=True))

    def rated(self, keys: Keys) -> RatedItems:
        """The known ones among these sorted keys, as of now."""
        return self.rated_from([entries for entries in self.entries(keys) if entries.about])

    def rated_from(self, known: Collection[Entries]) -> RatedItems:
        stored = summaries.StoredItems.unpack(list(zip(*known, strict=True)) or [()] * 3, self.scale.levels)
        return stored.current(self._items, np.zeros(len(stored.about), bool), self.scale)[0]

    def scores(self, keys: Keys, models: ModelSet, version: int) -> list[Score]:
        """The scores of the rated ones among these sorted keys, as of now."""
        directory, scored = score_items(self.rated(keys), models, self.scale)
        return score_records(directory, scored, np.flatnonzero(directory.count), version)

    def alerts(self, keys: Keys | None = None) -> Iterator[Alert]:
        """Of these items, or of all."""
        pages = (p for _, p in self._items.scan("alerts", PAGE)) if keys is None else self._items.read(keys, "alerts")
        yield from alerts.standing(chain.from_iterable(pages))

    def scan_directory(self) -> Iterator[Directory]:
        """Pages of all items, each in order of key."""
        for keys, blobs in self._items.scan("directory", PAGE):
            yield unpack_rows(Directory, blobs).take(np.argsort(keys))

    def scan_descriptions(self) -> Iterator[Descriptions]:
        for _, blobs in self._items.scan("about", PAGE):
            yield unpack_rows(Descriptions, blobs)

    def scan_users(self) -> Iterator[Users]:
        """Pages of all users, in an order that is as good as random. One may come twice while the table shrinks."""
        for keys, blobs in self._users.scan("facts", PAGE):
            yield histories.unpack_users(keys, blobs)

    def first_users(self) -> Iterator[Activity]:
        """Pages of the users with the lowest keys, in order: enough for a refit's sample, and at least one page."""
        keys = sample.lowest_keys(self._users)
        for first in range(0, max(len(keys), 1), PAGE):
            yield self.users(keys[first : first + PAGE]).activity()

    def scan_activity(self) -> Iterator[Activity]:
        """Likewise, of the users who have any."""
        for page in self.scan_users():
            activity = page.activity()
            yield activity.take(np.flatnonzero(activity.lengths))
