"""Which items people choose close together in their histories, and what that suggests to one user."""

import math
from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints, owners, starts_of, take_rows
from herdless_models.crowd.ranking import best, pair_codes, pairs_of, rank_in_group, summed

NEIGHBOURS = 24
MAX_LINKS = 1_000_000
OCCURRENCES = 1000
"""Of an item, only the latest count: enough to find its neighbours, which drift."""
PAIRS = 6_000_000
"""The work of one fit. A smaller sample can afford to look further along each history."""
NEAREST, FURTHEST = 5, 40
PAIRS_AT_ONCE = 200_000
DISTANCE_POWER = 0.8
BACKWARD = 0.7
"""What was chosen before an item counts for less than what was chosen after it."""
PSEUDO_OCCURRENCES = 3.0

SOURCES = 10
"""How many of a user's latest items suggest others."""
SOURCE_DECAY = 0.8


@dataclass(frozen=True)
class Neighbours:
    """Ragged by item, strongest first. A weight is about the chance that the neighbour is chosen next."""

    starts: Ints
    item: Ints
    weight: Floats

    def related(self, user: Ints, item: Ints, age: Ints) -> tuple[Ints, Floats]:
        """Pair codes of user and neighbour, with weights, from each user's items; `age` 0 is their latest."""
        index, starts = take_rows(self.starts, item)
        lengths = np.diff(starts)
        weight, codes = recency(age).repeat(lengths), pair_codes(user, 0).repeat(lengths)
        weight *= self.weight.take(index)
        codes |= self.item.take(index)
        return summed(codes, weight)


def recency(age: Ints) -> Floats:
    """The weight of a user's item by how many others came after it. A long history's weights sum to about 1."""
    weight: Floats = np.exp(math.log(SOURCE_DECAY) * age.astype(np.float32))
    return (1 - SOURCE_DECAY) * weight


def fit_neighbours(starts: Ints, item: Ints, time: Ints, items: int) -> Neighbours:
    """From histories of distinct items, ragged by user and oldest first."""
    order = np.argsort(-time, kind="stable")
    order = order[np.argsort(item[order], kind="stable")]
    sources = order[rank_in_group(item[order], items) < OCCURRENCES]
    occurrences = np.bincount(item[sources], minlength=items)

    reach = int(np.clip(PAIRS // (2 * len(sources) + 1), NEAREST, FURTHEST))
    offsets = np.append(np.arange(-reach, 0), np.arange(1, reach + 1))
    nearness = np.abs(offsets) ** -DISTANCE_POWER * np.where(offsets < 0, BACKWARD, 1)
    nearness = (nearness / nearness.sum()).astype(np.float32)
    # A gap after each history keeps a window from reaching into the next.
    place = np.arange(len(item)) + reach * (owners(starts) + 1)
    padded = np.full(len(item) + reach * len(starts), -1, np.int32)
    padded[place] = item

    firsts, found = starts_of(occurrences), [(padded[:0], padded[:0], nearness[:0])]
    edges = np.unique(np.searchsorted(firsts, np.arange(0, len(sources), PAIRS_AT_ONCE // len(offsets))))
    for low, high in zip(edges, np.append(edges, items)[1:], strict=True):
        some = sources[firsts[low] : firsts[high]]
        near = padded[place[some, None] + offsets]
        inside = near >= 0
        codes = pair_codes(item[some, None] - low, near)[inside]
        codes, weight = summed(codes, np.broadcast_to(nearness, near.shape)[inside])
        source, neighbour = pairs_of(codes)
        top = best(source, weight, high - low, NEIGHBOURS)
        source = source[top] + low
        chance = weight[top] / (occurrences[source] + PSEUDO_OCCURRENCES)
        found.append((source.astype(np.int32), neighbour[top].astype(np.int32), chance.astype(np.float32)))
    source, neighbour, weight = map(np.concatenate, zip(*found, strict=True))
    del found, order, sources, place, padded
    kept = np.sort(np.argsort(-weight, kind="stable")[:MAX_LINKS]) if len(weight) > MAX_LINKS else slice(None)
    lengths = np.bincount(source[kept], minlength=items)
    return Neighbours(starts_of(lengths), neighbour[kept], weight[kept])
