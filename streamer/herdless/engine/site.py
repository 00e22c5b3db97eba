"""A whole site's events in memory: the engine as file commands and notebooks use it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.facts.descriptions import Descriptions, leading
from herdless.engine.facts.logs import Logs
from herdless.engine.facts.recent import Recent
from herdless.engine.facts.site_logs import site_users, standing_logs
from herdless.engine.recommending.recommender import Recommender
from herdless.engine.refit import InMemory, refit_crowd, refit_scores
from herdless.engine.sampling import items_to_fit
from herdless.engine.scoring.alerts import Alert, find_alerts
from herdless.engine.scoring.campaigns import judged_histories
from herdless.engine.scoring.directory import Directory
from herdless.engine.scoring.forecasting import ItemForecast, Method, Question, forecast_items
from herdless.engine.scoring.model_set import ModelSet
from herdless.engine.scoring.scores import RatedItems, Score, Scored, score_items, score_records
from herdless.errors import InputError
from herdless.events.batches import Catalog, Choices, Impressions, Ratings, Verdicts
from herdless.events.texts import Texts, keys_of
from herdless.events.times import now
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.threads import mapped
from herdless_models.arrays import Ints, find, pick
from herdless_models.herding.forecast import forecast
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.summaries import Summaries, summarise

if TYPE_CHECKING:
    from herdless.engine.recommending.records import Recommendations

VERSION = 1
"""Of every record and model, so that the same file always gives the same output."""
RECORDS_AT_ONCE = 2000


class Site:
    """Items are in order of key throughout, those without a standing rating included. All is computed on demand."""

    def __init__(
        self,
        scoring: ScoringSettings,
        ratings: Ratings,
        choices: Choices | None = None,
        catalog: Catalog | None = None,
        impressions: Impressions | None = None,
        verdicts: Verdicts | None = None,
    ) -> None:
        self.scoring, self.ratings, self.choices, self.impressions = scoring, ratings, choices, impressions
        self._default_models = ModelSet.default(scoring)
        self._describing = [events for events in (ratings, choices, catalog, verdicts) if events is not None]

    def scores(self) -> Iterator[Score]:
        """The score of every rated item."""
        rated = np.flatnonzero(self.directory.count)
        for first in range(0, len(rated), RECORDS_AT_ONCE):
            yield from score_records(*self._scored, rated[first : first + RECORDS_AT_ONCE], VERSION)

    def most_rated(self) -> Ints:
        """The rows of the rated items, those with most ratings first."""
        lengths = self.histories.lengths
        return np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]

    def rows_of(self, names: list[str]) -> Ints:
        """The rows of the items with these ids. Raises InputError."""
        rows = find(self.descriptions.keys, keys_of(names))
        if (rows < 0).any():
            raise InputError(
                f"the input has no item {names[int(rows.argmin())]!r}; its ids are such as {self.item_names[0]!r}"
            )
        return rows

    def forecasts(self, rows: Ints, question: Question, method: Method = forecast) -> Iterator[ItemForecast]:
        names, summaries = pick(self.item_names, rows), self.summaries.take(rows)
        return forecast_items(names, summaries, self.models, self.item_category[rows], question, method)

    def alerts(self) -> list[Alert]:
        return find_alerts(self.logs, self.descriptions, self.model_set, self.scoring.scale, now())[0]

    def recommender(self, settings: RecommendingSettings) -> Recommender:
        scale = self.scoring.scale
        model = refit_crowd(InMemory(self.activity, self.directory), scale, settings)
        return Recommender(model, self._users[1], lambda _: self.directory, scale, settings)

    def recommendations(self, settings: RecommendingSettings) -> Iterator[Recommendations]:
        """The list of every user with a standing rating or choice."""
        recommender, users = self.recommender(settings), np.arange(len(self.activity))
        for first in range(0, len(users), RECORDS_AT_ONCE):
            for record in recommender.recommend(self.activity.take(users[first : first + RECORDS_AT_ONCE]))[0]:
                record.version = VERSION
                yield record

    @cached_property
    def logs(self) -> Logs:
        rated = np.unique(self.ratings.item.value_keys)
        with ThreadPoolExecutor(1) as beside:
            about = beside.submit(lambda: self.descriptions)
            logs = standing_logs(self.ratings, rated)
        return replace(logs, starts=np.append(logs.starts[rated.searchsorted(about.result().keys)], logs.starts[-1]))

    @cached_property
    def histories(self) -> Histories:
        return judged_histories(self.logs, self.descriptions, self.scoring.scale)

    @cached_property
    def summaries(self) -> Summaries:
        return summarise(self.histories)

    @cached_property
    def model_set(self) -> ModelSet:
        rows = items_to_fit(self.logs.counts, self._category)
        return refit_scores([(self.logs, rows)], self._category[rows], self._default_models, self.scoring, VERSION)

    @property
    def models(self) -> list[CategoryModel]:
        """The model of each of `category_names`."""
        return self.model_set.select(self._category)[0]

    @property
    def item_names(self) -> list[str]:
        return self.descriptions.name.values

    @property
    def category_names(self) -> list[str]:
        return self._category.values

    @property
    def item_category(self) -> Ints:
        return self._category.codes

    @property
    def directory(self) -> Directory:
        return self._scored[0]

    @property
    def activity(self) -> Activity:
        """Of the users who have any, in order of key."""
        return self._users[0]

    @cached_property
    def descriptions(self) -> Descriptions:
        return Descriptions.merged(list(map(Descriptions.of, self._describing)))

    @cached_property
    def _category(self) -> Texts:
        return leading(self.descriptions.category)

    @cached_property
    def _scored(self) -> tuple[Directory, Scored]:
        histories = self.histories
        with ThreadPoolExecutor(1) as beside:
            counted = beside.submit(lambda: (histories.histograms(), self.summaries))
            models = self.model_set
        items = RatedItems(self.descriptions, *counted.result(), self.logs.latest)
        return score_items(items, models, self.scoring.scale, partial(mapped, threads=2))

    @cached_property
    def _users(self) -> tuple[Activity, Recent]:
        users, changes = site_users(e for e in (self.ratings, self.choices, self.impressions) if e is not None)
        activity = users.activity()
        return activity.take(np.flatnonzero(activity.lengths)), Recent.empty().after(changes)
