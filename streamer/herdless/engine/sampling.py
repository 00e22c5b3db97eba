"""The bounded samples that a refit sees. They go by key, so the order of events has no bearing on them."""

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.facts.descriptions import leading
from herdless.engine.recommending.model import SAMPLE_ENTRIES, SAMPLE_USERS, CrowdModel, fit_crowd
from herdless.engine.scoring.directory import Directory
from herdless.events.texts import Texts
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints, Keys
from herdless_models.herding.registry import sample_rows

OTHER_ITEMS = 25_000
"""How many of the newest items, and as many again by key, may be recommended though no sampled user has them."""


def items_to_fit(count: Ints, category: Texts) -> Ints:
    """Of items in order of key, the rated ones whose histories a fit sees."""
    rated = np.flatnonzero(count)
    return rated[sample_rows(count[rated], leading(category[rated]).codes)] if len(rated) else rated


def users_to_fit(activity: Activity) -> Activity:
    """Of users in order of key, the first that have any activity."""
    active = np.flatnonzero(activity.lengths)[:SAMPLE_USERS]
    return activity.take(
        active[: max(1, np.searchsorted(np.cumsum(activity.lengths[active]), SAMPLE_ENTRIES, "right"))]
    )


def items_to_offer(directory: Directory, used: Keys) -> Ints:
    """The rows of the items that the sampled users have `used`, of the newest, and of the first by key."""
    available = np.flatnonzero(directory.available)
    newest = available[np.argsort(-directory.first_seen[available], kind="stable")[:OTHER_ITEMS]]
    found = directory.find(used)
    return np.unique(np.concatenate([found[found >= 0], newest, available[:OTHER_ITEMS]]))


def fit_on_sample(crowd: Activity, directory: Directory, scale: Scale, settings: RecommendingSettings) -> CrowdModel:
    """The crowd model of a site that is all in memory."""
    sample = users_to_fit(crowd)
    offered = directory.take(items_to_offer(directory, np.unique(sample.item)))
    return fit_crowd(sample, offered, len(crowd), scale, settings)
