"""Catalogues whose true quality is known, with herding of the paper's form, of other forms, or none."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdless_models.arrays import Floats, Ints, starts_of
from herdless_models.herding.beliefs import mean_level, softmax
from herdless_models.herding.experiments.exposures import Steps, rounded
from herdless_models.herding.histories import Histories

MAGNITUDES: dict[str, Callable[[int], float]] = {
    "constant": lambda shown: 1.0,
    "saturating": lambda shown: shown / (shown + 6),
    "growing": lambda shown: min(shown / 150, 1.5),
}
"""Forms of f in Eq. 1, by the number of ratings on show."""
OPENING_LENGTH = 20
"""Ratings over which most of an item's opening wears off."""
DRIFT_MEMORY = 40
"""Ratings over which an item's drift is forgotten."""


@dataclass(frozen=True)
class World:
    """`herding` is none, one of MAGNITUDES, `anchoring` (raters move part of the way to the mean on show) or `copying`
    (some repeat an earlier rating). `strength` is about the share of a change in that mean which the next rating
    repeats. `drift` is how far quality wanders, and `fading` how far it falls each time the history doubles, both in
    standard deviations of a rating. A share `flops` of the items is far worse than the rest. Each item starts
    better or worse than it goes on, by about `opening` deviations.

    A share `blind_share` of the ratings is given with nothing on show. The others see the mean, rounded to `steps`.
    """

    items: int = 3000
    median_ratings: float = 60
    n_levels: int = 5
    herding: str = "saturating"
    strength: float = 0.35
    drift: float = 0.0
    fading: float = 0.0
    flops: float = 0.0
    opening: float = 0.0
    blind_share: float = 0.0
    steps: Steps | None = None


@dataclass(frozen=True)
class Catalogue:
    histories: Histories
    truth: Floats
    """For each item, the mean rating that its raters would have given with no history on show."""
    sway: Floats
    """For each rating, how much higher it was expected to be with the history on show than without."""


Display = Callable[[Histories], Floats]
"""From some items' ratings so far to the averages that the site shows in place of their raw means."""


def simulate(world: World, rng: np.random.Generator) -> tuple[Histories, Floats]:
    """Histories, and each item's truth."""
    catalogue = draw_catalogue(world, rng)
    return catalogue.histories, catalogue.truth


def draw_catalogue(world: World, rng: np.random.Generator, display: Display | None = None) -> Catalogue:
    """All items get their first rating, then all get their second, and so on."""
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
    blind = rng.random(len(levels)) < world.blind_share if world.blind_share else np.zeros(len(levels), bool)
    stated, sway = np.full(len(levels), np.nan, np.float32), np.zeros(len(levels), np.float32)
    known: dict[str, NDArray[Any]] = {"blind": blind} if world.blind_share else {}
    histories = Histories(levels, starts, world.n_levels, known | ({"shown": stated} if display else {}))
    opening = rng.normal(world.opening / 2, world.opening, world.items) if world.opening else np.zeros(world.items)
    # Items are held longest first, so those still being rated are a prefix.
    for earlier, active in enumerate(remaining):
        wander = keep * wander[:active] + rng.normal(0, world.drift * np.sqrt(1 - keep**2), active)
        change = wander + opening[:active] * np.exp(-earlier / OPENING_LENGTH) - world.fading * np.log2(earlier + 1)
        logits = mu[:, :active] + change * tilt
        at = starts[order[:active]] + earlier
        own, history = softmax(logits), counts[:, :active] / max(earlier, 1)
        truth[order[:active]] += mean_level(own)
        on_show = rounded(mean_level(history), *world.steps) if world.steps else mean_level(history)
        if display and earlier:
            on_show = display(histories.take(order[:active]).between(0, earlier))
            stated[at] = np.where(blind[at], np.nan, on_show)
        strength = world.strength * ~blind[at] * (earlier > 0)
        if world.herding in MAGNITUDES:
            push = MAGNITUDES[world.herding](earlier) * np.interp(on_show, np.arange(world.n_levels), tilt[:, 0])
            swayed = softmax(logits + strength * push * tilt)
        else:
            swayed = own + strength * (history - own) if world.herding == "copying" else own
        given, expected = _draw(swayed, rng), mean_level(swayed)
        if world.herding == "anchoring" and earlier:
            pulled = given + strength * (on_show - given) + rng.random(active)
            given, expected = pulled.astype(np.int64).clip(0, len(own) - 1), expected + strength * (on_show - expected)
        counts[given, np.arange(active)] += 1
        levels[at], sway[at] = given, expected - mean_level(own)
    return Catalogue(histories, truth / lengths, sway)


def _draw(distribution: Floats, rng: np.random.Generator) -> Ints:
    levels: Ints = (distribution.cumsum(axis=0)[:-1] < rng.random(distribution.shape[1])).sum(axis=0)
    return levels
