"""Replay a site through the engine, and measure its lists and its predicted ratings against simpler ones."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec
import numpy as np

from herdless.engine.recommending.model import CrowdModel
from herdless.evaluation.hits import Lister, hits_of
from herdless.evaluation.means import Mean
from herdless.evaluation.predictions import PaperPredictors, bias_predictions
from herdless.evaluation.replay import Period, Timeline, evenly, periods, served
from herdless.settings.recommending import RecommendingSettings
from herdless.threads import mapped
from herdless_models.arrays import Floats, Ints

TIMES, RANKS = 5, 6
BIASES = "user + item bias"


@dataclass(frozen=True)
class Schedule:
    """In events."""

    refit_every: int = 5000
    refresh_every: int = 100
    tested: int = 20_000


class Figure(msgspec.Struct):
    measure: str
    method: str
    part: str
    """Which events: all, those up to a share of the replay, or those of one preference rank."""
    value: float | None
    standard_error: float | None


@dataclass(frozen=True)
class Outcomes:
    """For each tested event, by method. The first method is the engine's."""

    events: Ints
    hits: dict[str, Floats]
    predictions: dict[str, Floats]


def replay(
    timeline: Timeline, settings: RecommendingSettings, listers: dict[str, Lister], schedule: Schedule
) -> Outcomes:
    listable = np.full(len(timeline), settings.options == "item")
    listable[timeline.first_meetings] = True
    tested = evenly(np.flatnonzero(listable | ~np.isnan(timeline.rating)), schedule.tested)
    paper = PaperPredictors(timeline, settings.options)
    hits, predictions = defaultdict(list), defaultdict(list)

    def fitted(period: Period) -> tuple[Period, CrowdModel]:
        return period, period.fitted(timeline, settings)

    # The next period's model is fitted while this one's is tested.
    upcoming = periods(timeline, tested, schedule.refit_every, schedule.refresh_every)
    for period, model in mapped(fitted, upcoming, threads=1, ahead=1):
        paper.refit(period.crowd)
        for lister in listers.values():
            lister.refit(period, model)
        for moment, events in period.steps:
            users, taken = timeline.users_before(events), timeline.keys(events)
            for name, lister in listers.items():
                hits[name].append(np.where(listable[events], hits_of(lister, moment, users, taken), np.nan))
            predictions[settings.policy].append(
                served(timeline, model, moment, settings).expected_ratings(users, taken)
            )
            for name, predicted in paper.predict(users, timeline.item[events]).items():
                predictions[name].append(predicted)
    predictions[BIASES].append(bias_predictions(timeline)[tested])
    return Outcomes(tested, *({name: np.concatenate(parts) for name, parts in d.items()} for d in (hits, predictions)))


def hit_figures(timeline: Timeline, outcomes: Outcomes) -> list[Figure]:
    user, rating, ours = (
        timeline.user[outcomes.events],
        timeline.rating[outcomes.events],
        next(iter(outcomes.hits.values())),
    )
    return [
        _figure(measure, method, "all", values, user)
        for method, hits in outcomes.hits.items()
        for measure, values in {
            "hit rate, %": 100 * hits,
            "against the first": 100 * (hits - ours),
            "rating of the hits": np.where(hits == 1, rating, np.nan),
        }.items()
    ]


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
