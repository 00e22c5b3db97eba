"""Fit groups' trends, test each for herding, and fit f and θ where the test finds it."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.herding.arrow import F_KNOTS, MIXING, N_PARAMETERS, TREND, TREND_KNOTS, Arrow, F
from herdless_models.herding.evidence import Evidence, weigh_evidence
from herdless_models.herding.prior import Priors

OWN_SHARE = 0.25
"""The prior variance of a category's parameters around the site's, as a share of the site's around 0."""


def _site_covariance() -> Floats:
    """The prior on parameters: random walks in log i. The first rating, which has no history, may stand apart."""
    walk = np.tri(len(TREND_KNOTS), len(F_KNOTS), -1) * [0.4, *[0.15] * (len(F_KNOTS) - 1)]
    walk -= walk[TREND_KNOTS.index(8)]
    rank = np.arange(len(F_KNOTS))
    covariance = 1e-5 * np.eye(N_PARAMETERS)
    covariance[TREND, TREND] += np.kron(np.eye(2), walk @ walk.T)
    covariance[F, F] += 0.3**2 + 0.15**2 * np.minimum.outer(rank, rank)
    covariance[MIXING, MIXING] += 0.1**2 * np.eye(3)
    return covariance


SITE_COVARIANCE = _site_covariance()


@dataclass(frozen=True)
class Estimate:
    """Groups' parameters (groups, parameters), and their covariance."""

    parameters: Floats
    covariance: Floats


def pooled_step(parameters: Floats, slope: Floats, curvature: Floats, free: slice) -> Estimate:
    """A Newton step on the `free` parameters, under a prior that draws each group toward the site's common value."""
    site = np.linalg.inv(SITE_COVARIANCE[free, free])
    own, curvature = site / OWN_SHARE, curvature[:, free, free]
    covariance = np.linalg.inv(curvature + own)
    alone = covariance @ (curvature @ parameters[:, free, None] + slope[:, free, None])
    common_covariance = np.linalg.inv(site + (own - own @ covariance @ own).sum(axis=0))
    pull = covariance @ own
    stepped = parameters.copy()
    stepped[:, free] = (alone + pull @ common_covariance @ own @ alone.sum(axis=0))[:, :, 0]
    return Estimate(stepped, covariance + pull @ common_covariance @ pull.mT)


def fit_trends(arrow: Arrow, priors: Priors) -> tuple[Floats, Evidence]:
    """Each group's parameters without herding, and the evidence that it has some."""
    parameters: Floats = np.zeros((len(priors.mean), N_PARAMETERS))
    for _ in range(3):
        slope, curvature = arrow.slope_and_curvature(parameters, priors)
        last, parameters = parameters, pooled_step(parameters, slope, curvature, TREND).parameters
    slope = slope - (curvature @ (parameters - last)[:, :, None])[:, :, 0]
    # Rao's score for f and its variance, less what a change of trend could explain.
    loose = curvature[:, TREND, TREND] + np.linalg.inv(SITE_COVARIANCE[TREND, TREND])
    explained = curvature[:, F, TREND] @ np.linalg.inv(loose)
    score = slope[:, F] - (explained @ slope[:, TREND, None])[:, :, 0]
    return parameters, weigh_evidence(score, curvature[:, F, F] - explained @ curvature[:, TREND, F])


def _one_sided_step(parameters: Floats, slope: Floats, curvature: Floats, signs: Floats) -> Estimate:
    """A step that holds f at 0 wherever it would take the other sign than the test found.

    Raters who follow a short history and defy a long one are less likely than some other change over time.
    """
    free, held = pooled_step(parameters, slope, curvature, slice(None)), np.zeros_like(parameters)
    stepped = free.parameters
    while (wrong := (signs[:, None] * stepped[:, F] < 0) & (held[:, F] == 0)).any():
        held[:, F][wrong] = 1e9
        stiff = curvature + held[:, None] * np.eye(N_PARAMETERS)
        stepped = pooled_step(parameters, slope - held * parameters, stiff, slice(None)).parameters
    return Estimate(stepped * (held == 0), free.covariance)


def fit_herding(arrow: Arrow, parameters: Floats, signs: Floats, priors: Priors) -> Estimate:
    """All parameters, starting from these.

    `priors` are those without herding, and stay so. Refitted in turn with f, they narrow as f grows, and the two run
    away together if the herding is not quite of Eq. 1's form.
    """
    for number in range(10):
        estimate = _one_sided_step(parameters, *arrow.slope_and_curvature(parameters, priors), signs)
        step = estimate.parameters - parameters
        # Under strong drift the curvature is understated, and full steps would swing to and fro.
        reach = np.minimum(0.5 / (np.abs(step).max(axis=1, keepdims=True) + 1e-12), 1 if number < 2 else 0.7)
        parameters = parameters + reach * step
        if (step**2 < 0.1 * np.einsum("gpp->gp", estimate.covariance)).all():
            break
    return Estimate(parameters, estimate.covariance)
