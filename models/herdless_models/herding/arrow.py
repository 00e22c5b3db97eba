"""The objective that learns the trend, f and θ from the arrow of time.

Uneven quality and stationary drift look the same backwards. Herding does not: early ratings echo through all later
ones. So the fit maximises Σ log sigmoid(ℓ(history) - ℓ(history reversed)) over items, which is the likelihood of each
history given that it is one of those two. Where quality drifts, long blocks are weighted down by their overdispersion;
otherwise that noise would be read as a sign that f is small.

θ and the trend live in two dimensions of the scale, a tilt and a bend, so that 11 levels cost no more parameters than
5. A group's parameters are a row: the trend's tilt and bend at TREND_KNOTS, f at F_KNOTS, and the entries of the 2 x 2
mixing matrix other than its first, tilt to tilt, which is 1 and thereby sets the scale of f.
"""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints, owners, ranks, sum_rows, sums_before
from herdless_models.herding.beliefs import times
from herdless_models.herding.drift import overdispersion
from herdless_models.herding.histories import Histories, block_counts, summarise
from herdless_models.herding.influence import Blocks
from herdless_models.herding.model import KNOTS
from herdless_models.herding.posterior import Likelihood, find_posterior
from herdless_models.herding.prior import Priors

TREND_KNOTS = (1, 2, 8, 32, 128, 256, 1024)
F_KNOTS = TREND_KNOTS[1:]
TILT = slice(0, len(TREND_KNOTS))
TREND = slice(0, 2 * len(TREND_KNOTS))
F = slice(TREND.stop, TREND.stop + len(F_KNOTS))
MIXING = slice(F.stop, F.stop + 3)
N_PARAMETERS = MIXING.stop
RANK_MIDDLES = np.array([1, *((3 * knot + 1) / 2 for knot in KNOTS[:-1])])
"""The middle position of an item's first block, second block and so on."""


def interpolation(knots: tuple[int, ...], positions: Floats | tuple[int, ...]) -> Floats:
    """(knots, positions): takes values at the knots to the positions, linearly in log i, and to 0 before the first."""
    place, known = np.log(positions), np.log(knots)
    return np.array([np.interp(place, known, unit, left=0) for unit in np.eye(len(knots))])


def ordinal_basis(typical: Floats) -> Floats:
    """(2, levels): a tilt and a bend, orthonormal under about this distribution. Two levels have no bend."""
    root = np.sqrt(0.85 * typical + 0.15 / len(typical))
    powers = np.vander(np.linspace(-1, 1, len(typical)), 3, increasing=True)
    orthogonal, triangle = np.linalg.qr(powers * root[:, None])
    basis = np.zeros((2, len(typical)))
    basis[: orthogonal.shape[1] - 1] = (orthogonal * np.sign(np.diag(triangle))).T[1:] / root
    return basis


def curves(parameters: Floats, positions: Floats | tuple[int, ...]) -> tuple[Floats, Floats, Floats]:
    """The trend (groups, 2, positions), f (groups, positions) and the mixing matrix (groups, 2, 2)."""
    trend = parameters[:, TREND].reshape(-1, 2, len(TREND_KNOTS)) @ interpolation(TREND_KNOTS, positions)
    mixing = np.insert(parameters[:, MIXING], 0, 1, axis=1).reshape(-1, 2, 2)
    return trend, parameters[:, F] @ interpolation(F_KNOTS, positions), mixing


@dataclass
class Direction:
    """Histories read one way, weighted.

    Per block and in the basis, `rated` sums the ratings, `shown` is the mean history less the typical one, and `echo`
    sums their products rating by rating. `mode` keeps the last μ, from which the next search starts.
    """

    blocks: Blocks
    counts: Floats
    rated: Floats
    shown: Floats
    echo: Floats
    mode: Floats | None = None

    @classmethod
    def of(cls, histories: Histories, blocks: Blocks, weights: Floats, basis: Floats, centre: Floats) -> "Direction":
        blocks = blocks.weighted(weights)
        rated = basis @ blocks.counts
        echo = weights * np.concatenate([_echo(part, basis) for _, part in histories.slices()], axis=-1)
        shown = basis @ blocks.seen - centre
        return cls(blocks.bare(), blocks.total(blocks.counts), rated, shown, echo - rated[:, None] * centre)


def _echo(histories: Histories, basis: Floats) -> Floats:
    rated, per_item = basis.take(histories.levels, axis=1), block_counts(histories.lengths)
    shown = sums_before(rated, histories.starts) / np.maximum(ranks(histories.lengths), 1)
    firsts = np.repeat(histories.starts[:-1], per_item) + ((1 << ranks(per_item)) >> 1)
    return np.add.reduceat(rated[:, None] * shown, firsts, axis=-1)


class Arrow:
    """For non-empty histories in groups, with each group's `typical` history and its `priors` without herding."""

    def __init__(self, histories: Histories, starts: Ints, basis: Floats, typical: Floats, priors: Priors) -> None:
        self.starts, self.basis, self.typical = starts, basis, typical
        backwards = histories.backwards()
        blocks = Blocks.of(summarise(backwards))
        self.blocks, self.overdispersion = blocks.bare(), overdispersion(blocks, owners(starts))
        self._counts = blocks.total(blocks.counts)
        self._group = np.repeat(owners(starts), self.blocks.per_item)
        self._place = self._group * len(RANK_MIDDLES) + self.blocks.ranks
        self._cell = self.blocks.ranks * len(histories) + owners(self.blocks.starts)
        weights, centre = 1 / self.overdispersion.take(self._place), (basis @ typical.T).take(self._group, axis=1)
        self._backward = Direction.of(backwards, blocks, weights, basis, centre)
        del backwards, blocks
        self._forward = Direction.of(histories, Blocks.of(summarise(histories)), weights, basis, centre)
        del weights, centre
        # The weights alone make the two directions differ, which says nothing about time.
        self._at_rest = self.contrast(np.zeros((len(typical), N_PARAMETERS)), priors)[0]

    def likelihood(self, parameters: Floats) -> Likelihood:
        """Of μ, on the histories as they happened, unweighted."""
        trend, f, mixing = self._on_blocks(parameters)
        shift = self.basis.T @ (trend + f * times(mixing, self._forward.shown))
        return Likelihood(self._counts, (self.blocks, shift))

    def contrast(self, parameters: Floats, priors: Priors) -> tuple[Floats, Floats]:
        """Each item's ℓ(history) - ℓ(reversed), and its gradient (parameters, items).

        ℓ is taken at the mode of μ, whose own movement then drops out of the gradient. The rest of Laplace's
        approximation is all but equal in the two directions.
        """
        terms, prior = self._on_blocks(parameters), priors.per_item(self.starts)
        value, by_trend, by_echo = forward = self._read(self._forward, *terms, *prior)
        for difference, backward in zip(forward, self._read(self._backward, *terms, *prior), strict=True):
            difference -= backward
        _, f, mixing = terms
        gradient = [
            *(self._to_knots(slope, TREND_KNOTS) for slope in by_trend),
            self._to_knots(np.einsum("acb,acb->b", mixing, by_echo), F_KNOTS),
            self.blocks.total(f * by_echo.reshape(4, -1)[1:]),
        ]
        return value, np.concatenate(gradient)

    def slope_and_curvature(self, parameters: Floats, priors: Priors) -> tuple[Floats, Floats]:
        """Each group's gradient and Gauss-Newton matrix: those of a logistic regression on the contrasts."""
        contrast, gradient = self.contrast(parameters, priors)
        doubt = (1 - np.tanh((contrast - self._at_rest) / 2)) / 2
        # An item that is badly misjudged keeps some curvature, or the step would overshoot.
        weighted = np.split(gradient * np.sqrt(doubt * np.maximum(1 - doubt, doubt / 2)), self.starts[1:-1], axis=1)
        return sum_rows(gradient * doubt, self.starts).T, np.array([part @ part.T for part in weighted])

    def _read(
        self, way: Direction, trend: Floats, f: Floats, mixing: Floats, mean: Floats, precision: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """ℓ per item; and per block, its slopes in the trend and in f times the mixing matrix."""
        blocks, shift = way.blocks, self.basis.T @ (trend + f * times(mixing, way.shown))
        steps = 5 if way.mode is None else 2
        way.mode = mode = find_posterior(Likelihood(way.counts, (blocks, shift)), mean, precision, way.mode, steps).mode
        shift += blocks.spread(mode)
        weights = np.exp(shift, out=shift)
        total = weights.sum(axis=0)
        expected = self.basis @ weights * (blocks.sizes / total)
        del shift, weights
        per_block = (trend * way.rated).sum(axis=0) + f * np.einsum("acb,acb->b", mixing, way.echo)
        per_level = way.counts * mode - (mode - mean) * times(precision, mode - mean) / 2
        value = blocks.total(per_block - blocks.sizes * np.log(total)) + per_level.sum(axis=0)
        return value, way.rated - expected, way.echo - expected[:, None] * way.shown

    def _on_blocks(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        trend, f, mixing = curves(parameters, RANK_MIDDLES)
        return (
            trend.transpose(1, 0, 2).reshape(2, -1).take(self._place, axis=1),
            f.take(self._place),
            mixing.transpose(1, 2, 0).take(self._group, axis=-1),
        )

    def _to_knots(self, per_block: Floats, knots: tuple[int, ...]) -> Floats:
        by_rank = np.zeros((len(RANK_MIDDLES), self.starts[-1]))
        by_rank.ravel()[self._cell] = per_block
        return interpolation(knots, RANK_MIDDLES) @ by_rank
