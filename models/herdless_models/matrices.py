"""Linear algebra on small matrices."""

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


def solve_non_negative(gram: Floats, projection: Floats) -> Floats:
    """Least squares with no size below 0, from positive definite normal equations, by Lawson and Hanson's method.

    SciPy has it too, but importing that takes a quarter of a command's first second.
    """
    sizes, free = np.zeros(len(gram)), np.zeros(len(gram), bool)
    for _ in range(10 * len(gram)):
        slope = np.where(free, 0, projection - gram @ sizes)
        if slope.max() <= 1e-12 * np.abs(projection).max():
            break
        free[slope.argmax()] = True
        while True:
            wanted = np.zeros(len(gram))
            wanted[free] = np.linalg.solve(gram[free][:, free], projection[free])
            if not len(below := np.flatnonzero(wanted < 0)):
                break
            reach = sizes[below] / (sizes[below] - wanted[below])
            sizes += reach.min() * (wanted - sizes)
            free[below[reach.argmin()]] = False
        sizes = wanted
    return sizes
