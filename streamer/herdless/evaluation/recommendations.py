"""Replay a site through the engine, and measure its lists and its predicted ratings against simpler ones."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec
import numpy as np

from herdless.engine.recommending.baselines import liking_of_level
from herdless.engine.recommending.model import CrowdModel
from herdless.evaluation.hits import Methods, Served
from herdless.evaluation.means import Mean
from herdless.evaluation.predictions import PaperPredictors, bias_predictions
from herdless.evaluation.replay import Period, Timeline, evenly, in_some_periods, periods
from herdless.settings.recommending import RecommendingSettings
from herdless.threads import mapped
from herdless_models.arrays import Bools, Floats, Ints

TIMES, RANKS = 5, 6
BIASES = "user + item bias"


@dataclass(frozen=True)
class Schedule:
    """In events, but for `periods`: the most refits to make, each followed by its share of the tested events."""

    refit_every: int = 5000
    refresh_every: int = 100
    tested: int = 20_000
    periods: int = 4


class Figure(msgspec.Struct):
    measure: str
    method: str
    part: str
    """Which events: all, those up to a share of the replay, or those of one preference rank."""
    value: float | None
    standard_error: float | None


@dataclass(frozen=True)
class Outcomes:
    """By method, of which the first is the engine's. An array has one entry for each tested event."""

    events: Ints
    liked: Bools
    """A choice counts as liked."""
    disliked: Bools
    hits: dict[str, Floats]
    """NaN where the user already had the item."""
    coverage: dict[str, float]
    """The share of the items that were in any list."""
    predictions: dict[str, Floats]


def replay(timeline: Timeline, settings: RecommendingSettings, methods: Methods, schedule: Schedule) -> Outcomes:
    listable = np.full(len(timeline), settings.options == "item")
    listable[timeline.first_meetings] = True
    testable = np.flatnonzero(listable | ~np.isnan(timeline.rating))
    tested = evenly(in_some_periods(testable, schedule.refit_every, schedule.periods), schedule.tested)
    paper, ours = PaperPredictors(timeline, settings.options), Served(timeline, settings)
    listers = [lister for variants in methods.values() for lister in variants]
    hits, shown = np.zeros((len(listers), len(tested))), np.zeros((len(listers), len(timeline.site.directory)), bool)
    predictions = defaultdict(list)

    def fitted(period: Period) -> tuple[Period, CrowdModel]:
        return period, period.fitted(timeline, settings)

    # The next period's model is fitted while this one's is tested.
    upcoming = periods(timeline, tested, schedule.refit_every, schedule.refresh_every)
    for period, model in mapped(fitted, upcoming, threads=1, ahead=1):
        paper.refit(period.crowd)
        for lister in [ours, *listers]:
            lister.refit(period, model)
        for moment, events in period.steps:
            users, taken, places = timeline.users_before(events), timeline.keys(events), tested.searchsorted(events)
            for row, lister in enumerate(listers):
                user, item = lister.lists(moment, users)
                hits[row, places[user[item == taken[user]]]] = shown[row, moment.directory.find(item)] = True
            predictions[settings.policy].append(ours.recommender(moment).expected_ratings(users, taken))
            for name, predicted in paper.predict(users, timeline.item[events]).items():
                predictions[name].append(predicted)
    predictions[BIASES].append(bias_predictions(timeline)[tested])

    liking = liking_of_level(timeline.level[tested], timeline.scale.levels)
    hits[:, ~listable[tested]], first, best = np.nan, 0, {}
    for name, variants in methods.items():
        best[name] = first + np.nansum(hits[first : first + len(variants), liking == 1], axis=1).argmax()
        first += len(variants)
    items = len(np.unique(timeline.item[: tested.max(initial=0) + 1]))
    return Outcomes(
        tested,
        liking == 1,
        liking == 0,
        {name: hits[row] for name, row in best.items()},
        {name: int(shown[row].sum()) / max(items, 1) for name, row in best.items()},
        {name: np.concatenate(parts) for name, parts in predictions.items()},
    )


def hit_figures(timeline: Timeline, outcomes: Outcomes) -> list[Figure]:
    user, ours, figures = timeline.user[outcomes.events], next(iter(outcomes.hits.values())), []
    for method, hits in outcomes.hits.items():
        measures = {
            "liked, %": np.where(outcomes.liked, 100 * hits, np.nan),
            "against the first": np.where(outcomes.liked, 100 * (hits - ours), np.nan),
            "hit rate, %": 100 * hits,
            "hits disliked, %": np.where(hits == 1, 100.0 * outcomes.disliked, np.nan),
        }
        figures += [_figure(measure, method, "all", values, user) for measure, values in measures.items()]
        figures.append(Figure("coverage, %", method, "all", 100 * outcomes.coverage[method], None))
    return figures


def error_figures(timeline: Timeline, outcomes: Outcomes, kind: str) -> list[Figure]:
    """The paper's E_A and E_S: over time as in its Figure 3, and by preference rank as in its Table 1."""
    user, rating, figures = timeline.user[outcomes.events], timeline.rating[outcomes.events], []
    event, rank = PaperPredictors(timeline, kind).preference_ranks(outcomes.events)
    parts = {f"first {100 * k // TIMES}%": np.arange(len(user) * k // TIMES) for k in range(1, TIMES)}
    parts |= {"all": np.arange(len(user))} | {f"rank {k}": event[rank == k] for k in range(1, RANKS + 1)}
    for measure, power in {"absolute error": 1, "squared error": 2}.items():
        for method, predicted in outcomes.predictions.items():
            errors = np.abs(predicted - rating) ** power
            figures += [_figure(measure, method, part, errors[rows], user[rows]) for part, rows in parts.items()]
    return figures


def _figure(measure: str, method: str, part: str, values: Floats, user: Ints) -> Figure:
    """NaN marks an event that does not count."""
    counted = ~np.isnan(values)
    mean = Mean.of(values[counted], user[counted])
    return Figure(measure, method, part, mean.value, mean.error)
