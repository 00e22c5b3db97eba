"""The ratings that a blind experiment compares: those given while some raters were blind and others were not."""

from dataclasses import dataclass, fields

import numpy as np

from herdless_models.arrays import Bools, Floats, Ints
from herdless_models.herding.experiments.exposures import Exposures
from herdless_models.herding.experiments.regression import Regression, trust_in


@dataclass(frozen=True)
class TrialParameters:
    fewest_raters: int = 50
    """A site or a group with no more on either side gets no estimate."""
    periods: int = 8
    """Ratings are compared within a group and a period, so the share that is blind may change from one to the next."""
    rater_correlation: float = 0.15
    """Between two ratings by one rater. It makes each count for less, the more there are, so that no rater decides."""
    early_ratings: float = 6.0
    """A history of this length is half short and half long."""
    prior_ratings: float = 3.0
    """An item's quality is drawn toward the site's as if by this many ratings."""


PARAMETERS = TrialParameters()


@dataclass(frozen=True)
class Trial:
    seen: Exposures
    rater: Ints
    """Numbered from 0."""
    weight: Floats
    share: Floats
    """Of the ratings of the same group and period, those that are blind."""
    on_show: Floats
    """The average that a sighted rater would have seen. It does not depend on whether this one was."""
    quality: Floats
    """A guess at the item's, from its earlier ratings and its later blind ones, which no history swayed."""
    generosity: Floats
    """How far above the average on show the rater was before the experiment began. 0 if they were not there."""

    @classmethod
    def of(cls, seen: Exposures) -> Trial | None:
        """None if there is nothing to compare."""
        counted = seen.weight > 0
        times = seen.time[seen.blind & counted]
        if not len(times):
            return None
        during = counted & (seen.time >= times.min()) & (seen.time <= times.max())
        cuts = np.linspace(0, 1, PARAMETERS.periods + 1)[1:-1]
        edges = np.unique([np.quantile(each, cuts, method="lower") for each in (times, seen.time[during])])
        stratum = seen.group * (len(edges) + 1) + edges.searchsorted(seen.time)
        blind, total = (np.bincount(stratum, each)[stratum] for each in (seen.blind & during, during))
        kept = during & (blind > 0) & (blind < total)
        if not kept.any():
            return None
        rater, earlier = np.unique(seen.rater, return_inverse=True)[1], (seen.time < times.min()) & (seen.count > 0)
        generosity = np.bincount(rater, (seen.level - seen.mean) * earlier) / (np.bincount(rater, earlier) + 1)
        on_show, quality = _on_show(seen)[kept], _quality(seen)[kept]
        seen, stratum, rater = seen.where(kept), stratum[kept], rater[kept]
        weight = (seen.weight / repetition(rater)).astype(np.float32)
        share = np.bincount(stratum, weight * seen.blind)[stratum] / np.bincount(stratum, weight)[stratum]
        columns = (each.astype(np.float32) for each in (share, on_show, quality, generosity[rater]))
        return cls(seen, rater, weight, *columns)

    def where(self, kept: Bools) -> Trial:
        return Trial(self.seen.where(kept), *(getattr(self, field.name)[kept] for field in fields(self)[1:]))

    @property
    def sighted(self) -> Floats:
        """1 or 0."""
        return (~self.seen.blind).astype(np.float32)

    @property
    def luck(self) -> Floats:
        """`sighted`, less what was to be expected."""
        return self.share - self.seen.blind

    def regression(self, controls: list[Floats], n_groups: int = 0) -> Regression | None:
        """For the site, and for so many groups. None if either side has too few raters.

        A rater may be on one side with all their ratings, so those are a cluster.
        """
        group = self.seen.group if n_groups else np.zeros_like(self.seen.group)
        trust, raters = np.ones(n_groups + 1), int(self.rater.max(initial=0)) + 1
        for side in (self.seen.blind, ~self.seen.blind):
            pairs = np.unique(group[side].astype(np.int64) * raters + self.rater[side]) if n_groups else group[:0]
            counts = np.bincount(pairs // raters, minlength=n_groups + 1)
            counts[-1] = np.count_nonzero(np.bincount(self.rater[side]))
            trust = np.minimum(trust, trust_in(counts, PARAMETERS.fewest_raters))
        return Regression([self.share, *controls], self.weight, self.rater, group, trust) if trust[-1] else None


def repetition(rater: Ints) -> Floats:
    """For each rating of these raters, numbered from 0: how many such ratings are worth one by a rater of its own."""
    return 1 + PARAMETERS.rater_correlation * (np.bincount(rater)[rater] - 1)


def _on_show(seen: Exposures) -> Floats:
    """The raw mean, plus however far from it the display was for the item's last sighted rater."""
    apart, rows = np.nan_to_num(seen.shown - seen.mean) * (seen.count > 0), np.arange(len(seen))
    last = np.roll(np.maximum.accumulate(rows * ~seen.blind), 1)
    on_show: Floats = seen.mean + apart[last] * ((seen.item[last] == seen.item) & (last < rows))
    return on_show


def _quality(seen: Exposures) -> Floats:
    earlier, blind = seen.count, seen.weight * seen.blind
    total = PARAMETERS.prior_ratings * seen.level.mean() + earlier * seen.mean + seen.after(blind * seen.level)
    quality: Floats = total / (PARAMETERS.prior_ratings + earlier + seen.after(blind))
    return quality
