"""Sorting and picking within groups, several times faster than `numpy.lexsort`."""

import numpy as np

from herdless.models.arrays import Bools, Ints, Keys


def order_by(group: Ints, *keys: Ints) -> Ints:
    """The rows in order of `group` (from 0 to 2³¹), then of each key in turn."""
    # Events mostly come in order of time, which the stable sort notices and the faster one does not.
    by_key = np.argsort(keys[0], kind="stable" if (keys[0][1:] >= keys[0][:-1]).all() else None)
    packed = group[by_key].astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(group))
    packed.sort()
    order: Ints = by_key[packed & 0xFFFFFFFF]
    if len(keys) > 1:
        first = run_starts(packed >> 32, keys[0][order])
        tied = np.flatnonzero(~(first & np.append(first[1:], True)))
        if len(tied):
            rows = order[tied]
            order[tied] = rows[order_by(np.cumsum(first[tied]), *(key[rows] for key in keys[1:]))]
    return order


def run_starts(*columns: Ints) -> Bools:
    """Whether each row differs from the one before it."""
    first = np.zeros(len(columns[0]), bool)
    first[:1] = True
    for column in columns:
        first[1:] |= column[1:] != column[:-1]
    return first


def greatest(group: Ints, groups: int, *keys: Ints) -> Ints:
    """The row with the greatest keys in each group, or -1 for a group with no rows."""
    rows = np.arange(len(group))
    for key in keys:
        values = key[rows]
        best = np.full(groups, np.iinfo(key.dtype).min, key.dtype)
        np.maximum.at(best, group, values)
        top = values == best[group]
        rows, group = rows[top], group[top]
    found = np.full(groups, -1)
    found[group] = rows
    return found


def mix(first: Keys, second: Keys) -> Keys:
    """One well-spread key from two."""
    mixed = (first * np.uint64(0x9E3779B97F4A7C15) ^ second) * np.uint64(0xBF58476D1CE4E5B9)
    return mixed ^ (mixed >> np.uint64(31))


def split(keys: Keys, parts: int) -> list[tuple[int, Ints]]:
    """Each shard or partition that has any of the keys, with their rows in order."""
    part = (keys % np.uint64(parts)).astype(np.uint16)
    counts = np.bincount(part)
    groups = np.split(np.argsort(part, kind="stable"), np.cumsum(counts)[:-1])
    return [(index, rows) for index, rows in enumerate(groups) if len(rows)]
