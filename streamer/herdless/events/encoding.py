"""From columns back to the JSON of input events."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from herdless.events.batches import UNSTATED, WITHDRAWN, Catalog, Choices, Erasures, Events, Ratings, kind_of
from herdless.events.schemas import schema
from herdless.events.texts import Texts
from herdless.events.times import iso_times
from herdless.settings.fields import NamedValues
from herdless.settings.scale import Scale

ECHO = "echoed"
"""Only the fact that a choice echoed a list is kept, so this stands for its `recommendation_id`."""


def encode(events: Events, scale: Scale, names: NamedValues = ()) -> list[bytes]:
    """One JSON value per event, which decodes to the same event."""
    columns: dict[str, Iterable[Any]] = {"timestamp": iso_times(events.time)}
    if isinstance(events, Ratings | Choices):
        columns |= {"user_id": events.user.tolist(), "item_id": events.item.tolist()}
        columns["category"] = _optional(events.category)
        if isinstance(events, Ratings):
            ratings = dict(enumerate(int(value) if value == int(value) else value for value in scale.values))
            columns["rating"] = map(ratings.get, events.level.tolist())
            columns["deleted"] = [deleted or None for deleted in (events.level == WITHDRAWN).tolist()]
        else:
            columns["event_id"] = _optional(events.event_id)
            columns["recommendation_id"] = _optional(Texts(events.echoed.astype(np.int8), ["", ECHO]))
    elif isinstance(events, Catalog):
        columns |= {"item_id": events.item.tolist(), "category": _optional(events.category)}
        columns["title"] = _optional(events.title)
        columns["available"] = [None if flag == UNSTATED else bool(flag) for flag in events.available.tolist()]
    elif isinstance(events, Erasures):
        users = events.user.tolist()
        columns["user_id"] = _optional(events.user)
        columns["user_hash"] = [None if user else f"{key:016x}" for user, key in zip(users, events.key, strict=True)]
    struct = schema(kind_of(events), names)
    return list(map(msgspec.json.encode, map(struct, *(columns[name] for name in struct.__struct_fields__))))


def _optional(texts: Texts) -> list[str | None]:
    return [text or None for text in texts.tolist()]
