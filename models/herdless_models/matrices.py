"""Many small matrices at once, with the batch as the last axis."""

import numpy as np

from herdless_models.arrays import Floats

BATCH_CELLS = 100_000
"""The entries of so many matrices as stay in the processor's cache together."""


def invert(matrices: Floats) -> Floats:
    """Invert positive definite matrices, (size, size, batch), in place.

    Gauss-Jordan across the batch is several times faster than a LAPACK call per matrix.
    """
    batch = BATCH_CELLS // len(matrices) ** 2
    for first in range(0, matrices.shape[-1], batch):
        part = np.ascontiguousarray(matrices[..., first : first + batch])
        for pivot in range(len(part)):
            column = part[:, pivot].copy()
            part[:, pivot] = 0
            part[pivot, pivot] = 1
            row = part[pivot] / column[pivot]
            part -= column[:, None] * row
            part[pivot] = row
        matrices[..., first : first + batch] = part
    return matrices
