"""One connection to one generation of tables, and what is cached of them."""

import math
import time
from threading import Lock

import numpy as np

from herdless.admin.moderation.queue import QueueReader
from herdless.engine.facts.users import Users
from herdless.engine.recommending.inventory import Inventory
from herdless.engine.recommending.recommender import Recommender
from herdless.errors import HerdlessError
from herdless.http.score_cache import ScoreCache
from herdless.http.traffic import Traffic
from herdless.settings.worker import Settings
from herdless.tables.in_force import in_force
from herdless.tables.reader import TableReader
from herdless.tables.view import View

FRESH = 0.25
"""Seconds by which an answer's models may trail the tables."""
ATTENTION = 60.0
"""Seconds after a request for which the caches are kept ready for the next."""
READ_AHEAD, PAGE = 25_000, 1000
"""Items kept in the cache before any request needs them, and how many are read at a time."""

_NOBODY = Users.new(np.zeros(1, np.uint64)).activity()


class OutdatedError(HerdlessError):
    def __init__(self) -> None:
        super().__init__("the tables or the settings in force have changed")


class Session:
    """Any thread may use the attributes. Only one may call the methods, and one more `prepare_recommender`."""

    def __init__(self, settings: Settings) -> None:
        self.tables = TableReader.connect(settings.connection)
        self._settings, self._in_force = settings, in_force(self.tables.client, settings)
        self.view = View(self.tables, self._in_force.scoring, self._in_force.recommending)
        self.traffic = Traffic(self.tables.control)
        self._start_caches()
        self.categories: set[str] = set()
        """Those known to exist. It is replaced whole, so any thread may use it."""
        self._recommender: Recommender | None = None
        self._preparing = Lock()
        self._refreshed_at = self._asked_at = self._recommended_at = -math.inf
        self._read: tuple[Inventory | None, int] = None, 0
        """The cache that has been read ahead into, and how far."""
        self._refresh()

    def attend(self) -> None:
        """Note a request. Only the first after a quiet spell has to wait for the models."""
        self._asked_at = time.monotonic()
        if self._asked_at - self._refreshed_at > 2 * FRESH:
            self._refresh()

    def recommender(self) -> Recommender:
        self._recommended_at = time.monotonic()
        if not (recommender := self._recommender):
            with self._preparing:
                self._recommender = recommender = self.view.recommender()
        return recommender

    def keep_up(self) -> None:
        """Call it every FRESH seconds, between requests."""
        if self.traffic.sample() or time.monotonic() - self._asked_at < ATTENTION:
            self._refresh()

    def prepare_recommender(self) -> None:
        """Likewise, but beside the requests, which get the last recommender until the next has built its pool."""
        if time.monotonic() - self._recommended_at > ATTENTION:
            self._recommender = None
            return
        with self._preparing:
            if (latest := self.view.recommender()) is not self._recommender:
                latest.lists(_NOBODY)
                self._recommender = latest
        self._read_ahead(latest)

    def _read_ahead(self, recommender: Recommender) -> None:
        """The next most popular items, so that few requests have to wait for Redis to give theirs."""
        cache, first = self._read
        first = first if cache is recommender.inventory else 0
        if len(page := recommender.model.ranking[:READ_AHEAD][first : first + PAGE]):
            recommender.inventory.read(page)
        self._read = recommender.inventory, first + len(page)

    def _refresh(self) -> None:
        if self.tables.replaced() or in_force(self.tables.client, self._settings) != self._in_force:
            raise OutdatedError
        self.view.refresh()
        if self.view.models is not self.score_cache.models:
            self._start_caches()
        self._refreshed_at = time.monotonic()

    def _start_caches(self) -> None:
        """Of what depends on the score models."""
        self.score_cache = ScoreCache(self.tables, self.view.models)
        self.queue = QueueReader(self.tables, self.view.models)
