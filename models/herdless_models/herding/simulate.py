"""Catalogues whose true quality is known, with herding of the paper's form, of other forms, or none."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints, starts_of
from herdless_models.herding.beliefs import mean_level, softmax
from herdless_models.herding.histories import Histories

MAGNITUDES: dict[str, Callable[[int], float]] = {
    "constant": lambda shown: 1.0,
    "saturating": lambda shown: shown / (shown + 6),
    "growing": lambda shown: min(shown / 150, 1.5),
}
"""Forms of f in Eq. 1, by the number of ratings on show."""
DRIFT_MEMORY = 40
"""Ratings over which an item's drift is forgotten."""


@dataclass(frozen=True)
class World:
    """`herding` is none, one of MAGNITUDES, `anchoring` (raters move part of the way to the mean on show) or `copying`
    (some repeat an earlier rating). `strength` is about the share of a change in that mean which the next rating
    repeats. `drift` is how far quality wanders, and `fading` how far it falls each time the history doubles, both in
    standard deviations of a rating. A share `flops` of the items is far worse than the rest.
    """

    items: int = 3000
    median_ratings: float = 60
    n_levels: int = 5
    herding: str = "saturating"
    strength: float = 0.35
    drift: float = 0.0
    fading: float = 0.0
    flops: float = 0.0


def simulate(world: World, rng: np.random.Generator) -> tuple[Histories, Floats]:
    """Histories, and each item's truth: the mean rating that its raters would have given with no history on show."""
    lengths = np.ceil(
        np.minimum(rng.lognormal(np.log(world.median_ratings), 1, world.items), 25 * world.median_ratings)
    )
    starts, order = starts_of(lengths.astype(np.int64)), np.argsort(-lengths, kind="stable")
    remaining = world.items - np.bincount(lengths.astype(np.int64)).cumsum()[:-1]
    place = np.linspace(-1, 1, world.n_levels)[:, None]
    usual = 0.9 * place + 0.4 * place**2
    tilt = place / np.sqrt((softmax(usual) * place**2).sum() - (softmax(usual) * place).sum() ** 2)
    quality = rng.normal(0, 0.5, world.items) - 1.6 * (rng.random(world.items) < world.flops)
    mu = usual + quality * tilt + rng.normal(0, 0.3, (world.n_levels, world.items))
    wander, keep = rng.normal(0, world.drift, world.items), 1 - 1 / DRIFT_MEMORY
    counts, truth, levels = np.zeros_like(mu), np.zeros(world.items), np.empty(starts[-1], np.uint8)
    # Items are held longest first, so those still being rated are a prefix.
    for shown, active in enumerate(remaining):
        wander = keep * wander[:active] + rng.normal(0, world.drift * np.sqrt(1 - keep**2), active)
        logits = mu[:, :active] + (wander - world.fading * np.log2(shown + 1)) * tilt
        truth[order[:active]] += mean_level(softmax(logits))
        given = (
            _rate(world, logits, counts[:, :active] / shown, tilt, shown, rng) if shown else _draw(softmax(logits), rng)
        )
        counts[given, np.arange(active)] += 1
        levels[starts[order[:active]] + shown] = given
    return Histories(levels, starts, world.n_levels), truth / lengths


def _rate(world: World, logits: Floats, history: Floats, tilt: Floats, shown: int, rng: np.random.Generator) -> Ints:
    if world.herding in MAGNITUDES:
        logits = logits + world.strength * MAGNITUDES[world.herding](shown) * tilt * (tilt.T @ history)
    own = softmax(logits)
    level = _draw(own + world.strength * (history - own) if world.herding == "copying" else own, rng)
    if world.herding == "anchoring":
        pulled = level + world.strength * (mean_level(history) - level)
        return np.clip((pulled + rng.random(len(level))).astype(np.int64), 0, world.n_levels - 1)
    return level


def _draw(distribution: Floats, rng: np.random.Generator) -> Ints:
    levels: Ints = (distribution.cumsum(axis=0)[:-1] < rng.random(distribution.shape[1])).sum(axis=0)
    return levels
