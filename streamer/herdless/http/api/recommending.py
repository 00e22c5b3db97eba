"""Routes that give a list of items to show: to a user, to a visitor, or beside an item."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, structs

from herdless.engine.recommending.left_out import LeftOut, left_out
from herdless.engine.recommending.recommender import Recommender
from herdless.engine.recommending.records import Recommendations, RecommendedItem
from herdless.engine.recommending.request import Request, Rules
from herdless.errors import InputError
from herdless.events.texts import keys_of
from herdless.events.times import now
from herdless.http.api.route import Ids, Name, PathId, Query, Sources, route
from herdless.http.api.users import activity_of
from herdless.http.categories import require_category
from herdless.http.errors import unknown_item
from herdless.http.session import Session
from herdless.settings.recommending import MAX_LIST_LENGTH
from herdless_models.arrays import Keys

MOST_TERMS = 20
GREATEST_BOOST = 1000
Terms = Annotated[list[Annotated[str, Meta(min_length=1, max_length=2000)]], Meta(max_length=MOST_TERMS)]
Length = Annotated[int, Meta(ge=1, le=MAX_LIST_LENGTH)]

_encode = msgspec.msgpack.Encoder().encode


class ListQuery(Query, frozen=True, kw_only=True):
    count: Annotated[Length | None, Meta(description="Items in the list. By default the worker's `--list-items`.")] = (
        None
    )
    category: Annotated[Name | None, Meta(description="Only items in this category.")] = None
    tag: Annotated[
        Terms | None,
        Meta(description="Only items with this tag, or with one of several joined by a bar. Repeat it for each."),
    ] = None
    not_tag: Annotated[Terms | None, Meta(description="No items with this tag. Repeat it for each.")] = None
    boost: Annotated[
        Terms | None,
        Meta(description="NAME=FACTOR, such as `sale=2`: multiplies the odds of items with this tag or category."),
    ] = None
    per_category: Annotated[Length | None, Meta(description="The most items from any one category.")] = None
    per_tag: Annotated[
        Terms | None,
        Meta(description="START=COUNT, such as `brand:=2`: the most items with any one tag that starts so."),
    ] = None
    exclude: Annotated[Ids | None, Meta(description="Items to leave out. Repeat it for each.")] = None
    candidates: Annotated[Ids | None, Meta(description="Rank only these items. Repeat it for each.")] = None

    def request(self, *, alike: bool = False) -> Request:
        """Raises InputError."""
        exclude, candidates = (None if ids is None else keys_of(ids) for ids in (self.exclude, self.candidates))
        rules = Rules(
            self.category,
            tuple(tuple(group.split("|")) for group in self.tag or ()),
            tuple(name for group in self.not_tag or () for name in group.split("|")),
            dict(_pairs("boost", self.boost, float, 1 / GREATEST_BOOST, GREATEST_BOOST)),
            self.per_category,
            {start: int(most) for start, most in _pairs("per_tag", self.per_tag, int, 1, MAX_LIST_LENGTH)},
        )
        return Request(self.count, exclude, candidates, rules, alike)


class OneListQuery(ListQuery, frozen=True, kw_only=True):
    id: PathId


class VisitorQuery(ListQuery, frozen=True, kw_only=True):
    items: Annotated[
        Ids | None, Meta(description="What the visitor has looked at, oldest first. Repeat it for each.")
    ] = None


class UserList(Recommendations, kw_only=True):
    """A record of the recommendations topic, with the `titles` of its items and any `candidates` that are `left_out`.

    A user who is not `known` gets the crowd's list.
    """

    known: bool
    titles: dict[str, str]
    left_out: list[LeftOut]


class ItemList(msgspec.Struct):
    """Best first, with their `titles`, and any `candidates` that are `left_out`."""

    items: list[RecommendedItem]
    titles: dict[str, str]
    left_out: list[LeftOut]


@route("/v1/users/{id}/recommendations", posted=True)
async def for_user(sources: Sources, query: OneListQuery) -> UserList:
    """A user's options and items, best first, as of now. An unknown user gets the crowd's best."""
    await require_category(sources.backend, query.category)
    return await sources.batches.ask(_for_users, query, _encode(structs.replace(query, id="")))


@route("/v1/recommendations", posted=True)
async def for_visitor(sources: Sources, query: VisitorQuery) -> ItemList:
    """Items for a visitor who has no id, from those that they have looked at."""
    await require_category(sources.backend, query.category)
    return await sources.batches.ask(_for_visitors, query, _encode(structs.replace(query, items=None)))


@route("/v1/items/{id}/similar", posted=True)
async def similar(sources: Sources, query: OneListQuery) -> ItemList:
    """The items that people choose and like along with this one, and then others of its categories."""
    await require_category(sources.backend, query.category)
    if answer := await sources.batches.ask(_similar, query, _encode(structs.replace(query, id=""))):
        return answer
    raise unknown_item(query.id)


def _for_users(session: Session, asked: list[OneListQuery]) -> list[UserList]:
    """The queries differ only in their `id`."""
    query, request, ids = asked[0], asked[0].request(), list({query.id: None for query in asked})
    activity, recommender = activity_of(session, ids), session.recommender()
    records = recommender.lists(activity, request)
    titles, known, version = _titles(recommender, records), (activity.lengths > 0).tolist(), now()
    lists = {}
    for row, record in enumerate(records):
        record.version, missing = version, []
        if query.candidates:
            missing = left_out(recommender, activity.take(np.array([row])), request, query.candidates, record)
        lists[ids[row]] = UserList(*structs.astuple(record), known=known[row], titles=titles[row], left_out=missing)
    return [lists[query.id] for query in asked]


def _for_visitors(session: Session, asked: list[VisitorQuery]) -> list[ItemList]:
    """The queries differ only in their `items`."""
    return _after(session.recommender(), [keys_of(query.items or []) for query in asked], asked[0], alike=False)


def _similar(session: Session, asked: list[OneListQuery]) -> list[ItemList | None]:
    """The queries differ only in their `id`. None for an unknown item."""
    recommender, keys = session.recommender(), keys_of([query.id for query in asked])
    known = recommender.lookup(np.unique(keys)).find(keys) >= 0
    lists = iter(_after(recommender, list(keys[known, None]), asked[0], alike=True))
    return [next(lists) if exists else None for exists in known.tolist()]


def _after(recommender: Recommender, items: list[Keys], query: ListQuery, *, alike: bool) -> list[ItemList]:
    """A list for each visitor, who has looked at these `items`."""
    request = query.request(alike=alike)
    made = recommender.for_visitors(items, request) if items else []
    titles, candidates = _titles(recommender, [record for _, record in made]), query.candidates
    return [
        ItemList(record.items, own, left_out(recommender, visitor, request, candidates, record) if candidates else [])
        for (visitor, record), own in zip(made, titles, strict=True)
    ]


def _titles(recommender: Recommender, records: list[Recommendations]) -> list[dict[str, str]]:
    """For each record, those of the items that it names."""
    named = [[name for item in record.items for name in (item.item_id, item.because) if name] for record in records]
    keys = np.sort(keys_of(list(set().union(*named))))
    directory = recommender.lookup(keys)
    rows = directory.find(keys)
    pairs = zip(directory.name[rows[rows >= 0]].tolist(), directory.title[rows[rows >= 0]].tolist(), strict=True)
    titles = {name: title for name, title in pairs if title}
    return [{name: titles[name] for name in names if name in titles} for names in named]


def _pairs(
    parameter: str, terms: list[str] | None, kind: type[float], low: float, high: float
) -> Iterable[tuple[str, float]]:
    for term in terms or ():
        name, _, number = term.rpartition("=")
        try:
            value = kind(number)
        except ValueError:
            value = np.nan
        if not (name and low <= value <= high):
            raise InputError(
                f"`{parameter}`: expected a name, `=` and a number from {low:g} to {high:g}, not {term[:60]!r}"
            )
        yield name, value
