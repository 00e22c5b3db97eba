"""Forecasts and what-if (sections 4.2 and 4.3), by stepping the expected history forward through Eq. 10.

This takes one pass where Algorithm 3 (see `sampling`) takes thousands. Rating units are levels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.beliefs import deviations, interval, mean_level, softmax, times, variance_along
from herdless_models.herding.influence import Influence
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.registry import MODELS, batches
from herdless_models.herding.summaries import Summaries

STRIDE = 16
"""A step covers up to 1/STRIDE of the ratings forecast so far, so the time grows with the logarithm of the range."""
LONGEST_EFFECT = 10_000_000
"""Ratings after which the search for an injection's half-life gives up."""


@dataclass(frozen=True)
class Forecast:
    """`next_distribution`, (items, levels), is that of all the ratings up to the last stop.

    `mean`, `low` and `high`, (items, stops), are the displayed mean at each stop and its 90% interval.
    """

    next_distribution: Floats
    mean: Floats
    low: Floats
    high: Floats


class Start:
    """Items as they stand, under models of one kind."""

    def __init__(self, models: Sequence[CategoryModel], which: Ints, summaries: Summaries) -> None:
        self.beliefs = MODELS[models[0].name].believe(models, which, summaries)
        self.influence, self.herded = Influence(models, which), models[0].corrected
        self.counts = np.ascontiguousarray(summaries.histograms().T)
        self.sizes = self.counts.sum(axis=0)
        self._trend_so_far = self.influence.trend((self.sizes + 1) / 2, which)
        self._damping = 1 / self.influence.overdispersion(self.sizes, which)

    def displayed(self, injected: Floats | None) -> Floats:
        return self.counts if injected is None else self.counts + injected[:, None]

    def logits(self, ahead: float) -> Floats:
        """Without herding, of the rating that comes `ahead` real ratings from now.

        Where items drift each their own way, their common trend says less about one of them, so it is damped.
        """
        change = self.influence.trend(self.sizes + ahead, self.influence.which) - self._trend_so_far
        return self.beliefs.logits + self._trend_so_far + self._damping * change

    def next_rating(self, counts: Floats, ahead: float) -> tuple[Floats, Floats]:
        """Eq. 1, and f, for the rating that comes `ahead` real ratings from now, when `counts` are on display.

        Injected ratings lengthen the history that f goes by. They do not age the item, so the trend ignores them.
        """
        shown, logits = counts.sum(axis=0), self.logits(ahead)
        if not self.herded:
            return softmax(logits), np.zeros_like(shown)
        f = self.influence.f(shown + 1, self.influence.which)
        history = counts / np.maximum(shown, 1e-9) - self.influence.reference
        return softmax(logits + f * times(self.influence.theta, history)), f


@dataclass(frozen=True)
class Step:
    """`size` more ratings, with this `distribution` and `f`, make `done` in all and leave these `counts`."""

    done: int
    size: int
    distribution: Floats
    f: Floats
    counts: Floats


def _steps(start: Start, counts: Floats, stops: Sequence[int]) -> Iterator[Step]:
    done, distribution = 0, np.zeros_like(counts)
    for stop in stops:
        while done < stop:
            size = min(max(done // STRIDE, 1), stop - done)
            distribution, f = start.next_rating(counts + distribution * (size - 1) / 2, done + (size + 1) / 2)
            counts, done = counts + size * distribution, done + size
            yield Step(done, size, distribution, f, counts)


def forecast(
    models: Sequence[CategoryModel],
    which: Ints,
    summaries: Summaries,
    stops: Sequence[int],
    injected: Floats | None = None,
) -> Forecast:
    """What item r's next ratings do under `models[which[r]]`, at `stops`: ascending numbers of ratings, from 1.

    `injected`, (levels,), are ratings added to every item's display first. They say nothing about its quality.
    """
    result = Forecast(np.empty((len(which), summaries.n_levels)), *np.empty((3, len(which), len(stops))))
    for rows, used, own in batches(models, which):
        start = Start(used, own, summaries.take(rows))
        part = _forecast(start, start.displayed(injected), stops)
        for field in fields(Forecast):
            getattr(result, field.name)[rows] = getattr(part, field.name)
    return result


def _forecast(start: Start, counts: Floats, stops: Sequence[int]) -> Forecast:
    """The sum of the ratings is uncertain through μ, through chance and through drift. Herding amplifies them all."""
    by_mu, by_chance, path = np.zeros_like(counts), np.zeros(counts.shape[1]), []
    for step in _steps(start, counts, stops):
        shown, away = step.counts.sum(axis=0), deviations(step.distribution)
        slope = step.distribution * away
        variance = (slope * away).sum(axis=0) + 1e-12
        if start.herded:
            feedback = step.f * (slope * times(start.influence.theta, slope)).sum(axis=0) / variance
            growth = (shown / np.maximum(shown - step.size, 1)) ** np.minimum(feedback, 1)
            by_mu, by_chance = by_mu * growth, by_chance * growth**2
        by_mu, by_chance = by_mu + step.size * slope, by_chance + step.size * variance
        if step.done in stops:
            drift = start.influence.overdispersion(np.array(float(step.done)), start.influence.which)
            mean, unsure = mean_level(step.counts) / shown, variance_along(by_mu, start.beliefs.covariance)
            path.append((mean, *interval(mean, (unsure + drift * by_chance) / shown**2, len(counts) - 1)))
    return Forecast((step.counts - counts).T / stops[-1], *np.transpose(path, (1, 2, 0)))


def half_life(models: Sequence[CategoryModel], which: Ints, summaries: Summaries, injected: Floats) -> Floats:
    """After how many more ratings an injection's effect on the displayed mean has halved; infinite if it does not."""
    lives = np.full(len(which), np.inf)
    for rows, used, own in batches(models, which):
        start = Start(used, own, summaries.take(rows))
        plain, pushed = start.counts + 1e-9 * softmax(start.beliefs.logits), start.displayed(injected)
        first = _gap(plain, pushed)
        life, last = np.where(np.abs(first) < 1e-9, 0, np.inf), np.ones(len(rows))
        walks = (_steps(start, counts, [LONGEST_EFFECT]) for counts in (plain, pushed))
        for without, step in zip(*walks, strict=True):
            left = _gap(without.counts, step.counts) / np.where(life > 0, first, 1)
            halved = np.isinf(life) & (left <= 0.5)
            life[halved] = step.done - step.size * (0.5 - left[halved]) / (last - left)[halved]
            last = left
            if np.isfinite(life).all():
                break
        lives[rows] = life
    return lives


def _gap(plain: Floats, pushed: Floats) -> Floats:
    return mean_level(pushed / pushed.sum(axis=0) - plain / plain.sum(axis=0))
