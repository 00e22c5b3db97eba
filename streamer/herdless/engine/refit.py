"""One refit, for files and for the service alike: draw bounded samples, fit, and check the result."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import msgspec
import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.facts.logs import Logs
from herdless.engine.facts.recent import Recent
from herdless.engine.facts.users import Users
from herdless.engine.recommending.features import DEFAULT_BLEND, FEATURES
from herdless.engine.recommending.fitting import fit_crowd
from herdless.engine.recommending.model import CrowdModel
from herdless.engine.recommending.recommender import Recommender
from herdless.engine.sampling import histories_to_fit, items_to_offer, users_to_fit
from herdless.engine.scoring.directory import Directory, Lookup
from herdless.engine.scoring.model_set import ModelSet
from herdless.events.texts import Texts
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless_models.arrays import Ints
from herdless_models.herding import registry
from herdless_models.herding.histories import Histories
from herdless_models.herding.summaries import summarise

TRIAL_USERS = 20


class CrowdSource(Protocol):
    """Where a refit of the crowd's model draws its sample from."""

    def population(self) -> int:
        """How many users there are."""

    def users(self) -> Iterable[Activity]:
        """At least one page, in order of key. They may end once they hold `sampling.SAMPLE_USERS`."""

    def items(self, choose: Callable[[Directory], Ints]) -> Directory:
        """The rows that `choose` would take from the whole directory."""


@dataclass(frozen=True)
class InMemory:
    activity: Activity
    directory: Directory

    def population(self) -> int:
        return len(self.activity)

    def users(self) -> Iterable[Activity]:
        return [self.activity]

    def items(self, choose: Callable[[Directory], Ints]) -> Directory:
        return self.directory.take(choose(self.directory))


def refit_scores(
    logs: Iterable[tuple[Logs, Ints]], category: Texts, old: ModelSet, scoring: ScoringSettings, version: int
) -> ModelSet:
    """From the items that `sampling.items_to_fit` chose, given as rows of some logs, and their leading categories.

    Raises rather than give models that would put NaN in a score.
    """
    histories = Histories.concatenate([histories_to_fit(page, rows, scoring.scale) for page, rows in logs])
    # JSON has no NaN, so reading the models back refuses any that holds one.
    models = msgspec.json.decode(
        msgspec.json.encode(old.refitted(scoring, histories, category, version)), type=ModelSet
    )
    trial = np.unique(category.codes, return_index=True)[1]
    scores = registry.score(models.select(category)[0], category.codes[trial], summarise(histories.take(trial)))
    if not np.isfinite([scores.mean, scores.low, scores.high, scores.herding]).all():
        raise ArithmeticError("the score models give scores that are not finite")
    return models


def refit_crowd(
    source: CrowdSource, scale: Scale, settings: RecommendingSettings, old: CrowdModel | None = None
) -> CrowdModel:
    """Raises ArithmeticError rather than give a model that would put NaN in a list."""
    sample = users_to_fit(source.users())
    used = np.unique(sample.item)
    offered = source.items(lambda directory: items_to_offer(directory, used))
    blend = old.blend if old and _suits(old, settings) else DEFAULT_BLEND
    model = fit_crowd(sample, offered, source.population(), scale, settings, blend)
    recommender = Recommender(model, Recent.empty(), lambda _: offered, scale, settings)
    lists = recommender.lists(sample.take(np.arange(min(len(sample), TRIAL_USERS))))
    if not all(math.isfinite(option.index + option.expected_rating) for each in lists for option in each.options):
        raise ArithmeticError("the crowd model gives indices that are not finite")
    return model


def usable(stored: CrowdModel | None, lookup: Lookup, scale: Scale, settings: RecommendingSettings) -> CrowdModel:
    """The stored model if it suits these settings, and otherwise that of an empty site."""
    if stored and _suits(stored, settings):
        return stored
    none = np.zeros(0, np.uint64)
    return fit_crowd(Users.new(none).activity(), lookup(none).take(slice(0)), 0, scale, settings)


def _suits(model: CrowdModel, settings: RecommendingSettings) -> bool:
    return model.option_kind == settings.options and model.features == list(FEATURES)
