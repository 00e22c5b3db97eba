"""The loop of `summaries.extended`."""

import numpy as np
from numpy.typing import NDArray

from herdless_models.arrays import Bools, Floats, Ints
from herdless_models.compiled import kernel
from herdless_models.herding.summaries import (
    BLIND_WEIGHT,
    ECHO,
    ECHO_WEIGHT,
    LEVEL,
    SHOWN,
    SHOWN_WEIGHT,
    WEIGHT,
    Recency,
)

LOG_2 = float(np.log(2))


@kernel
def add_ratings(
    levels: Ints,
    weight: Floats,
    counted: Floats,
    blind: Bools,
    stated: Floats,
    starts: Ints,
    before: Ints,
    blocks: Floats,
    first_block: Ints,
    totals: NDArray[np.void],
    recency: Recency,
) -> None:
    """Add each item's ratings, which follow `before` others, to its `blocks` and `totals`."""
    width = blocks.shape[1]
    n_levels = (width + WEIGHT) // 2
    shown, sums = np.empty(n_levels), np.zeros(width)
    for item in range(len(totals)):
        total, position, rank, on_show = totals[item], before[item], 0, 0.0
        while (1 << rank) <= position:
            rank += 1
        shown[:] = 0
        for block in range(rank + ((1 << rank) >> 1 < position)):
            for level in range(n_levels):
                shown[level] += blocks[first_block[item] + block, level]
                on_show += blocks[first_block[item] + block, level]
        for at in range(starts[item], starts[item + 1]):
            y, w, inverse = levels[at], np.float64(counted[at]), 1 / max(on_show, 1.0)
            for level in range(n_levels):
                sums[n_levels + level] += shown[level] * inverse
            sums[y] += 1
            shown[y] += 1
            on_show += 1
            position += 1
            total.held_weight += weight[at] - w
            total.held_level += (weight[at] - w) * y
            if w > 0:
                sums[WEIGHT] += w
                sums[LEVEL] += w * y
                if blind[at]:
                    sums[BLIND_WEIGHT] += w
                elif not np.isnan(stated[at]):
                    sums[SHOWN_WEIGHT] += w
                    sums[SHOWN] += w * stated[at]
                elif total.weight > 0:
                    sums[ECHO] += 2 * w * total.placed_level / (total.weight * (total.weight + w))
                    sums[ECHO_WEIGHT] += w * total.weight / (total.weight + w)
                total.placed_level += w * (total.weight + w / 2) * y
                total.weight += w
                kept = 1 - w * LOG_2 / (recency.half_life + recency.share * total.weight)
                total.recent_weight = kept * total.recent_weight + w
                total.recent_level = kept * total.recent_level + w * y
            if position == 1 << rank or at == starts[item + 1] - 1:
                for column in range(width):
                    blocks[first_block[item] + rank, column] += sums[column]
                    sums[column] = 0
                rank += 1
