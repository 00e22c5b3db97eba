"""A closed loop in which users follow their top options, for `herdless.recommend` and for UCB1 learning alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy.stats import norm

import herdless
from benchmarks.quality.simulated import low_to_high
from herdless_models.arrays import Floats, Ints

USERS, OPTIONS, TAKEN, ROUNDS, STOCK = 600, 16, 3, 30, 300
SEEDS, BONUSES = (901, 902, 903), (0.0, 0.05, 0.1, 0.2, 0.4)
STAR_EDGES, NOISE = np.arange(1.5, 5), 0.85
EVERYONE = np.arange(USERS)[:, None]


@dataclass(frozen=True)
class Tastes:
    """Spreads are in stars."""

    common: float = 0.25
    """Of what all users think of an option."""
    shared: float = 0.5
    """Of what some users think alike: `clusters` of them, or else those near each other on three axes."""
    own: float = 0.25
    clusters: int = 0
    contrary: float = 0.0
    """The share of users who rate upside down. Their regret is left out."""

    def draw(self, random: np.random.Generator) -> Floats:
        """Each user's mean opinion of each option, before it is rounded to stars."""
        if self.clusters:
            place = np.eye(self.clusters)[np.arange(USERS) % self.clusters]
        else:
            place = random.normal(0, 3**-0.5, (USERS, 3))
        alike = place @ random.normal(0, self.shared, (place.shape[1], OPTIONS))
        usual = random.normal(3.4, 0.4, (USERS, 1)) + random.normal(0, self.common, OPTIONS)
        return usual + alike + random.normal(0, self.own, alike.shape)


WORLDS = {
    "Five groups": Tastes(clusters=5),
    "Five groups, and a fifth of users rate upside down": Tastes(clusters=5, contrary=0.2),
    "Smoothly varying": Tastes(),
    "Unrelated": Tastes(common=0, shared=0, own=0.6),
}
Chooser = Callable[[pl.DataFrame], Ints]
"""From the ratings so far to each user's next options."""


def regret() -> list[list[str]]:
    rows = [["Tastes", "`crowd`", "Tuned UCB1", "Share"]]
    for name, tastes in WORLDS.items():
        ours = np.array([stars_lost(tastes, _crowd, seed) for seed in SEEDS])
        rival = np.array([min(stars_lost(tastes, partial(_ucb, bonus), seed) for bonus in BONUSES) for seed in SEEDS])
        rows.append([name, low_to_high(ours, 1), low_to_high(rival, 1), low_to_high(ours / rival, 2)])
    return rows


def stars_lost(tastes: Tastes, choose: Chooser, seed: int) -> float:
    random = np.random.default_rng(seed)
    opinion, contrary = tastes.draw(random), random.random((USERS, 1)) < tastes.contrary
    expected = 1 + norm.sf(STAR_EDGES, opinion[..., None], NOISE).sum(axis=2)
    unseen = random.permuted(np.broadcast_to(np.arange(STOCK), (USERS, STOCK)), axis=1)
    taken = random.permuted(np.broadcast_to(np.arange(OPTIONS), opinion.shape), axis=1)[:, :TAKEN]
    rounds, gained = [], np.zeros(USERS)
    for turn in range(ROUNDS):
        taken = choose(pl.concat(rounds)) if rounds else taken
        stars = 1 + np.searchsorted(STAR_EDGES, random.normal(opinion[EVERYONE, taken], NOISE))
        columns = {
            "user_id": np.broadcast_to(EVERYONE, taken.shape),
            "item_id": taken * STOCK + unseen[:, turn, None],
            "category": taken,
            "rating": np.where(contrary, 6 - stars, stars),
            "timestamp": 1_700_000_000 + 86_400 * turn + random.integers(86_400, size=taken.shape),
        }
        rounds.append(pl.DataFrame({name: column.ravel() for name, column in columns.items()}))
        gained += expected[EVERYONE, taken].sum(axis=1)
    possible = ROUNDS * np.sort(expected, axis=1)[:, -TAKEN:].sum(axis=1)
    return float((possible - gained)[~contrary[:, 0]].mean())


def _crowd(ratings: pl.DataFrame) -> Ints:
    lists = herdless.recommend(ratings, list_options=TAKEN).sort(pl.col("user_id").cast(int))
    return np.array([[int(entry["option"]) for entry in options] for options in lists["options"].to_list()])


def _ucb(bonus: float, ratings: pl.DataFrame) -> Ints:
    cell = (ratings["user_id"] * OPTIONS + ratings["category"]).to_numpy()
    tries, stars = (np.bincount(cell, by, USERS * OPTIONS).reshape(USERS, -1) for by in (None, ratings["rating"]))
    some = np.maximum(tries, 1)
    index = np.where(tries, stars / some + bonus * np.sqrt(2 * np.log(len(ratings) / USERS) / some), np.inf)
    return np.argsort(-index, axis=1, kind="stable")[:, :TAKEN]
