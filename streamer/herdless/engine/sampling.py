"""The bounded samples that a refit sees. They go by key, so the order of events has no bearing on them."""

from collections.abc import Iterable

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.facts.descriptions import leading
from herdless.engine.facts.logs import Logs
from herdless.engine.facts.rules import code_of
from herdless.engine.scoring.directory import Directory
from herdless.events.texts import Texts
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints, Keys, pick, spans, starts_of
from herdless_models.herding.histories import Histories
from herdless_models.herding.registry import MAX_HISTORY, sample_rows

SAMPLE_USERS = 100_000
SAMPLE_ENTRIES = 1_200_000
USER_ENTRIES, USER_SHARE, LEAST_LIMIT = 1000, 0.02, 100
"""A user adds only their latest entries to the sample: at most so many, and beyond LEAST_LIMIT at most this share."""
OTHER_ITEMS = 25_000
"""How many of the newest items, and as many again by key, may be recommended though no sampled user has them."""


def items_to_fit(count: Ints, category: Texts) -> Ints:
    """Of items in order of key, the rated ones whose histories a fit sees."""
    rated = np.flatnonzero(count)
    return rated[sample_rows(count[rated], leading(category[rated]).codes)] if len(rated) else rated


def histories_to_fit(logs: Logs, rows: Ints, scale: Scale) -> Histories:
    """Of these rows: the first ratings, and the latest, where an experiment's are. The middle is only counted."""
    firsts, counts = logs.starts[rows], logs.counts[rows]
    head = np.minimum(counts, MAX_HISTORY)
    tail = np.minimum(counts - head, MAX_HISTORY)
    index = spans(np.column_stack([firsts, firsts + counts - tail]).ravel(), np.column_stack([head, tail]).ravel())
    histories, missing = logs.at(index, starts_of(head + tail)).as_seen(scale), counts - head - tail
    if not missing.any():
        return histories
    skipped, levels = np.zeros((2, len(index)), np.int32)
    for row in np.flatnonzero(missing):
        middle, after = firsts[row] + head[row], slice(histories.starts[row] + head[row], histories.starts[row + 1])
        skipped[after], levels[after] = missing[row], code_of(logs.stamp[middle : middle + missing[row]]).sum()
    return histories.having(skipped=skipped, skipped_levels=levels)


def users_to_fit(pages: Iterable[Activity]) -> Activity:
    """The first users that have any activity, from one or more pages in order of key. It reads only what it needs."""
    parts, users, entries = [], SAMPLE_USERS, SAMPLE_ENTRIES
    for page in pages:
        rows = np.flatnonzero(page.lengths)
        fit = min(users, int(np.searchsorted(np.cumsum(page.lengths[rows].clip(0, USER_ENTRIES)), entries, "right")))
        parts.append(_latest(page, rows[:fit], USER_ENTRIES))
        if fit < len(rows):
            break
        users, entries = users - fit, entries - len(parts[-1].item)
    sample = Activity.concatenate(parts)
    return _latest(sample, np.arange(len(sample)), max(int(USER_SHARE * len(sample.item)), LEAST_LIMIT))


def _latest(activity: Activity, rows: Ints, most: int) -> Activity:
    stops = activity.starts[rows + 1]
    return portions(activity, rows, np.maximum(activity.starts[rows], stops - most), stops)


def portions(activity: Activity, rows: Ints, firsts: Ints, stops: Ints) -> Activity:
    """The users of these rows, each with the entries from a first up to a stop, and without impressions."""
    index = spans(firsts, stops - firsts)
    users, names, starts = activity.users[rows], pick(activity.names, rows), starts_of(stops - firsts)
    entries = activity.item[index], activity.time[index], activity.level[index], activity.echoed[index]
    return Activity(users, names, starts, *entries, activity.details[index])


def items_to_offer(directory: Directory, used: Keys) -> Ints:
    """The rows of the items that the sampled users have `used`, of the newest, and of the first by key."""
    available = np.flatnonzero(directory.available)
    newest = available[np.argsort(-directory.first_seen[available], kind="stable")[:OTHER_ITEMS]]
    found = directory.find(used)
    return np.unique(np.concatenate([found[found >= 0], newest, available[:OTHER_ITEMS]]))
