"""Array types, look-up in sorted arrays, and ragged rows held as one flat array plus `starts`.

Row `r` of a ragged array is `flat[starts[r]:starts[r + 1]]`, so `starts` is one longer than the number of rows.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]


def starts_of(lengths: Ints) -> Ints:
    """The `starts` of rows with these lengths."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=starts[1:])
    return starts


def owners(starts: Ints) -> Ints:
    """The row of each flat entry."""
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """The ranges `first, first + 1, ...` of these lengths, end to end."""
    starts = starts_of(lengths)
    index: Ints = (firsts - starts[:-1]).repeat(lengths)
    index += np.arange(starts[-1])
    return index


def take_rows(starts: Ints, rows: Ints, first: int | None = None) -> tuple[Ints, Ints]:
    """The flat index of the entries of `rows`, or of only the `first` in each, and their new `starts`."""
    lengths = starts[rows + 1] - starts[rows]
    if first is not None:
        lengths = np.minimum(lengths, first)
    return spans(starts[rows], lengths), starts_of(lengths)


class Window(NamedTuple):
    """Consecutive flat entries, which may begin and end inside a row."""

    flat: slice
    rows: slice
    skipped: Ints
    """How many of each row's entries come before the window."""
    lengths: Ints
    """How many are in it."""

    @classmethod
    def of(cls, starts: Ints, first: int, stop: int) -> Window:
        low, high = int(starts.searchsorted(first, "right")) - 1, int(starts.searchsorted(stop))
        edges = starts[low : high + 1].clip(first, stop)
        return cls(slice(first, stop), slice(low, high), edges[:-1] - starts[low:high], np.diff(edges))


def windows(starts: Ints, size: int) -> Iterator[Window]:
    """All the flat entries, `size` at a time however long a row is."""
    for first in range(0, starts[-1], size):
        yield Window.of(starts, first, min(first + size, int(starts[-1])))


def ranks(lengths: Ints) -> Ints:
    """How many entries of its row come before each entry of ragged rows with these lengths."""
    return spans(np.zeros(len(lengths), np.int64), lengths)


def sum_rows(values: Floats, starts: Ints) -> Floats:
    """Sum the last axis within each ragged row. An empty row sums to 0."""
    filled = starts[1:] > starts[:-1]
    if filled.all():
        return np.add.reduceat(values, starts[:-1], axis=-1)
    sums = np.zeros((*values.shape[:-1], len(filled)), values.dtype)
    sums[..., filled] = np.add.reduceat(values, starts[:-1][filled], axis=-1)
    return sums


def mean_rows(values: Floats, starts: Ints) -> Floats:
    means: Floats = sum_rows(values, starts) / np.diff(starts)
    return means


def sums_before(values: Floats | Ints, starts: Ints) -> Floats:
    """For each entry of the last axis, the sum of the earlier entries of its ragged row."""
    running = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=running[..., 1:])
    sums: Floats = running[..., :-1] - np.repeat(running[..., starts[:-1]], np.diff(starts), axis=-1)
    return sums


def present(values: Sequence[object]) -> Bools:
    """Which values are neither None nor empty."""
    return np.fromiter(map(bool, values), bool, len(values))


def pick[T](values: Sequence[T], rows: Ints) -> list[T]:
    return [values[row] for row in rows.tolist()]


def find(known: Ints, keys: Ints) -> Ints:
    """The place of each key among the sorted `known`, or -1."""
    if not len(known):
        return np.full(len(keys), -1)
    places = known.searchsorted(keys)
    return np.where(known.take(places, mode="clip") == keys, places, -1)


def distinct(numbers: Ints, bound: int) -> tuple[Ints, Ints]:
    """The distinct ones of some numbers from 0 up to `bound`, in order, and each number's place among them."""
    if bound > 8 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    present = np.zeros(bound, bool)
    present[numbers] = True
    found, places = np.flatnonzero(present), np.empty(bound, np.int32)
    places[found] = np.arange(len(found))
    return found, places[numbers]
