"""Keeping the best few of a stream, inside a kernel."""

from herdless_models.arrays import Floats, Ints
from herdless_models.compiled import kernel


@kernel
def insert(items: Ints, values: Floats, held: int, item: int, value: float) -> int:
    """Put an item among the `held` best, which are in falling order, and give how many there are now.

    If the arrays are full, the last drops out. Ties go to the earlier.
    """
    place = min(held, len(items) - 1)
    while place and values[place - 1] < value:
        items[place], values[place] = items[place - 1], values[place - 1]
        place -= 1
    items[place], values[place] = item, value
    return min(held + 1, len(items))
