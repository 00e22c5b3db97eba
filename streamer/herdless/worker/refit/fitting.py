"""The service's side of a refit: reading the samples from the tables, a bounded part at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.facts.descriptions import leading
from herdless.engine.recommending.model import CrowdModel
from herdless.engine.refit import refit_crowd, refit_scores
from herdless.engine.sampling import items_to_fit
from herdless.engine.scoring.directory import Directory
from herdless.engine.scoring.model_set import ModelSet
from herdless.memory import give_back
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.tables.reader import TableReader
from herdless_models.arrays import Ints

PRUNE_EVERY = 50_000
READ_RATINGS = 30_000
"""About so many at a time, as Redis keeps every other client waiting meanwhile."""


def fit_models(
    tables: TableReader, held: ModelSet, scoring: ScoringSettings, recommending: RecommendingSettings, version: int
) -> tuple[ModelSet, CrowdModel]:
    """One after the other, so that their samples are never in memory together."""
    models = fit_scores(tables, held, scoring, version)
    give_back()
    crowd = refit_crowd(Stored(tables), tables.scale, recommending, tables.fits.crowd())
    give_back()
    return models, crowd


def fit_scores(tables: TableReader, held: ModelSet, scoring: ScoringSettings, version: int) -> ModelSet:
    fitted = _sample_items(tables, lambda directory: items_to_fit(directory.count, directory.category))
    pages = np.split(fitted.keys, np.flatnonzero(np.diff(np.cumsum(fitted.count) // READ_RATINGS)) + 1)
    logs = ((tables.logs(keys), np.arange(len(keys))) for keys in pages)
    return refit_scores(logs, leading(fitted.category), held, scoring, version)


@dataclass(frozen=True)
class Stored:
    """The tables, as a refit draws from them."""

    tables: TableReader

    def population(self) -> int:
        return self.tables.sizes("users", "facts")

    def users(self) -> Iterable[Activity]:
        return self.tables.first_users()

    def items(self, choose: Callable[[Directory], Ints]) -> Directory:
        return _sample_items(self.tables, choose)


def _sample_items(tables: TableReader, choose: Callable[[Directory], Ints]) -> Directory:
    """What `choose` would take from the whole directory, found in one pass that holds few rows at a time."""
    pages, unpruned = [tables.directory(np.zeros(0, np.uint64))], 0
    for page in tables.scan_directory():
        pages.append(page)
        unpruned += len(page)
        if unpruned >= PRUNE_EVERY:
            pages, unpruned = [_pruned(pages, choose)], 0
    return _pruned(pages, choose)


def _pruned(pages: list[Directory], choose: Callable[[Directory], Ints]) -> Directory:
    directory = Directory.concatenate(pages)
    directory = directory.take(np.unique(directory.keys, return_index=True)[1])
    return directory.take(choose(directory)).trimmed()
