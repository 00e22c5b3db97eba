"""Which categories show enough evidence of herding to be corrected."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.herding.beliefs import softmax

SHAPES = np.array([[1, 1, 1, 1, 1, 1], [0.1, 0.5, 1, 1, 1, 1], [0, 0, 0.1, 0.4, 1, 1]])
"""The forms of f that the test tries, at `arrow.F_KNOTS`: constant, saturating and growing."""
ENOUGH_ALONE = 3.5
"""Standard errors that a category needs on its own."""
ENOUGH_FOR_SITE = 4.5
LIKE_THE_SITE = 0.8
"""Where all categories together reach ENOUGH_FOR_SITE, one needs this probability of sharing their herding."""
CONTRARY_DISCOUNT = 0.5
"""Evidence that raters go against the history counts for this much. Drift in calendar time looks like that, because an
item's first ratings usually lie furthest apart."""


@dataclass(frozen=True)
class Evidence:
    """In standard errors, each group's `own` and the `site`'s. `signs` is f's in groups to correct, else 0."""

    own: Floats
    site: float
    signs: Floats


def weigh_evidence(score: Floats, covariance: Floats) -> Evidence:
    """From each group's score for f at f = 0, (groups, knots), and its covariance."""
    scores, variances = score @ SHAPES.T, np.einsum("sj,gjk,sk->gs", SHAPES, covariance, SHAPES) + 1
    by_shape, together = scores / np.sqrt(variances), scores.sum(axis=0) / np.sqrt(variances.sum(axis=0))
    own, shape = by_shape[np.arange(len(scores)), _weight(by_shape).argmax(axis=1)], _weight(together).argmax()
    signs = np.where(_weight(own) >= ENOUGH_ALONE, np.sign(own), 0)
    if _weight(together)[shape] >= ENOUGH_FOR_SITE:
        alike = _chance_of_sharing(scores[:, shape], variances[:, shape]) >= LIKE_THE_SITE
        signs[alike & (signs == 0)] = np.sign(together[shape])
    return Evidence(own, float(together[shape]), signs)


def _weight(evidence: Floats) -> Floats:
    return np.where(evidence > 0, evidence, -CONTRARY_DISCOUNT * evidence)


def _chance_of_sharing(scores: Floats, variances: Floats) -> Floats:
    """The probability that each group has the site's f rather than none, when an unknown share of them have it.

    The smaller that share, the stronger f must be in those groups to give the site's average.
    """
    shares = np.linspace(0.025, 0.975, 20)[:, None]
    f = scores.sum() / variances.sum() / shares
    herded = np.log(shares) + f * scores - f**2 * variances / 2
    either = np.logaddexp(herded, np.log1p(-shares))
    chance: Floats = softmax(either.sum(axis=1)) @ np.exp(herded - either)
    return chance
