"""The sequence design: the pull of herding, from the order of ratings alone.

How the stretches of a history vary together is explained by least squares, as a sum of `patterns`. Herding gets only
what no mixture of the other causes can explain, and its evidence is how much worse the best such mixture does.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from herdless_models.arrays import Floats, Ints, owners, sum_rows
from herdless_models.herding.beliefs import softmax
from herdless_models.herding.default import patterns
from herdless_models.herding.default.patterns import AVERAGE, BEFORE, SIZES
from herdless_models.herding.default.pull import Estimate, Finding, Form
from herdless_models.herding.default.quality import Qualities
from herdless_models.herding.default.stretches import Stretches
from herdless_models.herding.model import KNOTS
from herdless_models.matrices import solve_non_negative


@dataclass(frozen=True)
class SequenceParameters:
    fewest_stretches: int = 3
    typical_pull: float = 0.3
    """Patterns of herding are worked out at this pull, and then scaled."""
    form_evidence: float = 3.0
    """With this many standard errors, the fitted form and the saturating one have an equal say."""
    doubt: float = 0.02
    """Real sites have causes that no pattern stands for. They may pass for about this much pull."""
    little_fading: float = 0.01
    much_fading: float = 0.04
    """The rise is looked for on top of a steady fading of about so many deviations of a rating per log i."""
    wobble: float = 0.025
    """In deviations of a rating: how far other causes may move the catalogue's mean in one stretch."""
    rise_spread: float = 0.3
    """How far the rise may differ from that which a neutral mid-scale gives, as a share of it."""
    rise_needed: tuple[tuple[float, float], ...] = ((0.1, 0.5), (0.3, 0.8))
    """With each fading: the shares of the expected rise at which none, and all, of a push is put down to herding."""
    chance_evidence: float = 1.25
    """In standard errors: what is left of a push that no rise bears out."""
    rise_trust: float = 0.4
    """A rise that is expected at less than about the root of this many standard errors is taken on trust."""


PARAMETERS = SequenceParameters()
CANDIDATES = ((0, 0.0), (1, 0.0), (2, 0.0), (0, 1.0))
"""The kinds of herding that a site's is a mixture of: a row of `forms_of_f`, and a conformity."""
TYPICAL_HISTORY = slice(12)
"""The stretches of an item's first 64 ratings."""
DEFAULT_MIXTURE = np.array([0.0, 1.0, 0.0, 0.0])


def measure(stretches: Stretches, starts: Ints, qualities: Qualities, prior: Floats) -> tuple[Finding, Form]:
    """Of items in groups with these `starts`, whose qualities have about this `prior`."""
    trend, used = stretches.trend(), stretches.whole >= PARAMETERS.fewest_stretches
    path = (stretches.means[used, 0].sum() + qualities.top / 2) / (used.sum() + 1) + trend
    # Near an end of the scale, the same differences in quality make smaller ones in ratings.
    spread = qualities.spread_at(np.clip(path, 0.05 * qualities.top, 0.95 * qualities.top), prior)
    moments = _Moments(stretches, spread[len(SIZES) // 2] / spread, owners(starts))
    mixture = _fit_mixture(moments)
    forms, conformities = map(np.array, zip(*CANDIDATES, strict=True))
    f, conformity = mixture @ patterns.forms_of_f(BEFORE.astype(float))[forms], float(mixture @ conformities)
    system = moments.system(moments.herding(f, conformity)[None])
    groups, site = system.estimate(starts), system.estimate(starts[[0, -1]])
    lean = float(path[TYPICAL_HISTORY] @ SIZES[TYPICAL_HISTORY] / SIZES[TYPICAL_HISTORY].sum()) - qualities.top / 2
    rise = (1 - conformity) * lean * (AVERAGE @ f)
    credit, multiple = _find_rise(stretches, slice(None), rise, site.value[0], PARAMETERS.rise_trust)
    # A group's own rise speaks for it, where the site's is thinned out by others that have no herding.
    own = [
        _find_rise(stretches, slice(*rows), rise, pull, 0)[0] if pull > PARAMETERS.chance_evidence * error else 0
        for rows, pull, error in zip(pairwise(starts), groups.value, groups.error, strict=True)
    ]
    shares = conformity + (1 - conformity) * np.maximum(own, credit)
    items = np.diff(starts) * np.maximum(groups.value, 1e-9) + 1e-18
    groups, site = _credited(groups, shares), _credited(site, float(np.average(shares, weights=items)))
    curve = mixture @ patterns.forms_of_f(np.array(KNOTS) - 1.0)[forms]
    conformity /= max(shares.max(), 1e-9)
    return Finding(groups, site, PARAMETERS.doubt), Form(curve, conformity, multiple * lean * (1 - conformity))


def _credited(estimate: Estimate, share: Floats | float) -> Estimate:
    """Cut to this share, but not below what chance gives anyway: that would make the test lopsided."""
    least = np.minimum(estimate.value, PARAMETERS.chance_evidence * estimate.error)
    return Estimate(np.minimum(estimate.value, np.maximum(share * estimate.value, least)), estimate.error)


def _find_rise(stretches: Stretches, rows: slice, rise: Floats, pull: float, trust: float) -> tuple[float, float]:
    """If histories push, a catalogue's mean moves away from mid-scale in step with f: by `pull` times this `rise`.

    This gives how far these items bear that out, from 0 to 1, and the multiple of the expected rise that they show.
    """
    trend, pull = stretches.trend(rows), max(pull, 0)
    course, firmness = AVERAGE @ np.log(BEFORE + 1), PARAMETERS.rise_spread**-2
    wobble = PARAMETERS.wobble**2 + (1 / SIZES + 0.1) / (stretches.present[rows].sum(axis=0) + 1e-3)
    fading = np.array([PARAMETERS.little_fading, PARAMETERS.much_fading])[:, None, None]
    noise = stretches.chance.mean() * (1 + fading**2 * np.outer(course, course) + np.diag(wobble))
    precision = np.linalg.inv(noise)
    found, expected = rise @ precision @ trend, rise @ precision @ rise
    multiple = (pull * found + firmness) / (pull**2 * expected + firmness)
    rest = trend - multiple[:, None] * pull * rise
    chance = softmax(-(np.einsum("fa,fab,fb->f", rest, precision, rest) + np.linalg.slogdet(noise)[1]) / 2)
    # A slight pull is borne out by any wobble, so the rise must be a fair part of a typical one's.
    size = max(pull, PARAMETERS.typical_pull)
    shown = (size * found + trust * np.array([1, 0])) / (size**2 * expected + PARAMETERS.rise_trust)
    credits = [np.interp(share, needed, (0, 1)) for share, needed in zip(shown, PARAMETERS.rise_needed, strict=True)]
    return float(max(credits)), float(chance @ multiple)


def _fit_mixture(moments: _Moments) -> Floats:
    """Each candidate's share in the site's herding."""
    forms = patterns.forms_of_f(BEFORE.astype(float))
    system = moments.system(np.array([moments.herding(forms[form], conformity) for form, conformity in CANDIDATES]))
    gram, projection = system.grams.sum(axis=0), system.projections.sum(axis=0)
    sizes, gain = _explain(gram, projection)
    others = len(patterns.other_causes())
    gain -= _explain(gram[:others, :others], projection[:others])[1]
    share = gain**2 / (gain**2 + PARAMETERS.form_evidence**4) if sizes[others:].any() else 0
    mixture: Floats = share * sizes[others:] / (sizes[others:].sum() + 1e-12) + (1 - share) * DEFAULT_MIXTURE
    return mixture


def _explain(gram: Floats, projection: Floats) -> tuple[Floats, float]:
    """From normal equations: the best sizes that are not negative, and the sum of squares that they explain."""
    scale = np.sqrt(np.abs(np.diag(gram))) + 1e-9
    gram, projection = gram / np.outer(scale, scale) + 1e-7 * np.eye(len(gram)), projection / scale
    sizes = solve_non_negative(gram, projection)
    return sizes / scale, float(sizes @ projection)


class _Moments:
    """Items with the same number of whole stretches form a class. Each group's mean in a class is taken out."""

    def __init__(self, stretches: Stretches, stretch: Floats, group: Ints) -> None:
        self.stretches, self.stretch, self.group = stretches, stretch, group
        self.classes: list[tuple[Ints, Floats, Floats]] = []
        """For each: its items, their centred and weighted means, and how much of an item each then amounts to."""
        for whole in range(PARAMETERS.fewest_stretches, len(SIZES) + 1):
            if len(rows := np.flatnonzero(stretches.whole == whole)):
                means = stretches.means[rows, :whole] * stretch[:whole]
                _, firsts, place = np.unique(group[rows], return_index=True, return_inverse=True)
                weight = stretches.weight[rows]
                total = np.add.reduceat(weight, firsts)[place]
                centres = np.add.reduceat(weight[:, None] * means, firsts)[place] / total[:, None]
                self.classes.append((rows, np.sqrt(weight)[:, None] * (means - centres), weight * (1 - weight / total)))
        # Weights need only be about right, so the causes are first sized under weights that suppose little drift.
        chance, causes = np.diag(stretches.chance * stretch**2 / SIZES), patterns.other_causes()
        self._weigh(stretches.between + chance + 0.01 * stretches.chance.mean() * causes[1:3].sum(axis=0))
        system = self.system(causes[:0])
        sizes = _explain(system.grams.sum(axis=0), system.projections.sum(axis=0))[0]
        self._weigh(stretches.between + chance + np.tensordot(sizes, causes, 1))

    def _weigh(self, covariance: Floats) -> None:
        """For each class, the inverse covariance of the products of two stretches, blind to a constant in them all."""
        self.weights = []
        for _, means, _ in self.classes:
            a, b = np.triu_indices(means.shape[1], 1)
            of_a, of_b = covariance[a], covariance[b]
            inverse = np.linalg.inv(of_a[:, a] * of_b[:, b] + of_a[:, b] * of_b[:, a])
            constant = inverse.sum(axis=0)
            self.weights.append(inverse - np.outer(constant, constant) / constant.sum())

    def herding(self, f: Floats, conformity: float) -> Floats:
        """The pattern for a pull of 1."""
        typical, chance = PARAMETERS.typical_pull, self.stretches.chance * self.stretch**2
        return patterns.herding(typical * f, conformity, self.stretches.between, chance) / typical

    def system(self, herding: Floats) -> _System:
        """The normal equations for the other causes, followed by these patterns."""
        every = np.concatenate([patterns.other_causes(), herding])
        grams, filters = np.zeros((len(self.classes), len(every), len(every))), []
        projections, shares = np.zeros((len(self.group), len(every))), np.zeros((len(self.group), len(self.classes)))
        for number, ((rows, means, left), weights) in enumerate(zip(self.classes, self.weights, strict=True)):
            a, b = np.triu_indices(means.shape[1], 1)
            filters.append(every[:, a, b] @ weights)
            grams[number], shares[rows, number] = filters[-1] @ every[:, a, b].T, left
            projections[rows] = (means[:, a] * means[:, b]) @ filters[-1].T
        return _System(self, grams * shares.sum(axis=0)[:, None, None], grams, filters, projections, shares)


@dataclass(frozen=True)
class _System:
    """Normal equations whose last pattern is herding's."""

    moments: _Moments
    grams: Floats
    unit_grams: Floats
    """By class: of all its items, and of one."""
    filters: list[Floats]
    """By class, (patterns, pairs of stretches): from an item's products to its `projections`."""
    projections: Floats
    shares: Floats
    """(items, classes): how much of an item each is, in its class."""

    def estimate(self, starts: Ints) -> Estimate:
        """For each run of items. The standard error is that at which the estimate would explain as much as it does."""
        grams = np.tensordot(sum_rows(self.shares.T, starts).T, self.unit_grams, 1)
        fits = [_with_and_without(*each) for each in zip(grams, sum_rows(self.projections.T, starts).T, strict=True)]
        sizes, direction, gain = map(np.array, zip(*fits, strict=True))
        run = owners(starts)
        expected = np.einsum("gp,cpq,gq->gc", direction, self.unit_grams, sizes, optimize=True)
        misses = (self.projections * direction[run]).sum(axis=1) - (self.shares * expected[run]).sum(axis=1)
        supposed = np.einsum("gp,gpq,gq->g", direction, grams, direction)
        # The weights supposed normal, independent items. A small group cannot show that it is tamer than that.
        items = sum_rows(self.shares.sum(axis=1), starts)
        found = sum_rows(misses**2, starts) + self._through_raters(direction, run)
        excess = (found + supposed * 30 / (items + 1)) / (supposed * (1 + 30 / (items + 1)) + 1e-300)
        known = (gain > 1e-9) & (supposed > 0)
        error = np.where(known, np.abs(sizes[:, -1]) * np.sqrt(excess / np.maximum(gain, 1e-9)), np.inf)
        return Estimate(sizes[:, -1] * known, error)

    def _through_raters(self, direction: Floats, run: Ints) -> Floats:
        """The variance that is added by the same raters coming at like places in the histories of many items."""
        stretches = self.moments.stretches
        slopes = np.zeros_like(stretches.means)
        for (rows, means, _), filters in zip(self.moments.classes, self.filters, strict=True):
            whole = means.shape[1]
            a, b = np.triu_indices(whole, 1)
            by_pair, place = direction[run[rows]] @ filters, np.eye(whole)
            slopes[rows, :whole] = (by_pair * means[:, b]) @ place[a] + (by_pair * means[:, a]) @ place[b]
        influence = (slopes * np.sqrt(stretches.weight)[:, None] * self.moments.stretch / SIZES).ravel()[
            stretches.cell
        ] * stretches.surprise
        of_run, raters = run[stretches.cell // len(SIZES)], int(stretches.rater.max(initial=0)) + 1
        if len(direction) == 1:
            together = np.array([np.square(np.bincount(stretches.rater, influence)).sum()])
        else:
            pairs, pair = np.unique(of_run * raters + stretches.rater, return_inverse=True)
            together = np.bincount(pairs // raters, np.bincount(pair, influence) ** 2, len(direction))
        extra: Floats = np.maximum(together - np.bincount(of_run, influence**2, len(direction)), 0)
        return extra


def _with_and_without(gram: Floats, projection: Floats) -> tuple[Floats, Floats, float]:
    """The sizes with the last pattern, of either sign; how they differ from those without it; and what it gains."""
    without, explained = _explain(gram[:-1, :-1], projection[:-1])
    without = np.append(without, 0)
    sign = np.append(np.ones(len(gram) - 1), np.sign(projection[-1] - gram[-1] @ without))
    sizes, better = _explain(gram * np.outer(sign, sign), projection * sign)
    return sign * sizes, sign * sizes - without, max(better - explained, 0)
