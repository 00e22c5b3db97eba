"""Sums and top entries within groups. Each packs its columns into one integer, as NumPy sorts those fastest."""

import numpy as np

from herdless_models.arrays import Floats, Ints, spans

ITEM_BITS = 20
WEIGHT_BITS = 24
ROW_BITS = 24


def pair_codes(group: Ints, item: Ints | int) -> Ints:
    """One integer for each pair, in order of group and then of item."""
    return group.astype(np.int64, copy=False) << ITEM_BITS | item


def pairs_of(codes: Ints) -> tuple[Ints, Ints]:
    return codes >> ITEM_BITS, codes & (1 << ITEM_BITS) - 1


def summed(codes: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """The distinct pair codes in order, and the sum of each one's weights, which lie in [0, 1].

    The sums are in fixed point, so one group's do not depend on which other groups are present.
    """
    unit = (1 << WEIGHT_BITS) - 1
    packed = codes << WEIGHT_BITS
    packed |= (weights * unit).astype(np.int32)
    packed.sort()
    codes = packed >> WEIGHT_BITS
    last = np.ones(len(codes), bool)
    np.not_equal(codes[1:], codes[:-1], out=last[:-1])
    ends = np.flatnonzero(last)
    packed &= unit
    totals = packed.cumsum(out=packed).take(ends)
    totals[1:] -= totals[:-1]
    return codes.take(ends), totals.astype(np.float32) / unit


def best(group: Ints, score: Floats, groups: int, count: int) -> Ints:
    """The rows of the `count` highest scores in each group, by group and then best first.

    Scores are positive and are compared to about four digits. Ties go to the earlier row.
    """
    packed = group.astype(np.int64) << 22
    packed |= (0x7FFFFFFF - score.astype(np.float32, copy=False).view(np.int32)) >> 9
    packed <<= ROW_BITS
    packed |= np.arange(len(group))
    packed.sort()
    starts = np.searchsorted(packed, np.arange(groups + 1) << 22 + ROW_BITS)
    return packed[spans(starts[:-1], np.minimum(starts[1:] - starts[:-1], count))] & (1 << ROW_BITS) - 1


def rank_in_group(group: Ints, groups: int) -> Ints:
    """0, 1, 2... within each run of a sorted `group`."""
    return np.arange(len(group)) - np.searchsorted(group, np.arange(groups))[group]


def highest(table: Floats, count: int) -> Ints:
    """The columns of each row's `count` highest values, highest first."""
    if table.shape[1] <= 8 * count:
        return np.argsort(-table, axis=1)[:, :count]
    top = np.argpartition(table, -count, axis=1)[:, -count:]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(table, top, 1), axis=1), 1)
