"""Routes about one user."""

import math
from dataclasses import replace
from http import HTTPStatus
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.records import Recommendations
from herdless.engine.recommending.request import Request, Rules
from herdless.events.texts import keys_of
from herdless.events.times import now
from herdless.http.api.route import Id, Name, OneQuery, Sources, route
from herdless.http.categories import require_category
from herdless.http.errors import RequestError
from herdless.http.session import Session
from herdless.settings.recommending import MAX_LIST_LENGTH

MOST_IDS = 1000
Ids = Annotated[list[Id], Meta(max_length=MOST_IDS)]


class RecommendationsQuery(OneQuery, frozen=True):
    count: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_LIST_LENGTH)] | None,
        Meta(description="Items in the list. By default the worker's `--list-items`."),
    ] = None
    category: Annotated[Name | None, Meta(description="Only items in this category.")] = None
    exclude: Annotated[Ids | None, Meta(description="Items to leave out. Repeat it for each.")] = None
    candidates: Annotated[Ids | None, Meta(description="Rank only these items. Repeat it for each.")] = None


class UserList(Recommendations, kw_only=True):
    """A record of the recommendations topic, and its items' `titles`. A user who is not `known` gets the crowd's."""

    known: bool
    titles: dict[str, str]


class OptionStatistics(msgspec.Struct):
    """`frequency` is the option's share of the user's choices. The means are null if they rated nothing in it."""

    option: str
    choices: float
    frequency: float
    ratings: float
    reward_mean: float | None
    log_reward_mean: float | None


class Statistics(msgspec.Struct):
    """A user's standing ratings and choices, and the options that they touched, most chosen first."""

    user_id: str
    ratings: int
    choices: int
    distortion: float
    options: list[OptionStatistics]


@route("/v1/users/{id}/recommendations", posted=True)
async def recommendations(sources: Sources, query: RecommendationsQuery) -> UserList:
    """A user's options and items, best first, as of now. An unknown user gets the crowd's best."""
    await require_category(sources.backend, query.category)
    exclude, candidates = (None if ids is None else keys_of(ids) for ids in (query.exclude, query.candidates))

    def answer(session: Session) -> UserList:
        activity, recommender = _activity(session, query.id), session.recommender()
        [record], _ = recommender.recommend(activity, Request(query.count, exclude, candidates, Rules(query.category)))
        keys = np.sort(keys_of([item.item_id for item in record.items]))
        directory = recommender.lookup(keys)
        shown = directory.take(directory.find(keys))
        titles = {name: title for name, title in zip(shown.name.tolist(), shown.title.tolist(), strict=True) if title}
        record.version = now()
        return UserList(**msgspec.structs.asdict(record), known=bool(len(activity.item)), titles=titles)

    return await sources.backend.quick(answer)


@route("/v1/users/{id}/statistics")
async def statistics(sources: Sources, query: OneQuery) -> Statistics:
    """A user's choice frequencies, log-reward means and distortion."""

    def answer(session: Session) -> Statistics:
        activity, recommender = _activity(session, query.id), session.recommender()
        if not len(activity.item):
            raise RequestError(HTTPStatus.NOT_FOUND, "unknown_user", f"no user {query.id!r} has a rating or a choice")
        found, items = recommender.statistics(activity), np.unique(activity.item)
        membership = Membership.of(items, recommender.lookup(items), recommender.settings.options)
        names = dict(zip(membership.keys.tolist(), membership.names, strict=True))
        columns = (
            [names[key] for key in found.option.tolist()],
            found.choices.tolist(),
            (found.choices / found.choices.sum()).tolist(),
            found.ratings.tolist(),
            *([None if math.isnan(x) else x for x in of.tolist()] for of in (found.reward_mean, found.log_reward_mean)),
        )
        options = sorted(map(OptionStatistics, *columns), key=lambda option: (-option.choices, option.option))
        choices = int(np.count_nonzero(activity.level == CHOSEN))
        return Statistics(query.id, len(activity.item) - choices, choices, float(found.distortion[0]), options)

    return await sources.backend.quick(answer)


def _activity(session: Session, user_id: str) -> Activity:
    """The tables have no name for a user who is unknown or erased."""
    return replace(session.tables.users(keys_of([user_id])).activity(), names=[user_id])
