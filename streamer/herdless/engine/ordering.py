"""Sorting and picking within groups, several times faster than `numpy.lexsort`."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from herdless_models.arrays import Bools, Ints, Keys

_SPREAD, _STIR, _FOLD = (np.array(number, np.uint64) for number in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 31))


def order_by(group: Ints, *keys: Ints) -> Ints:
    """The rows in order of `group` (from 0 to 2³¹), then of each key in turn."""
    if ((group[1:] > group[:-1]) | ((group[1:] == group[:-1]) & (keys[0][1:] >= keys[0][:-1]))).all():
        order: Ints = np.arange(len(group))
    else:
        # Events mostly come in order of time, which the stable sort notices and the faster one does not.
        by_key = np.argsort(keys[0], kind="stable" if (keys[0][1:] >= keys[0][:-1]).all() else None)
        packed = _sorted_with_rows(group[by_key])
        order, group = by_key[packed & 0xFFFFFFFF], packed >> 32
    if len(keys) > 1:
        first = run_starts(group, keys[0][order])
        tied = np.flatnonzero(~(first & np.append(first[1:], True)))
        if len(tied):
            rows = order[tied]
            order[tied] = rows[order_by(np.cumsum(first[tied]), *(key[rows] for key in keys[1:]))]
    return order


def grouped(group: Ints, groups: int) -> tuple[Ints, Ints]:
    """The rows in order of `group`, and where each group starts among them."""
    packed = _sorted_with_rows(group)
    starts = np.searchsorted(packed, np.arange(groups + 1) << 32)
    packed &= 0xFFFFFFFF
    return packed, starts


def _sorted_with_rows(group: Ints) -> Ints:
    """Each row's group above its number, sorted. That is several times faster than an argsort."""
    packed = group.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(group), dtype=np.uint32)
    packed.sort()
    return packed


def run_starts(*columns: Ints) -> Bools:
    """Whether each row differs from the one before it."""
    first = np.zeros(len(columns[0]), bool)
    first[:1] = True
    for column in columns:
        first[1:] |= column[1:] != column[:-1]
    return first


def numbered(keys: Keys) -> tuple[Keys, Ints]:
    """The distinct keys in order, and each key's place among them: `np.unique` at a third of its fixed cost."""
    order, place = keys.argsort(), np.empty(len(keys), np.int64)
    ordered = keys[order]
    place[order] = (first := run_starts(ordered)).cumsum() - 1
    return ordered[first], place


def greatest(group: Ints, groups: int, *keys: Ints) -> Ints:
    """The row with the greatest keys in each group, or -1 for a group with no rows."""
    rows = None
    for key in keys:
        values = key if rows is None else key[rows]
        best = np.full(groups, np.iinfo(key.dtype).min, key.dtype)
        np.maximum.at(best, group, values)
        top = np.flatnonzero(values == best[group])
        rows, group = top if rows is None else rows[top], group[top]
    found = np.full(groups, -1)
    found[group] = rows
    return found


def mix(first: Keys, second: Keys) -> Keys:
    """One well-spread key from two."""
    mixed = (first * _SPREAD ^ second) * _STIR
    return mixed ^ (mixed >> _FOLD)


def part_of(keys: Keys, parts: int) -> NDArray[np.uint16]:
    """The shard or partition of each key."""
    return (keys % np.uint64(parts)).astype(np.uint16)


def split(keys: Keys, parts: int) -> list[tuple[int, Ints]]:
    """Each shard or partition that has any of the keys, with their rows in order."""
    part = part_of(keys, parts)
    order, edges = part.argsort(kind="stable"), [0, *np.bincount(part).cumsum().tolist()]
    return [(index, order[first:stop]) for index, (first, stop) in enumerate(pairwise(edges)) if first < stop]
