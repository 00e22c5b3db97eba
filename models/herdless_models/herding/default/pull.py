"""From estimates of how strong herding is to the correction that they warrant.

The pull is how far the next rating moves for each star that the mean on show moves, once the history is long. A
design, such as `sequence`, measures it with a standard error. Nothing here depends on which design that was.
"""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.herding.beliefs import softmax


@dataclass(frozen=True)
class PullParameters:
    least_evidence: float = 2.5
    ramp: float = 2.0
    """In standard errors: the correction starts at the first, and grows to all of the estimate over the second."""
    ramp_error: float = 0.055
    """An estimate with a greater standard error swings more as data come in, so its ramp is longer in proportion."""
    greatest: float = 0.6
    """No greater pull is corrected for: as it nears 1, ratings say nothing of quality."""
    kinds_of_site: tuple[tuple[float, float, float], ...] = (
        (0.5, 1.0, 0.02),
        (0.3, 1.0, 0.05),
        (0.05, 1.0, 0.15),
        (0.05, 0.75, 0.04),
        (0.05, 0.5, 0.04),
        (0.05, 0.2, 0.06),
    )
    """How likely each is beforehand, the share of its categories that are herded, and how far their pulls vary."""


PARAMETERS = PullParameters()


@dataclass(frozen=True)
class Form:
    """What a site's herding is like, apart from its pull."""

    curve: Floats
    """At `model.KNOTS`: the share of the pull that acts on the rating at that position."""
    conformity: float
    """From 0, if a history pushes every rater alike, to 1, if it only pulls those who disagree with it."""
    lift: float
    """By how many levels herding raises the average item's late ratings, per unit of pull. It sets the site's level."""


@dataclass(frozen=True)
class Estimate:
    """Pulls, or other effects, and their standard errors, which may be infinite."""

    value: Floats
    error: Floats

    @classmethod
    def unknown(cls, count: int) -> Estimate:
        return cls(np.zeros(count), np.full(count, np.inf))

    @property
    def evidence(self) -> Floats:
        return self.value / self.error

    def times(self, factor: float, wider: float = 1.0) -> Estimate:
        """In other units, and with errors that are so many times as large besides."""
        return Estimate(factor * self.value, wider * factor * self.error)


@dataclass(frozen=True)
class Finding:
    """What a design found, for each group of items and for the `site`, which has one entry."""

    groups: Estimate
    site: Estimate
    doubt: float = 0.0
    """A further standard error, common to all groups, that no amount of data removes."""

    def times(self, factor: float, wider: float = 1.0) -> Finding:
        return Finding(self.groups.times(factor, wider), self.site.times(factor, wider), self.doubt)


def borrowed(finding: Finding) -> Estimate:
    """Each group's estimate drawn toward the site's; and last, that for a category too thin to have its own."""
    common, common_error = finding.site.value[0], finding.site.error[0]
    if np.isinf(common_error):
        return Estimate.unknown(len(finding.groups.error) + 1)
    pull, variance = np.append(finding.groups.value, 0), np.minimum(np.append(finding.groups.error**2, np.inf), 1e6)
    likely, share, spread = np.array(PARAMETERS.kinds_of_site).T[:, :, None]
    # By kind of site and group: how well being herded, and not, explain the estimate; and the pull if it is herded.
    usual, varied = common / share, spread**2 + (common_error / share) ** 2
    herded = share * _density(pull - usual, varied + variance)
    either = herded + (1 - share) * _density(pull, variance)
    mean, unsure = usual + (pull - usual) * varied / (varied + variance), varied * variance / (varied + variance)
    chance = softmax(np.log(likely) + np.log(either).sum(axis=1, keepdims=True)) * herded / either
    first, second = (chance * mean).sum(axis=0), (chance * (mean**2 + unsure)).sum(axis=0)
    # A group that makes up most of the site cannot differ from it.
    apart = np.maximum(1 - common_error**2 / variance, 0)
    error = np.sqrt(apart * np.maximum(second - first**2, 0) + (1 - apart) * common_error**2 + finding.doubt**2)
    return Estimate(common + apart * (first - common), error)


def _density(away: Floats, variance: Floats) -> Floats:
    density: Floats = np.exp(-(away**2) / variance / 2) / np.sqrt(variance) + 1e-200
    return density


def credence(evidence: Floats, error: Floats | float = 0.0) -> Floats:
    """The share of an effect to correct for. It is continuous, so no rating can tip a site over an edge."""
    ramp = PARAMETERS.ramp * np.maximum(error / PARAMETERS.ramp_error, 1)
    share: Floats = np.clip((evidence - PARAMETERS.least_evidence) / ramp, 0, 1)
    return share


def warranted(estimate: Estimate) -> Floats:
    """The pull to correct for."""
    pull: Floats = credence(estimate.evidence, estimate.error) * np.clip(estimate.value, 0, PARAMETERS.greatest)
    return pull
