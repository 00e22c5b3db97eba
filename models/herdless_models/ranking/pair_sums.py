"""Sums over pairs of items that lie near each other in one user's history, an item at a time."""

from typing import NamedTuple

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.compiled import kernel
from herdless_models.ranking.selection import insert


class Entries(NamedTuple):
    """Histories, ragged by user, with an index of where each item occurs."""

    starts: Ints
    user: Ints
    item: Ints
    weight: Floats
    item_starts: Ints
    by_item: Ints


@kernel
def _add_row(entries: Entries, by_distance: Floats, item: int, row: Floats, touched: Ints) -> int:
    """Add up an item's pairs in `row`, which was 0. Gives how many items they are with, which are put in `touched`."""
    reach, found = len(by_distance) // 2, 0
    items = entries.item
    for index in range(entries.item_starts[item], entries.item_starts[item + 1]):
        own = entries.by_item[index]
        user, weight = entries.user[own], entries.weight[own]
        first, stop = max(entries.starts[user], own - reach), min(entries.starts[user + 1], own + reach + 1)
        others, partners, nearness = items[first:stop], entries.weight[first:stop], by_distance[first - own + reach :]
        for place in range(len(others)):
            other, value = np.uint32(others[place]), weight * partners[place] * nearness[place]
            touched[np.uint32(found)] = other
            found += (row[other] == 0) & (value > 0)
            row[other] += value
    return found


@kernel
def dense_sums(entries: Entries, by_distance: Floats, chosen: Ints) -> Floats:
    """Among the `chosen` items. A pair counts as the product of its weights and of `by_distance`."""
    items = len(entries.item_starts) - 1
    sums = np.zeros((len(chosen), len(chosen)), np.float32)
    row, touched = np.zeros(items, np.float32), np.zeros(items + 1, np.int32)
    for first in range(len(chosen)):
        found = _add_row(entries, by_distance, chosen[first], row, touched)
        for second in range(len(chosen)):
            sums[first, second] = row[chosen[second]]
        for place in range(found):
            row[touched[place]] = 0
    return sums


@kernel
def strongest_links(
    entries: Entries, by_distance: Floats, chosen: Ints, solved: Floats, scale: Floats, quotas: Ints
) -> tuple[Ints, Ints, Floats]:
    """Each item's best positive links, ragged: as `solved` among the `chosen` items, and else its sums × `scale`."""
    items = len(quotas)
    places = np.full(items, -1, np.int64)
    for place in range(len(chosen)):
        places[chosen[place]] = place
    starts = np.zeros(items + 1, np.int64)
    targets, weights = np.zeros(quotas.sum(), np.int32), np.zeros(quotas.sum(), np.float32)
    row, touched = np.zeros(items, np.float32), np.zeros(items + 1, np.int32)
    for item in range(items):
        first, held, least = starts[item], 0, 0.0
        best, strengths = targets[first : first + quotas[item]], weights[first : first + quotas[item]]
        for place in range(_add_row(entries, by_distance, item, row, touched)):
            other = touched[place]
            exact = places[item] >= 0 and places[other] >= 0
            weight = solved[places[item], places[other]] if exact else row[other] * scale[item]
            row[other] = 0
            if weight > least and other != item and len(best):
                held = insert(best, strengths, held, other, weight)
                least = strengths[-1] if held == len(best) else 0.0
        starts[item + 1] = first + held
    return starts, targets[: starts[-1]], weights[: starts[-1]]
