"""The loops of `default.posterior` and `default.quality`."""

import math

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.compiled import kernel

NEGLIGIBLE = 25.0
"""A cell whose log density is this far below the best one's is left out."""
POINTS_PER_DEVIATION = 3.0
MOST_POINTS = 4096
"""In a cell. They are enough for a billion ratings."""
QUANTILES = (0.05, 0.95)


@kernel
def slopes(sums: Floats, starts: Ints, which: Ints, curves: Floats) -> Floats:
    """(items, nodes): each block's `sums` times its model's `curves` (models, ranks, sums, nodes), added up."""
    result = np.zeros((len(which), curves.shape[3]))
    for item in range(len(which)):
        slope = result[item]
        for block in range(starts[item], starts[item + 1]):
            c = curves[which[item], min(block - starts[item], curves.shape[1] - 1)]
            first, second, third, fourth = sums[block, 0], sums[block, 1], sums[block, 2], sums[block, 3]
            for node in range(len(slope)):
                slope[node] += first * c[0, node] + second * c[1, node] + third * c[2, node] + fourth * c[3, node]
            for rare in range(4, sums.shape[1]):
                if sums[block, rare]:
                    for node in range(len(slope)):
                        slope[node] += sums[block, rare] * c[rare, node]
    return result


@kernel
def posterior(slope: Floats, weight: Floats, which: Ints, widths: Floats, means: Floats, prior: Floats) -> Floats:
    """(3, items): the posterior mean of the mean level, and its QUANTILES.

    Per model, cells have `widths` in tilt and a log `prior` mass, and their edges have `means`. The log-likelihood's
    `slope` and the mean are linear within a cell. A cell is cut finer the more `weight` an item has.
    """
    cells = widths.shape[1]
    result, at_edge = np.empty((3, len(which))), np.zeros(cells + 1)
    below, lowest, size = np.empty((3, cells * MOST_POINTS + 1))
    for item in range(len(which)):
        g, width, mean, mass = slope[item], widths[which[item]], means[which[item]], prior[which[item]]
        best = 0.0
        for cell in range(cells):
            at_edge[cell + 1] = at_edge[cell] + width[cell] * (g[cell] + g[cell + 1]) / 2
            best = max(best, at_edge[cell + 1])
        for cell in range(cells):
            if g[cell] > 0 > g[cell + 1]:
                best = max(best, at_edge[cell] + width[cell] * g[cell] ** 2 / (g[cell] - g[cell + 1]) / 2)
        count, total, moment = 0, 0.0, 0.0
        for cell in range(cells):
            if max(at_edge[cell], at_edge[cell + 1]) < best - NEGLIGIBLE and not g[cell] > 0 > g[cell + 1]:
                continue
            rise = mean[cell + 1] - mean[cell]
            points = min(1 + int(POINTS_PER_DEVIATION * math.sqrt(weight[item] * width[cell] * rise)), MOST_POINTS)
            step, edge, bend = 1 / points, at_edge[cell] - best + mass[cell], (g[cell + 1] - g[cell]) / 2
            for point in range(points):
                u = (point + 0.5) * step
                density = math.exp(edge + width[cell] * u * (g[cell] + u * bend)) * step
                below[count], lowest[count], size[count] = total, mean[cell] + rise * point * step, rise * step
                count, total, moment = count + 1, total + density, moment + density * (mean[cell] + u * rise)
        below[count], result[0, item] = total, moment / total
        for row, share in enumerate(QUANTILES):
            at = np.searchsorted(below[:count], share * total) - 1
            result[row + 1, item] = lowest[at] + size[at] * (share * total - below[at]) / (below[at + 1] - below[at])
    return result


@kernel
def tilt_to(distributions: Floats, means: Floats) -> Floats:
    """Each row times ratio ** level, with the ratio that gives it its mean. By Newton's method in log ratio."""
    result = distributions.copy()
    for item in range(len(means)):
        shares, ratio, reach, last = result[item], 1.0, 2.0, 0.0
        for _ in range(100):
            power, total, first, second = 1.0, 0.0, 0.0, 0.0
            for level in range(len(shares)):
                shares[level] *= power
                total, first = total + shares[level], first + level * shares[level]
                second, power = second + level**2 * shares[level], power * ratio
            shares /= total
            miss = means[item] - first / total
            if abs(miss) < 1e-9:
                break
            reach, last = reach / 2 if miss * last < 0 else reach, miss
            ratio = math.exp(min(max(miss / max(second / total - (first / total) ** 2, 1e-12), -reach), reach))
    return result
