"""What a fit learns about one category, as plain JSON values."""

import msgspec

from herdless_models.arrays import Floats

Vector = tuple[float, ...]
Matrix = tuple[Vector, ...]

KNOTS = tuple(2**power for power in range(11))
"""Positions i at which f and the trend are given. Both are linear in log i between knots, and flat after the last."""

DESIGNS = BLIND, ROUNDING, SEQUENCE = "blind", "rounding", "sequence"
"""The ways to measure herding, strongest first."""


class Measurement(msgspec.Struct, frozen=True):
    """What one design found in so many `ratings`, which for `blind` are the blind ones. Errors are standard errors."""

    design: str
    ratings: int
    evidence: float
    pull: float
    pull_error: float
    lift: float | None = None
    lift_error: float | None = None
    closeness: float | None = None
    closeness_error: float | None = None


class Prospects(msgspec.Struct, frozen=True):
    """What a blind experiment has to work with: the site's recent pace and blind share, and the noise in a rating."""

    ratings_per_day: float
    blind_share: float
    variance: float
    blind_since: int | None
    """The time of the first blind rating, in µs."""


class CategoryModel(msgspec.Struct, frozen=True, kw_only=True):
    """Rating i of an item has logits μ + trend(i) + f(i) θ (x_i - reference): Eq. 1, with two more terms.

    An empty tuple stands for a part that the model lacks. Nothing is NaN, and rating units are levels.
    """

    name: str
    n_levels: int
    items_used: int = 0
    ratings_used: int = 0

    shape: Vector = ()
    """For `heard`, an item's distribution of ratings is this one, tilted by its quality."""
    prior: Vector = ()
    """The share of items in each cell of quality, from the worst to the best."""
    information: float = 1.0
    """What a rating tells of quality, as a share of what one would that was independent of the others."""
    prior_mean: Vector = ()
    """Of the intrinsic logits μ, for `heard`'s forecasts."""
    prior_covariance: Matrix = ()
    pseudo_counts: Vector = ()
    """The Dirichlet prior, for `bayesian`."""
    penalty: float = 0.0
    """The paper's λ, for its own estimators."""

    theta: Matrix = ()
    """theta[k][j] is how the share of level j in the history moves the logit of level k."""
    knots: tuple[int, ...] = KNOTS
    f: Vector = ()
    trend: Matrix = ()
    """Per knot and level: the change with position that all items share, and that is not put down to herding."""
    reference: Vector = ()
    """A history that sways no more than the average item's does."""
    offset: float = 0.0
    """In scores, every history acts as if its mean were this many levels higher. That sets the catalogue's level."""
    conformity: float = 0.0
    """From 0, if a history pushes every rater alike, to 1, if it only pulls raters who disagree with it."""
    overdispersion: Vector = ()
    """Per knot: the variance of the mean of that many ratings in a row over that by chance. Above 1, quality drifts."""

    ordered: bool = True
    """False if the ratings had no times. Their order is then unknown, so nothing is said of herding."""
    design: str | None = None
    """The strongest of `blind`, `rounding` and `sequence` that the estimates and the evidence rest on."""
    pull: float | None = None
    """The estimate of how far the next rating moves for each star that a long history's mean moves, if there is one."""
    pull_error: float | None = None
    lift: float | None = None
    """How much higher ratings are for the earlier ones being on show, if blind ratings tell."""
    lift_error: float | None = None
    evidence: float = 0.0
    """Of herding, in standard errors; negative if raters go against the history. Only `heard` tests for it."""
    site_evidence: float = 0.0
    """The same of all categories together. A category borrows from it, the more so the smaller it is."""
    measurements: tuple[Measurement, ...] = ()
    """By each design that can tell, of this category alone. The pooled model has the whole site's."""
    flaws: tuple[str, ...] = ()
    """The checks that the site's experiments fail."""
    prospects: Prospects | None = None
    """Only in the pooled model."""
    corrected: bool = False
    """Whether scores get a herding correction."""
    effect: float = 0.0
    """Root mean square of that correction over the items used, in levels."""
    relative_error: float = 0.0
    """Standard error of the correction, as a share of its size."""
    growth_a: float | None = None
    """With `growth_b`, the least-squares fit f(n) ≈ a exp(b n) - 1 of section 5.3."""
    growth_b: float | None = None


def vector(values: Floats) -> Vector:
    """Rounded, so that stored models are short."""
    return tuple(values.round(7).tolist())


def matrix(values: Floats) -> Matrix:
    return tuple(map(vector, values))
