"""The JSON of input events. Unknown fields are ignored."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from herdless.errors import InputError
from herdless.events.limits import MAX_ID_LENGTH, MAX_TITLE_LENGTH
from herdless.settings.fields import NamedValues

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What reading JSON that is not an event can raise."""

Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int
OptionalId = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int | None
Category = Annotated[
    str | int | list[str | int] | None,
    Meta(description="Names in a list or joined by |. The first picks the score model; all are options."),
]
Timestamp = Annotated[
    float | str | None,
    Meta(description="ISO 8601 (UTC if no zone), or epoch seconds or milliseconds. Absent: the record's own time."),
]


class RatingEvent(Struct, gc=False, omit_defaults=True):
    """A user rates an item, or withdraws their rating. The latest for each user and item stands."""

    user_id: Id
    item_id: Id
    rating: float | str | None = None
    category: Category = None
    timestamp: Timestamp = None
    deleted: bool | None = None


class ChoiceEvent(Struct, gc=False, omit_defaults=True):
    """A user chooses an item: buys, books or plays it."""

    user_id: Id
    item_id: Id
    category: Category = None
    timestamp: Timestamp = None
    event_id: OptionalId = None
    recommendation_id: OptionalId = None


class CatalogEvent(Struct, gc=False, omit_defaults=True):
    """The site describes an item. A field left out keeps its earlier value."""

    item_id: Id
    category: Category = None
    title: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)] | int | None = None
    available: bool | None = None
    timestamp: Timestamp = None


class ErasureEvent(Struct, gc=False, omit_defaults=True):
    """Forget a user's events up to this time. An export names the user by `user_hash` alone."""

    user_id: Id | None = None
    user_hash: Annotated[str, Meta(pattern="^[0-9a-f]{16}$", max_length=16)] | None = None
    timestamp: Timestamp = None


SCHEMAS: dict[str, type[Struct]] = {
    "ratings": RatingEvent,
    "choices": ChoiceEvent,
    "catalog": CatalogEvent,
    "erasures": ErasureEvent,
}


def schema(kind: str, names: NamedValues) -> type[Any]:
    """The schema of a kind of event, under the site's own field names."""
    known = {name for struct in SCHEMAS.values() for name in struct.__struct_fields__}
    if unknown := dict(names).keys() - known:
        raise InputError(f"--fields names {', '.join(sorted(unknown))}; the fields are {', '.join(sorted(known))}")
    fields: list[Any] = [
        (field.name, field.type) if field.required else (field.name, field.type, field.default)
        for field in msgspec.structs.fields(SCHEMAS[kind])
    ]
    try:
        return msgspec.defstruct(SCHEMAS[kind].__name__, fields, rename=dict(names), gc=False, omit_defaults=True)
    except ValueError:
        raise InputError("--fields gives two fields of one event the same name") from None
