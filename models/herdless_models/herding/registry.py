"""The score models by name, and the calls that fit them and score with them. Rating units are levels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any, Protocol

import numpy as np

from herdless_models.arrays import Ints
from herdless_models.herding.beliefs import Beliefs, Scores
from herdless_models.herding.estimators.bayesian import BayesianAverage
from herdless_models.herding.estimators.heard import Heard
from herdless_models.herding.estimators.img import Independent
from herdless_models.herding.estimators.paper import AsPublished
from herdless_models.herding.experiments.exposures import Steps
from herdless_models.herding.groups import MAX_HISTORY, Groups, sample_rows
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.summaries import Summaries
from herdless_models.matrices import BATCH_CELLS

__all__ = ["MAX_HISTORY", "MODELS", "Estimator", "Scores", "batches", "default_model", "fit", "sample_rows", "score"]

Mapper = Callable[[Callable[[Any], None], Iterable[Any]], Iterable[None]]
"""Like `map`. It may use threads."""


class Estimator(Protocol):
    """A score model. `believe` and `score` get only models of its own, and item r has `models[which[r]]`."""

    @property
    def weighs_ratings(self) -> bool:
        """Whether its scores heed `weight`, verdicts and the cap on campaigns."""

    def default(self, name: str, n_levels: int) -> CategoryModel:
        """The model before any fit."""

    def fit(self, name: str, groups: Groups, penalty: float) -> tuple[list[CategoryModel], CategoryModel]:
        """A model per group, and one for all other categories."""

    def believe(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Beliefs:
        """The μ that forecasts start from."""

    def score(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> Scores: ...


MODELS: dict[str, Estimator] = {
    "heard": Heard(),
    "heard-paper": AsPublished(constant=False),
    "heard-constant": AsPublished(constant=True),
    "img": Independent(),
    "bayesian": BayesianAverage(),
}


def default_model(name: str, n_levels: int) -> CategoryModel:
    """The model to score with before any fit."""
    return MODELS[name].default(name, n_levels)


def fit(
    name: str, histories: Histories, category: Ints, n_categories: int, penalty: float = 1.0, steps: Steps | None = None
) -> tuple[list[CategoryModel], CategoryModel]:
    """A model per category, and a pooled one, which thin and unseen categories share.

    Items should come in id-hash order. Only those that `sample_rows` picks are used, so the time is bounded.
    """
    groups = Groups.of(histories, category, steps)
    models, pooled = MODELS[name].fit(name, groups, penalty)
    return groups.by_category(models, pooled, n_categories), pooled


def score(models: Sequence[CategoryModel], which: Ints, summaries: Summaries, mapper: Mapper = map) -> Scores:
    """Score item r with `models[which[r]]`. An item without ratings gets its prior."""
    scores = Scores(np.empty((len(which), summaries.n_levels)), *np.empty((6, len(which))))

    def fill(batch: tuple[Ints, list[CategoryModel], Ints]) -> None:
        rows, used, own = batch
        part = MODELS[used[0].name].score(used, own, summaries if len(rows) == len(which) else summaries.take(rows))
        for field in fields(Scores):
            getattr(scores, field.name)[rows] = getattr(part, field.name)

    list(mapper(fill, batches(models, which)))
    return scores


def batches(models: Sequence[CategoryModel], which: Ints) -> Iterator[tuple[Ints, list[CategoryModel], Ints]]:
    """Bounded batches of items whose models are of one kind: their rows, ascending; the models; each one's model."""
    kinds: dict[tuple[str, bool], dict[int, CategoryModel]] = {}
    kind_of, place = np.zeros((2, len(models)), np.int32)
    places: dict[int, int] = {}
    for index in np.flatnonzero(np.bincount(which)).tolist():
        model = models[index]
        kind = (model.name, model.corrected)
        members = kinds.setdefault(kind, {})
        # Thousands of thin categories share one object, which is then unpacked once.
        place[index] = places.setdefault(id(model), len(members))
        members[id(model)] = model
        kind_of[index] = list(kinds).index(kind)
    for number, members in enumerate(kinds.values()):
        used, rows = list(members.values()), np.flatnonzero(kind_of[which] == number)
        size = BATCH_CELLS // used[0].n_levels ** 2
        for first in range(0, len(rows), size):
            yield rows[first : first + size], used, place[which[rows[first : first + size]]]
