"""The kernels that sum up each user's facts, for `statistics` and `history`."""

import math

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.compiled import kernel


@kernel
def pair_up(starts: Ints, item: Ints, reward: Floats, items: int, pairs: Ints, rewards: Floats, of_entry: Ints) -> int:
    """Fill the ends of `pairs` (user, item, choices, latest entry) and of `rewards`, and give where they begin.

    An entry whose `reward` is 0 is a choice.
    """
    pair_of, first = np.zeros(items, np.int64), len(item)
    for user in range(len(starts) - 2, -1, -1):
        stop = first
        for entry in range(starts[user + 1] - 1, starts[user] - 1, -1):
            pair = pair_of[item[entry]] - 1
            if not first <= pair < stop:
                pair = first = first - 1
                pair_of[item[entry]], rewards[pair] = pair + 1, 0
                pairs[0, pair], pairs[1, pair], pairs[2, pair], pairs[3, pair] = user, item[entry], 0, entry
            pairs[2, pair] += reward[entry] == 0
            rewards[pair], of_entry[entry] = rewards[pair] or reward[entry], pair
    return first


@kernel
def follow_pairs(
    of_entry: Ints, time: Ints, strength: Floats, level: Ints, gap: int, most: Floats, of_pair: Ints
) -> None:
    """From zeros, fill each pair's `most` strength, and `of_pair`: its first time, its purchases and their start."""
    for entry in range(len(of_entry) - 1, -1, -1):
        pair = of_entry[entry]
        most[pair], of_pair[0, pair] = max(most[pair], strength[entry]), time[entry]
        if level[entry] < 0 and strength[entry] == 1:
            of_pair[1, pair] += of_pair[1, pair] == 0 or of_pair[2, pair] - time[entry] > gap
            of_pair[2, pair] = time[entry]


@kernel
def sum_by_option(
    starts: Ints, item: Ints, choices: Ints, reward: Floats, effect: Floats, option_starts: Ints, option: Ints,
    options: int, cell_starts: Ints, cell_option: Ints, sums: Floats,
) -> None:  # fmt: skip
    """From pairs that are ragged by user, fill the cells of `Tallies`. `sums` starts as zeros, one row for each sum."""
    cell_of, stop = np.zeros(options, np.int64), 0
    for user in range(len(starts) - 1):
        first = stop
        for pair in range(starts[user], starts[user + 1]):
            for place in range(option_starts[item[pair]], option_starts[item[pair] + 1]):
                cell_option[stop] = option[place]
                stop += cell_of[option[place]] <= first
                cell_of[option[place]] = stop
        gap = stop - first
        while gap > 1:  # Shell's sort, as Numba's own takes seconds to compile.
            gap = 1 if gap < 20 else gap // 3
            for cell in range(first + gap, stop):
                moved, place = cell_option[cell], cell
                while place - gap >= first and cell_option[place - gap] > moved:
                    cell_option[place], place = cell_option[place - gap], place - gap
                cell_option[place] = moved
        for cell in range(first, stop):
            cell_of[cell_option[cell]] = cell + 1
        for pair in range(starts[user], starts[user + 1]):
            low, high, rated = option_starts[item[pair]], option_starts[item[pair] + 1], reward[pair] > 0
            loss, taste = (-math.log(reward[pair]), reward[pair] - effect[pair]) if rated else (0.0, 0.0)
            values = 1.0 * choices[pair], 1.0 * rated, reward[pair], loss, loss * loss, taste, taste * taste
            share = 1 / (high - low)
            for place in range(low, high):
                for row in range(len(values)):
                    sums[row, cell_of[option[place]] - 1] += share * values[row]
        cell_starts[user + 1] = stop


@kernel
def recent_departures(starts: Ints, reward: Floats, expected: Floats, recency: float, departures: Floats) -> None:
    """For each user, how far their latest rewards lay above the `expected`, beyond how far all of theirs do."""
    for user in range(len(departures)):
        total, count, recent, weights = 0.0, 0, 0.0, 0.0
        for pair in range(starts[user], starts[user + 1]):
            recent, weights = recency * recent, recency * weights
            if reward[pair]:
                left = reward[pair] - expected[pair]
                total, count, recent, weights = total + left, count + 1, recent + left, weights + 1
        departures[user] = (1 - recency) * (recent - weights * total / max(count, 1))
