"""The published contracts of input events: their usual JSON. The validator also reads other spellings of a value."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from herdless.events.limits import MAX_ID_LENGTH, MAX_ITEMS, MAX_TITLE_LENGTH
from herdless.settings.fields import NamedValues
from herdless.settings.mapping import Mapping

Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int
OptionalId = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int | None
Names = str | int | list[str | int] | None
Category = Annotated[
    Names, Meta(description="Names in a list or joined by |. The first picks the score model; all are options.")
]
Time = Annotated[
    float | str,
    Meta(description="ISO 8601 (UTC if no zone), or epoch seconds, milliseconds, microseconds or nanoseconds."),
]
Timestamp = Annotated[Time | None, Meta(description="If absent or later than it, the Kafka record's own time.")]


class RatingEvent(Struct):
    """A user rates an item, or withdraws their rating. The latest for each user and item stands."""

    user_id: Id | None = None
    item_id: Id | None = None
    rating: float | str | None = None
    category: Category = None
    timestamp: Timestamp = None
    deleted: bool | None = None
    weight: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None, Meta(description="What it counts for in the score; 1 if absent.")
    ] = None
    blind: Annotated[bool | None, Meta(description="The site, at random, showed this rater no earlier ratings.")] = None
    shown: Annotated[float | None, Meta(description="The average that this rater saw, if not the raw mean.")] = None
    review_id: Annotated[
        OptionalId, Meta(description="Ties a review's versions together. Its withdrawal needs no user or item.")
    ] = None
    revision: Annotated[
        int | str | None, Meta(description="A number or time. Of a review's versions, the greatest stands.")
    ] = None


class ChoiceEvent(Struct):
    """A user chooses an item: buys, books or plays it."""

    user_id: Id
    item_id: Annotated[Id | list[Id], Meta(description="A list is one choice of each.")]
    category: Category = None
    timestamp: Timestamp = None
    event_id: OptionalId = None
    recommendation_id: OptionalId = None
    kind: Annotated[OptionalId, Meta(description="Such as view, cart or purchase.")] = None


class ImpressionEvent(Struct):
    """A user was shown a list of recommendations."""

    user_id: Id
    recommendation_id: Id
    items: Annotated[list[Id], Meta(max_length=MAX_ITEMS, description="In the order shown.")]
    timestamp: Timestamp = None
    position: Annotated[int | None, Meta(description="Of the first of these items in the list; 0 if absent.")] = None


class CatalogEvent(Struct):
    """The site describes an item. A field left out keeps its earlier value."""

    item_id: Id
    category: Category = None
    title: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)] | int | None = None
    available: bool | None = None
    timestamp: Timestamp = None
    tags: Annotated[Names, Meta(description="Texts to filter lists by, such as region:de. [] clears them.")] = None
    deleted: Annotated[bool | None, Meta(description="The item is gone.")] = None


class VerdictEvent(Struct):
    """A moderator's word on an item's campaign from start to end, both included. The latest stands."""

    item_id: Id
    start: Time
    end: Time
    verdict: Literal["fake", "genuine", "undo"]
    timestamp: Timestamp = None
    deleted: Annotated[bool | None, Meta(description="The same as the verdict undo.")] = None


class ErasureEvent(Struct):
    """Forget a user's events up to this time. An export names the user by `user_hash` alone."""

    user_id: Id | None = None
    user_hash: Annotated[str, Meta(pattern="^[0-9a-f]{16}$", max_length=16)] | None = None
    timestamp: Timestamp = None


SCHEMAS: dict[str, type[Struct]] = {
    "ratings": RatingEvent,
    "choices": ChoiceEvent,
    "catalog": CatalogEvent,
    "erasures": ErasureEvent,
    "impressions": ImpressionEvent,
    "verdicts": VerdictEvent,
}


def schema(kind: str, names: NamedValues) -> Any:
    """The schema of a kind of event, under the site's own field names."""
    mapping = Mapping.from_flag(kind, names)
    theirs = {name: paths[0] for name in SCHEMAS[kind].__struct_fields__ if (paths := mapping.paths_of(name))}
    fields: list[Any] = [
        (field.name, field.type) if field.required else (field.name, field.type, field.default)
        for field in msgspec.structs.fields(SCHEMAS[kind])
        if field.name in theirs
    ]
    struct = msgspec.defstruct(SCHEMAS[kind].__name__, fields, rename=theirs)
    if kind != "ratings":
        return struct
    needs = [
        [theirs[name] for name in pair if name in theirs] for pair in (("user_id", "item_id"), ("review_id", "deleted"))
    ]
    return Annotated[struct, Meta(extra_json_schema={"anyOf": [{"required": pair} for pair in needs]})]
