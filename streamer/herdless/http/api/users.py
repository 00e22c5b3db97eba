"""Routes about one user."""

import math
from dataclasses import replace
from http import HTTPStatus

import msgspec
import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.recommending.options import Membership
from herdless.events.texts import keys_of
from herdless.http.api.route import OneQuery, Sources, route
from herdless.http.errors import RequestError
from herdless.http.session import Session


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


@route("/v1/users/{id}/statistics")
async def statistics(sources: Sources, query: OneQuery) -> Statistics:
    """A user's choice frequencies, log-reward means and distortion."""

    def answer(session: Session) -> Statistics:
        activity, recommender = activity_of(session, [query.id]), session.recommender()
        if not len(activity.item):
            raise RequestError(HTTPStatus.NOT_FOUND, "unknown_user", f"no user {query.id!r} has a rating or a choice")
        found, items = session.tables.statistics(activity.users), np.unique(activity.item)
        membership = Membership.of(items, recommender.lookup(items), recommender.settings.options)
        names = dict(zip(membership.keys.tolist(), membership.names, strict=True))
        # What is stored trails the user's latest event, and an item's change of category.
        if found is None or set(found.option.tolist()) != names.keys():
            found = recommender.statistics(activity)
        columns = (
            [names[key] for key in found.option.tolist()],
            found.choices.tolist(),
            (found.choices / found.choices.sum()).tolist(),
            found.ratings.tolist(),
            *([None if math.isnan(x) else x for x in of.tolist()] for of in (found.reward_mean, found.log_reward_mean)),
        )
        options = sorted(
            map(OptionStatistics, *columns, strict=True), key=lambda option: (-option.choices, option.option)
        )
        choices = int(np.count_nonzero(activity.level == CHOSEN))
        return Statistics(query.id, len(activity.item) - choices, choices, float(found.distortion[0]), options)

    return await sources.backend.quick(answer)


def activity_of(session: Session, user_ids: list[str]) -> Activity:
    """The tables have no name for a user who is unknown or erased."""
    return replace(session.tables.users(keys_of(user_ids)).activity(), names=user_ids)
