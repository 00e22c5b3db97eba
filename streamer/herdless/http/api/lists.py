"""Routes that list items."""

import math
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from herdless.events.texts import keys_of
from herdless.http.api.route import Id, Name, Query, Sources, route
from herdless.http.categories import require_category
from herdless.http.scans import DEEPEST, LONGEST_LIST, Filter
from herdless.http.session import Session
from herdless.pages.ranking import CORRECTIONS, Entry, Order, entries, least_ratings, ordered, ranked, telling
from herdless_models.arrays import Keys

ORDERS = (
    "`score`, `lower_bound` (`score_low`), `overrated` or `underrated` (`herding_adjustment`), "
    "`flattered` (`raw_mean` less `score`) or `count`."
)
Count = Annotated[int, Meta(ge=1, le=LONGEST_LIST, description="The most entries to give.")]


class ItemsQuery(Query, frozen=True, kw_only=True):
    by: Annotated[Order, Meta(description=ORDERS)] = "score"
    count: Count = 20
    category: Annotated[Name | None, Meta(description="Only items in this category.")] = None
    min_ratings: Annotated[
        Annotated[int, Meta(ge=1, le=10**9)] | None,
        Meta(
            description="Only items with at least so many ratings. "
            "Without it, the top `overrated`, `underrated` and `flattered` leave out thinly rated items."
        ),
    ] = None


class TopQuery(ItemsQuery, frozen=True, kw_only=True):
    offset: Annotated[int, Meta(ge=0, le=DEEPEST - LONGEST_LIST, description="Entries to skip.")] = 0
    unavailable: Annotated[bool, Meta(description="Whether to list items that are not available too.")] = False


class SearchQuery(ItemsQuery, frozen=True, kw_only=True):
    q: Annotated[Id, Meta(description="Words that must all be in the id or the title, in any case.")]
    by: Annotated[Order, Meta(description=ORDERS)] = "count"


class Items(msgspec.Struct):
    """Among the items with `min_ratings`. Unless `complete`, the first pass is under way: these are the best so far."""

    items: list[Entry]
    min_ratings: int
    complete: bool


@route("/v1/top")
async def top(sources: Sources, query: TopQuery) -> Items:
    """The best items, or those that herding has moved most."""
    await require_category(sources.backend, query.category)
    depth = max(LONGEST_LIST, 10 ** math.ceil(math.log10(query.offset + query.count)))
    wanted = Filter(query.category, (), query.min_ratings or 1, query.unavailable, depth)
    asked = query, wanted, *await sources.scans.leaders(wanted)
    if depth > LONGEST_LIST:
        return await sources.backend.slow(lambda session: _top(session, [asked])[0])
    return await sources.batches.ask(_top, asked, query)


def _top(session: Session, asked: list[tuple[TopQuery, Filter, Keys, bool]]) -> list[Items]:
    """The queries are equal. The leaders are read again, so their figures are current even if the pass is not."""
    query, wanted, keys, complete = asked[-1]
    items = wanted.apply(session.tables.directory(keys))
    summary = query.min_ratings is None and query.by in CORRECTIONS
    least = least_ratings(items) if summary else wanted.least
    rows = ranked(items, query.by, query.offset + query.count, telling(items, query.by, least) if summary else True)
    return [Items(entries(items.take(rows[query.offset :])), least, complete)] * len(asked)


@route("/v1/search")
async def search(sources: Sources, query: SearchQuery) -> Items:
    """The items whose id or title has some words. One with exactly that id comes first."""
    await require_category(sources.backend, query.category)
    wanted = Filter(query.category, tuple(query.q.casefold().split()), query.min_ratings or 1)
    keys, complete = await sources.scans.leaders(wanted)
    named = keys_of([query.q])

    def answer(session: Session) -> Items:
        items = wanted.apply(session.tables.directory(np.union1d(keys, named)))
        exact = items.keys == named
        rows = np.concatenate([np.flatnonzero(exact), ordered(items, query.by, query.count, ~exact)])
        return Items(entries(items.take(rows[: query.count])), wanted.least, complete)

    return await sources.backend.quick(answer)
