"""Keeping the best few of a stream, inside a kernel."""

from herdless_models.arrays import Floats, Ints
from herdless_models.compiled import kernel

GRADES = 512


@kernel
def grade(bits: int) -> int:
    """Of a float32 that is at least 0, from its bits: sixteen grades to a doubling, from 0 at 2⁻²⁶ and below."""
    return min(max((bits >> 19) - (127 - 26) * 16, 0), GRADES - 1)


@kernel
def lowest_grade(bits: Ints, size: int, counts: Ints, wanted: int) -> tuple[int, int]:
    """The grade that the `wanted` highest of the first `size` values reach down to, and how many are of that grade."""
    if size <= wanted:
        return 0, 0
    for each in range(GRADES):
        counts[each] = 0
    for place in range(size):
        counts[grade(bits[place])] += 1
    least = GRADES - 1
    while least and counts[least] <= wanted:
        wanted -= counts[least]
        least -= 1
    return least, wanted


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
