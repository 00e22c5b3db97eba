"""Tables from simulated catalogues, whose true quality is known. Each function gives a heading and then rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from herdless_models.arrays import Floats, Ints, owners, starts_of
from herdless_models.herding import registry
from herdless_models.herding.campaigns import DAY
from herdless_models.herding.forecast import forecast
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.sampling import sampled_forecast
from herdless_models.herding.simulate import World, simulate
from herdless_models.herding.summaries import summarise

SEEDS = range(100, 104)
"""None of them was used in setting a parameter."""
PLAIN = World(herding="none")
WORLDS = {
    "No herding": PLAIN,
    "No herding; a fifth of the items are flops": replace(PLAIN, flops=0.2),
    "No herding; quality wanders": replace(PLAIN, drift=0.2),
    "No herding; all ratings fade": replace(PLAIN, fading=0.06),
    "No herding; each item's opening wears off": replace(PLAIN, opening=0.5),
    "No herding; thumbs": replace(PLAIN, n_levels=2),
    "Eq. 1, constant f": World(herding="constant"),
    "Eq. 1, f saturates": World(),
    "Eq. 1, f grows": World(herding="growing"),
    "f saturates; quality wanders": World(drift=0.2),
    "f saturates; all ratings fade": World(fading=0.06),
    "f saturates; thumbs": World(n_levels=2),
    "f saturates; 0 to 10": World(n_levels=11),
    "Raters move toward the mean on show": World(herding="anchoring"),
    "Some raters copy an earlier rating": World(herding="copying"),
    "f saturates; 10,000 items with a median of 6 ratings": World(items=10_000, median_ratings=6),
    "f saturates; 300 items": World(items=300),
}
YEARS = 4 * 365 * DAY
ATTACKS = {
    "40 one-star ratings in an hour": (0, 40, DAY / 24),
    "40 one-star ratings over 60 days": (0, 40, 60 * DAY),
    "40 five-star ratings over 60 days": (4, 40, 60 * DAY),
    "40 one-star ratings over a year": (0, 40, 365 * DAY),
    "4 one-star ratings over a year": (0, 4, 365 * DAY),
}
"""Each is a level, a count, and a time before the end."""
NEWCOMERS = 0.2
"""Their share of the honest ratings."""


def fitted(histories: Histories, name: str = "heard") -> list[CategoryModel]:
    return registry.fit(name, histories, _one_category(histories), 1)[0]


def scored(models: list[CategoryModel], histories: Histories) -> registry.Scores:
    return registry.score(models, _one_category(histories), summarise(histories))


def raw_means(histories: Histories) -> Floats:
    means: Floats = histories.histograms() @ np.arange(histories.n_levels) / histories.lengths
    return means


def accuracy() -> Iterator[list[str]]:
    yield ["Catalogue", "Corrected", "Error", "With the level", "Interval covers", "`heard-paper`"]
    for title, world in WORLDS.items():
        figures, paper = [], ""
        for seed in SEEDS:
            histories, truth = simulate(world, np.random.default_rng(seed))
            rivals = np.array([raw_means(histories), scored(fitted(histories, "bayesian"), histories).mean]) - truth
            scores = scored(models := fitted(histories), histories)
            miss, covered = scores.mean - truth, np.mean((scores.low <= truth) & (truth <= scores.high))
            errors = miss.var() / rivals.var(axis=1).min(), np.mean(miss**2) / np.mean(rivals**2, axis=1).min()
            figures.append([models[0].corrected, *errors, 100 * covered])
            if seed == SEEDS[0] and world in (PLAIN, World()):
                miss = scored(fitted(histories, "heard-paper"), histories).mean - truth
                paper = f"{miss.var() / rivals.var(axis=1).min():.1f}"
        corrected, error, with_level, covers = np.transpose(figures)
        yield [
            title,
            f"{corrected.sum():.0f} of {len(SEEDS)}",
            low_to_high(error),
            low_to_high(with_level),
            low_to_high(covers, 0) + "%",
            paper,
        ]


def attacks() -> Iterator[list[str]]:
    yield ["Attack", "Raw mean moves", "Bayesian average", "Score, new accounts", "Score, old accounts"]
    rng = np.random.default_rng(SEEDS[0])
    histories = simulate(World(), rng)[0]
    models, rival = fitted(histories), fitted(histories, "bayesian")
    typical = (np.abs(histories.lengths - 90) <= 60) & (np.abs(raw_means(histories) - 2.8) <= 0.6)
    targets = histories.take(np.flatnonzero(typical))
    item, newcomer = owners(targets.starts), rng.random(len(targets.levels)) < NEWCOMERS
    time = rng.uniform(1, YEARS, len(item))
    time = time[np.lexsort((time, item))]
    before = targets.having(time=time, newcomer=newcomer)
    for title, (level, count, length) in ATTACKS.items():
        bought = np.repeat(np.arange(len(targets)), count)
        times = np.append(time, YEARS - rng.uniform(0, length, len(bought)))
        order = np.lexsort((times, np.append(item, bought)))
        levels = np.append(targets.levels, np.full(len(bought), level, np.uint8))[order]
        old = np.append(newcomer, np.zeros(len(bought), bool))[order]
        after = Histories(levels, starts_of(targets.lengths + count), 5, {"time": times[order], "newcomer": old})
        moves = [raw_means(after) - raw_means(before), scored(rival, after).mean - scored(rival, before).mean]
        for each in after.having(newcomer=old | (order >= len(item))), after:
            moves.append(scored(models, each).mean - scored(models, before).mean)
        yield [title, *(f"{move.mean():+.2f}" for move in moves)]


def forecasting() -> Iterator[list[str]]:
    yield [
        "Ratings known",
        "Interval covers",
        "Mean error, stars",
        "Largest difference from Algorithm 3 in a level's share",
    ]
    histories = simulate(World(herding="constant"), np.random.default_rng(SEEDS[0]))[0]
    models, ahead = fitted(histories), 100
    for known in 1, 10, 100:
        items = histories.take(np.flatnonzero(histories.lengths >= known + ahead))
        summaries, actual = summarise(items.between(0, known)), raw_means(items.between(0, known + ahead))
        fast, few = forecast(models, _one_category(items), summaries, [ahead]), np.arange(5)
        slow = sampled_forecast(models, np.zeros_like(few), summaries.take(few), [ahead])
        covers = np.mean((fast.low[:, 0] <= actual) & (actual <= fast.high[:, 0]))
        apart = np.abs(fast.next_distribution[few] - slow.next_distribution).max()
        yield [str(known), f"{covers:.0%}", f"{np.mean(fast.mean[:, 0] - actual):+.2f}", f"{apart:.3f}"]


def _one_category(histories: Histories) -> Ints:
    return np.zeros(len(histories), np.int64)


def low_to_high(values: Floats, decimals: int = 2) -> str:
    return "–".join(dict.fromkeys(f"{value:.{decimals}f}" for value in (values.min(), values.max())))
