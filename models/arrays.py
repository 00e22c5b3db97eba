"""Array types, and ragged rows held as one flat array plus `starts`.

Row `r` of a ragged array is `flat[starts[r]:starts[r + 1]]`, so `starts` is one longer than the number of rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]


def starts_of(lengths: Ints) -> Ints:
    """The `starts` of rows with these lengths."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def owners(starts: Ints) -> Ints:
    """The row of each flat entry."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """The ranges `first, first + 1, ...` of these lengths, end to end."""
    starts = starts_of(lengths)
    index: Ints = np.repeat(firsts - starts[:-1], lengths)
    index += np.arange(starts[-1])
    return index


def take_rows(starts: Ints, rows: Ints, first: int | None = None) -> tuple[Ints, Ints]:
    """The flat index of the entries of `rows`, or of only the `first` in each, and their new `starts`."""
    lengths = starts[rows + 1] - starts[rows]
    if first is not None:
        lengths = np.minimum(lengths, first)
    return spans(starts[rows], lengths), starts_of(lengths)
