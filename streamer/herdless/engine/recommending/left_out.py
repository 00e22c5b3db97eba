"""Why candidates that a page named are not in its list."""

from typing import Literal

import msgspec
import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.items import poorly_rated
from herdless.engine.recommending.recommender import Recommender
from herdless.engine.recommending.records import Recommendations
from herdless.engine.recommending.request import Allowance, Request, labels_of
from herdless.events.texts import keys_of
from herdless.settings.recommending import CONTROL

Reason = Literal[
    "control",
    "unknown",
    "unavailable",
    "excluded",
    "already_had",
    "poorly_rated",
    "filtered",
    "over_limit",
    "ranked_lower",
]


class LeftOut(msgspec.Struct):
    item_id: str
    reason: Reason


def left_out(
    recommender: Recommender, user: Activity, request: Request, candidates: list[str], record: Recommendations
) -> list[LeftOut]:
    """Each of one user's `candidates` that the `record` lacks, with the first reason that applies."""
    listed = [item.item_id for item in record.items]
    names = [name for name in dict.fromkeys(candidates) if name not in listed]
    keys, shown = keys_of(names), keys_of(listed)
    directory = recommender.lookup(np.union1d(keys, shown))
    known = directory.find(keys) >= 0
    rows = directory.find(keys[known])
    items, labels = directory.take(rows), labels_of(directory, rows)
    ((_, audience),) = recommender.audiences(user, request)
    allowance, rules = Allowance(request.rules), request.rules
    for own in labels_of(directory, directory.find(shown)):
        allowance.take(own)
    tests = {
        "unavailable": ~items.available,
        "excluded": np.isin(items.keys, keys[:0] if request.exclude is None else request.exclude),
        "already_had": np.isin(items.keys, audience.pool.items.keys[audience.history.item[audience.ruled_out]]),
        "poorly_rated": poorly_rated(items, recommender.model.baselines, recommender.scale),
        "filtered": np.array([not rules.admits(own) for own in labels], bool),
        "over_limit": np.array([not allowance.fits(own) for own in labels], bool),
    }
    reasons = np.full(len(names), "unknown", object)
    reasons[known] = np.select([*tests.values()], [*tests], "ranked_lower").tolist()
    return [
        LeftOut(name, "control" if record.policy == CONTROL else why) for name, why in zip(names, reasons, strict=True)
    ]
