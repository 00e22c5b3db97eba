"""Routes for moderators."""

from http import HTTPStatus
from typing import Annotated

from msgspec import Meta

from herdless.admin.moderation.cases import Case, NoCampaignError, find_campaign, read_case
from herdless.admin.moderation.queue import Found, Queue, State
from herdless.admin.moderation.verdicts import SentVerdict, Word, send_verdict
from herdless.errors import DeniedError, UnreachableError
from herdless.http.api.route import Id, OneQuery, Query, Sources, route
from herdless.http.errors import RequestError, unavailable
from herdless.http.session import Session
from herdless.settings.scale import Scale

Count = Annotated[int, Meta(ge=1, le=100, description="The most entries to give.")]
Offset = Annotated[int, Meta(ge=0, le=10**9, description="Entries to skip.")]
Time = Annotated[str, Meta(max_length=64)]


class AlertsQuery(Query, frozen=True):
    count: Count = 20
    offset: Offset = 0
    item_id: Annotated[Id | None, Meta(description="Only this item's.")] = None
    state: Annotated[State | None, Meta(description="Only those that are `open`, `fake` or `genuine`.")] = None


class CampaignQuery(OneQuery, frozen=True):
    start: Annotated[Time | None, Meta(description="Its alert's `start`. Needed if the item has several.")] = None
    count: Count = 50
    offset: Offset = 0


class VerdictQuery(Query, frozen=True):
    item_id: Annotated[Id, Meta(description="The item.")]
    start: Annotated[Time, Meta(description="Its alert's `start`.")]
    end: Annotated[Time, Meta(description="Its alert's `end`. Ratings after it stay open.")]
    verdict: Annotated[Word, Meta(description="`fake`, `genuine` or `undo`.")]


@route("/v1/alerts")
async def alerts(sources: Sources, query: AlertsQuery) -> Queue:
    """The queue of campaigns, each with its item's score with and without it, as of now."""
    wanted = query.state, query.item_id, query.count, query.offset
    return await sources.backend.slow(lambda session: session.queue.read(*wanted))


@route("/v1/items/{id}/campaign")
async def campaign(sources: Sources, query: CampaignQuery) -> Case:
    """A campaign's ratings, with each rater's newness and other campaigns."""

    def answer(session: Session) -> Case:
        return read_case(session.tables, _find(session, query.id, query.start), query.count, query.offset)

    return await sources.backend.slow(answer)


@route("/v1/verdicts", writes=True)
async def verdicts(sources: Sources, query: VerdictQuery) -> SentVerdict:
    """Sends a verdict on a campaign to the verdicts topic."""

    def check(session: Session) -> Scale:
        _find(session, query.item_id, query.start)
        return session.tables.scale

    connection, scale = sources.backend.settings.connection, await sources.backend.slow(check)
    verdict = query.item_id, query.start, query.end, query.verdict
    try:
        return await sources.sending.run(lambda: send_verdict(connection, scale, *verdict))
    except (UnreachableError, DeniedError) as error:
        raise unavailable(f"the verdict may not have been sent: {error}") from None


def _find(session: Session, item_id: str, start: str | None) -> Found:
    try:
        return find_campaign(session.tables, session.view.models, item_id, start)
    except NoCampaignError as error:
        raise RequestError(HTTPStatus.NOT_FOUND, "unknown_campaign", str(error)) from None
