"""A file's ratings, sent a little at a time."""

from collections.abc import Iterator

import numpy as np

from herdless.events.batches import Events

MOST_PER_STEP = 10_000


def replay(ratings: Events, catalog: Events | None, steps: int) -> Iterator[list[Events]]:
    """The catalogue, then the ratings in time order. It takes more than `steps` only if they are very many."""
    if catalog is not None:
        yield [catalog]
    order = np.argsort(ratings.time, kind="stable")
    size = min(len(order) // steps + 1, MOST_PER_STEP)
    for first in range(0, len(order), size):
        yield [ratings.take(order[first : first + size])]
