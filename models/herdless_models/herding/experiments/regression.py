"""Least squares with instruments, for a site and for each of its groups, with errors that allow for clusters."""

from collections.abc import Sequence

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.beliefs import Z_90
from herdless_models.herding.default.pull import Estimate, Finding

ROWS_AT_ONCE = 1 << 16
LEAST_VARIANCE = 0.01
"""Of what a model leaves unexplained, so that a few ratings which all agree do not pass for certainty."""
LEAST_ROOM = 0.02
"""Keeps finite an interval that the data do not bound."""


class Regression:
    """Fits that share their `controls`, weights, clusters and groups, each of which has a value for every row.

    Rows of a cluster may have their errors in common. Errors are divided by `trust`, which has a value for each group
    and last for the site. Rows in the group of that last number are in none.
    """

    def __init__(self, controls: Sequence[Floats], weight: Floats, cluster: Ints, group: Ints, trust: Floats) -> None:
        self._weight, self._cluster, self._group, self._trust = weight, cluster, group, trust
        self._controls = np.ones((len(controls) + 1, len(weight)), np.float32)
        for row, control in zip(self._controls[1:], controls, strict=True):
            row[:] = (control - control.mean()) / (control.std() + 1e-6)
        self._inverse = np.linalg.pinv(self._products(self._controls, self._controls), 1e-9, hermitian=True)

    def effect(self, outcome: Floats, cause: Floats, instrument: Floats | None = None) -> Finding:
        """How much the outcome rises for each unit of the cause."""
        return self.effects(outcome, [cause], [cause if instrument is None else instrument], np.ones((1, 1)))[0]

    def effects(
        self, outcome: Floats, causes: Sequence[Floats], instruments: Sequence[Floats], sums: Floats
    ) -> list[Finding]:
        """Weighted sums of the causes' effects: one for each row of `sums`. Each cause has an instrument."""
        y, x, z = (self._unexplained(each) for each in ([outcome], causes, instruments))
        z *= self._weight
        matrices = np.array([[self._by_group(a * b) for b in x] for a in z]).transpose(2, 0, 1)
        vectors = np.array([self._by_group(a * y[0]) for a in z]).T
        site_inverse, inverses = np.linalg.pinv(matrices.sum(axis=0), 1e-7), np.linalg.pinv(matrices, 1e-7)
        residual = y[0] - (site_inverse @ vectors.sum(axis=0)).astype(np.float32) @ x
        spread = site_inverse @ (z @ z.T) @ site_inverse.T
        findings = []
        for weights in sums:
            of_site, of_groups = weights @ site_inverse, weights @ inverses
            leverage = of_site.astype(np.float32) @ z
            # How the residuals would change if this sum were greater by 1.
            change = (spread @ weights / (weights @ spread @ weights + 1e-300)).astype(np.float32) @ x
            missed, moved = (np.bincount(self._cluster, leverage * each) for each in (residual, change))
            least = LEAST_VARIANCE * float(np.square(leverage, dtype=np.float64).sum())
            alone = max(float(np.square(leverage * residual, dtype=np.float64).sum()), least)
            together = max(float(missed @ missed), least)
            # Where an instrument is weak, far values fit nearly as well. This is Fieller's allowance for that.
            variance = together / max(1 - Z_90**2 * float(moved @ moved), LEAST_ROOM)
            site = _estimate(of_site @ vectors.sum(axis=0), variance, self._trust[-1:])
            # A group has too few clusters to tell what they add, so it is taken to be the same as for the site.
            leverage = sum(each[self._group] * row for each, row in zip(of_groups.T, z, strict=True))
            variances = self._by_group(leverage**2 * np.maximum(residual**2, LEAST_VARIANCE))
            variances *= max(variance / (alone + 1e-300), 1)
            groups = _estimate((of_groups * vectors).sum(axis=1)[:-1], variances[:-1], self._trust[:-1])
            findings.append(Finding(groups, site))
        return findings

    def _unexplained(self, columns: Sequence[Floats]) -> Floats:
        values = np.array(columns, np.float32)
        values -= (self._products(values, self._controls) @ self._inverse).astype(np.float32) @ self._controls
        return values

    def _products(self, left: Floats, right: Floats) -> Floats:
        total = np.zeros((len(left), len(right)))
        for first in range(0, len(self._weight), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            total += (left[:, rows] * self._weight[rows]).astype(np.float64) @ right[:, rows].T
        return total

    def _by_group(self, values: Floats) -> Floats:
        return np.bincount(self._group, values, len(self._trust)).astype(np.float64)


def trust_in(clusters: Ints, fewest: int) -> Floats:
    """From 0 at the `fewest` clusters to 1 at twice as many, so that no one rating makes an estimate appear."""
    return np.interp(clusters, [fewest, 2 * fewest], [0, 1])


def _estimate(values: Floats | float, variances: Floats | float, trust: Floats) -> Estimate:
    known = trust * variances > 0
    return Estimate(np.where(known, values, 0), np.where(known, np.sqrt(variances) / trust.clip(1e-9), np.inf))
