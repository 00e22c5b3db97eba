"""Sums over pairs of items that lie near each other in one user's history, an item at a time."""

from typing import NamedTuple

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.compiled import kernel
from herdless_models.ranking.selection import GRADES, grade, insert, lowest_grade


class Entries(NamedTuple):
    """Histories, ragged by user, with an index of where each item occurs."""

    starts: Ints
    item: Ints
    weight: Floats
    item_starts: Ints
    near: Ints
    """(entries, 3) in order of item: each one's place, and the first and the stop of its user's."""


@kernel
def _add_row(entries: Entries, by_distance: Floats, item: int, row: Floats, touched: Ints) -> int:
    """Add up an item's pairs in `row`, which was 0. Gives how many items they are with, which are put in `touched`."""
    reach, found = len(by_distance) // 2, 0
    items = entries.item
    for index in range(entries.item_starts[item], entries.item_starts[item + 1]):
        own, start, end = entries.near[index, 0], entries.near[index, 1], entries.near[index, 2]
        weight, first, stop = entries.weight[own], max(start, own - reach), min(end, own + reach + 1)
        others, partners, nearness = items[first:stop], entries.weight[first:stop], by_distance[first - own + reach :]
        for place in range(len(others)):
            other, value = np.uint32(others[place]), weight * partners[place] * nearness[place]
            touched[np.uint32(found)] = other
            found += (row[other] == 0) & (value > 0)
            row[other] += value
    return found


@kernel
def dense_sums(entries: Entries, by_distance: Floats, places: Ints, sums: Floats) -> None:
    """Add to `sums` the pairs of the items that have a place in it, and not -1.

    A pair counts as the product of its weights and of `by_distance`.
    """
    reach, held = len(by_distance) // 2, np.empty((2, len(entries.item)), np.uint32)
    for user in range(len(entries.starts) - 1):
        count, near = 0, 0
        for entry in range(entries.starts[user], entries.starts[user + 1]):
            held[0, count], held[1, count] = entry, places[entries.item[entry]]
            count += places[entries.item[entry]] >= 0
        for later in range(count):
            entry, place = held[0, later], held[1, later]
            while held[0, near] + reach < entry:
                near += 1
            for earlier in range(near, later):
                distance, value = entry - held[0, earlier], entries.weight[entry] * entries.weight[held[0, earlier]]
                sums[held[1, earlier], place] += value * by_distance[reach + distance]
                sums[place, held[1, earlier]] += value * by_distance[reach - distance]


@kernel
def strongest_links(
    entries: Entries, by_distance: Floats, places: Ints, solved: Floats, scale: Floats, quotas: Ints
) -> tuple[Ints, Ints, Floats]:
    """Each item's best positive links, ragged: as `solved` among items with `places`, and else its sums × `scale`."""
    items = len(quotas)
    starts = np.zeros(items + 1, np.int64)
    targets, weights = np.zeros(quotas.sum(), np.int32), np.zeros(quotas.sum(), np.float32)
    row, touched = np.zeros(items, np.float32), np.zeros(items + 1, np.int32)
    values, counts = np.empty(items, np.float32), np.empty(GRADES, np.uint32)
    bits = values.view(np.uint32)
    for item in range(items):
        first, held, found = starts[item], 0, _add_row(entries, by_distance, item, row, touched)
        best, strengths = targets[first : first + quotas[item]], weights[first : first + quotas[item]]
        for place in range(found):
            other = touched[place]
            exact = places[item] >= 0 and places[other] >= 0
            weight = solved[places[item], places[other]] if exact else row[other] * scale[item]
            row[other], values[place] = 0, max(weight, 0) * (other != item)
        least, _ = lowest_grade(bits, found, counts, len(best))
        for place in range(found if len(best) else 0):
            if grade(bits[place]) >= max(least, 1) and (held < len(best) or values[place] > strengths[-1]):
                held = insert(best, strengths, held, touched[place], values[place])
        starts[item + 1] = first + held
    return starts, targets[: starts[-1]], weights[: starts[-1]]
