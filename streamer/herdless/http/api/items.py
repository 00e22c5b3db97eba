"""Routes about single items, and about the scores of several."""

from http import HTTPStatus
from typing import Annotated

import msgspec
from msgspec import Meta

from herdless.engine.facts.descriptions import leading
from herdless.engine.scoring.forecasting import MOST_RATINGS, ItemForecast, Question, forecast_item
from herdless.errors import InputError
from herdless.events.texts import keys_of
from herdless.http.api.route import Id, Ids, OneQuery, Query, Sources, route
from herdless.http.errors import RequestError, unknown_item
from herdless.http.score_cache import ItemScore
from herdless.http.session import Session
from herdless.pages.history import History, history_of, outline_of
from herdless.tables.reader import TableReader
from herdless_models.herding.experiments.assignment import are_blind
from herdless_models.herding.summaries import Summaries

LONGEST_LOG = 50_000
"""Ratings. Redis does nothing else while it hands over a log, so a longer one is never asked for."""
QUICK_SCORES = 100


class ForecastQuery(OneQuery, frozen=True):
    next: Annotated[int, Meta(ge=1, le=MOST_RATINGS, description="Ratings to look ahead.")] = 100
    inject: Annotated[
        Annotated[str, Meta(max_length=400)] | None,
        Meta(description="What if these ratings came first: COUNTxRATING, such as `50x5` or `20x1,10x2`."),
    ] = None


class ScoreQuery(OneQuery, frozen=True):
    user_id: Annotated[Id | None, Meta(description="Who is looking. Give it together with `blind_share`.")] = None
    blind_share: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Meta(description="The share of users that an experiment shows no ratings, such as 0.1."),
    ] = None


class ScoresQuery(Query, frozen=True):
    ids: Annotated[Ids, Meta(description="The items. Repeat it for each.")]


class Scores(msgspec.Struct):
    """In the order asked for, but for the ids that are `unknown`."""

    scores: list[ItemScore]
    unknown: list[str]


@route("/v1/items/{id}/score")
async def score(sources: Sources, query: ScoreQuery) -> ItemScore:
    """An item's score with herding removed, as of now; and whether to hide it from a user, for an experiment."""
    if (query.user_id is None) != (query.blind_share is None):
        raise InputError("give both `user_id` and `blind_share`, or neither")
    answer = await sources.batches.ask(_scores, query.id)
    if answer is None:
        raise unknown_item(query.id)
    if query.user_id is not None and query.blind_share is not None:
        answer.blind = bool(are_blind([query.user_id], query.blind_share)[0])
    return answer


@route("/v1/scores", posted=True)
async def scores(sources: Sources, query: ScoresQuery) -> Scores:
    """The scores of many items at once."""
    ids = list(dict.fromkeys(query.ids))
    lane = sources.backend.quick if len(ids) <= QUICK_SCORES else sources.backend.slow
    found = await lane(lambda session: _scores(session, ids))
    return Scores([*filter(None, found)], [name for name, score in zip(ids, found, strict=True) if score is None])


@route("/v1/items/{id}/forecast")
async def forecast(sources: Sources, query: ForecastQuery) -> ItemForecast:
    """An item's next ratings and its displayed mean after them, with or without injected ratings."""

    def answer(session: Session) -> ItemForecast:
        tables = session.tables
        question = Question.parse(tables.scale, query.next, query.inject)
        category, summary = _summary(tables, query.id)
        return forecast_item(query.id, summary, session.view.models.of(category).model, question)

    return await sources.backend.slow(answer)


@route("/v1/items/{id}/history")
async def history(sources: Sources, query: OneQuery) -> History:
    """An item's raw mean as its ratings came in, in up to 200 points."""

    def answer(session: Session) -> History:
        tables, (_, summary) = session.tables, _summary(session.tables, query.id)
        if summary.histograms().sum() > LONGEST_LOG:
            return outline_of(summary, tables.scale)
        return history_of(tables.logs(keys_of([query.id])), tables.scale)

    return await sources.backend.slow(answer)


def _scores(session: Session, ids: list[str]) -> list[ItemScore | None]:
    return session.score_cache.scores(ids)


def _summary(tables: TableReader, item_id: str) -> tuple[str, Summaries]:
    """With the category that picks its model."""
    item = tables.rated(keys_of([item_id]))
    if not item.histogram.any():
        raise _unrated(item_id)
    return leading(item.about.category).tolist()[0], item.summaries


def _unrated(item_id: str) -> RequestError:
    message = f"no item {item_id!r} has a rating; ids are exact, and /v1/search finds them"
    return RequestError(HTTPStatus.NOT_FOUND, "unknown_item", message)
