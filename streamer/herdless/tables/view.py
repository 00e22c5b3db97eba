"""The models, popularity and directory as one process last saw them. Agents and HTTP both serve from one."""

import time

from herdless.engine.recommending.model import CrowdModel
from herdless.engine.recommending.recommender import Recommender
from herdless.engine.refit import usable
from herdless.engine.scoring.model_set import ModelSet
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.tables.directory_cache import DirectoryCache
from herdless.tables.fits import Fit
from herdless.tables.reader import States, TableReader

RECOMMENDER_LIFE = 1.0
"""Seconds by which popularity and availability may trail the tables."""
DIRECTORY_LIFE = 30.0
"""Likewise for the scores in a list."""


class View:
    """One thread may call `refresh` while another calls `recommender`."""

    def __init__(self, tables: TableReader, scoring: ScoringSettings, recommending: RecommendingSettings) -> None:
        self.tables, self._recommending = tables, recommending
        self.models = self._default = ModelSet.default(scoring)
        self.fit, self.states = Fit(), States([], [])
        self._crowd: CrowdModel | None = None
        self._recommender: Recommender | None = None
        self._lookup = DirectoryCache(tables.directory)
        self._crowd_version = self._ready_version = self._relistings = self._changes = 0
        self._recommender_at = self._lookup_at = 0.0

    def refresh(self) -> None:
        """A few round trips. Call it several times a second."""
        fit, self.states = self.tables.fits.latest(), self.tables.states()
        if fit.version != self.fit.version:
            self.models = self.tables.fits.scores() or self._default
        self.fit = fit

    @property
    def ready_version(self) -> int:
        """The fit's version, once every item's directory entry has been brought up to it; until then 0."""
        return self.fit.version if all(state.swept == self.fit.version for state in self.states.items) else 0

    def recommender(self) -> Recommender:
        now, states, version = time.monotonic(), self.states, self.fit.version
        if version != self._crowd_version:
            self._crowd, self._recommender, self._crowd_version = None, None, version
        outdated = states.changes != self._changes and now - self._recommender_at > RECOMMENDER_LIFE
        ready_version = self.ready_version or self._ready_version
        if self._recommender is None or outdated or ready_version != self._ready_version:
            relistings = sum(state.relistings for state in states.items)
            relisted = (ready_version, relistings) != (self._ready_version, self._relistings)
            if relisted or now - self._lookup_at > DIRECTORY_LIFE:
                self._lookup, self._lookup_at = DirectoryCache(self.tables.directory), now
            if self._crowd is None:
                self._crowd = usable(self.tables.fits.crowd(), self._lookup, self.tables.scale, self._recommending)
            last, recent = self._recommender, self.tables.recent()
            if last and last.lookup is self._lookup:
                self._recommender = last.refreshed(recent)
            else:
                scale = self.tables.scale
                self._recommender = Recommender(self._crowd, recent, self._lookup, scale, self._recommending)
            self._ready_version, self._relistings, self._changes = ready_version, relistings, states.changes
            self._recommender_at = now
        return self._recommender
