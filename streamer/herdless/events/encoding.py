"""From columns back to the JSON of input events."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from herdless.events.batches import (
    NO_TAGS,
    UNSTATED,
    VERDICTS,
    WITHDRAWN,
    Catalog,
    Choices,
    Erasures,
    Events,
    Impressions,
    Ratings,
    Verdicts,
    kind_of,
)
from herdless.events.details import Details
from herdless.events.texts import Texts, exported_ids
from herdless.events.times import iso_times
from herdless.events.values import UNKNOWN_LIST
from herdless.settings.fields import NamedValues
from herdless.settings.mapping import FIELDS, Mapping
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Ints

Values = dict[str, Iterable[Any]]
"""By field, its value in each event, or None to leave it out."""


def encode(events: Events, scale: Scale, names: NamedValues = ()) -> list[bytes]:
    """One JSON value per event, which decodes to the same event."""
    mapping, values = Mapping.from_flag(kind_of(events), names), _values(events, scale)
    written = [name for name in FIELDS[mapping.kind] if name in values and mapping.paths_of(name)]
    fields: list[Any] = [(name, Any, msgspec.field(default=None, name=mapping.paths_of(name)[0])) for name in written]
    struct = msgspec.defstruct("Event", fields, gc=False, omit_defaults=True)
    return list(map(msgspec.json.encode, map(struct, *map(values.__getitem__, written), strict=True)))


def _values(events: Events, scale: Scale) -> Values:
    values: Values = {"timestamp": iso_times(events.time)}
    if isinstance(events, Ratings | Choices | Impressions | Erasures):
        values["user_id"] = _optional(events.user)
    if isinstance(events, Ratings | Choices | Catalog | Verdicts):
        values["item_id"] = _optional(events.item)
    if isinstance(events, Ratings | Choices | Catalog):
        values["category"] = _optional(events.category)
    match events:
        case Ratings():
            ratings = dict(enumerate(int(value) if value == int(value) else value for value in scale.values))
            values["rating"] = map(ratings.get, events.level.tolist())
            values["deleted"] = [deleted or None for deleted in (events.level == WITHDRAWN).tolist()]
            return values | _rating_details(events.details)
        case Choices():
            values |= {"event_id": _optional(events.event_id), "kind": _optional(events.kind)}
            # The time that was stated is what identifies a repeat.
            values["timestamp"] = iso_times(events.time + events.ahead) if events.ahead.any() else values["timestamp"]
            return values | {"recommendation_id": _list_ids(events.details, events.echoed)}
        case Impressions():
            values["recommendation_id"] = _list_ids(events.details, np.ones(len(events), bool))
            values["position"] = [position or None for position in events.details.position.tolist()]
            return values | {"items": [[item] for item in events.item.tolist()]}
        case Catalog():
            values |= {"title": _optional(events.title), "available": _flags(events.available)}
            values["tags"] = [[] if tags == NO_TAGS else tags and tags.split("|") for tags in _optional(events.tags)]
            return values | {"deleted": _flags(events.deleted)}
        case Verdicts():
            values |= {"start": iso_times(events.start), "end": iso_times(events.end)}
            return values | {"verdict": [VERDICTS[verdict] for verdict in events.verdict.tolist()]}
        case Erasures():
            pairs = zip(events.user.tolist(), events.key.tolist(), strict=True)
            return values | {"user_hash": [None if user else f"{key:016x}" for user, key in pairs]}


def _rating_details(details: Details) -> Values:
    values: Values = {"review_id": _optional(exported_ids(details.review))} if "review" in details.used else {}
    for name in details.used.keys() & {"weight", "blind", "shown", "revision"}:
        column = details.used[name]
        # By way of text, 0.1 in single precision is written as 0.1.
        plain = column.astype(np.str_).astype(float) if column.dtype.kind == "f" else column
        values[name] = np.where(details.stated(name), plain.astype(object), np.array(None)).tolist()
    return values


def _list_ids(details: Details, echoed: Bools) -> list[str | None]:
    pairs = zip(details.list_id.tolist(), echoed.tolist(), strict=True)
    return [f"{key:016x}" if key else UNKNOWN_LIST if echo else None for key, echo in pairs]


def _flags(flags: Ints) -> list[bool | None]:
    return [None if flag == UNSTATED else bool(flag) for flag in flags.tolist()]


def _optional(texts: Texts) -> list[str | None]:
    return [text or None for text in texts.tolist()]
