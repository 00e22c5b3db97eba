"""Seeded streams of ratings and choices, and what counting them must give."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from herdless_models.arrays import Ints

CATEGORIES, LEVELS = 18, 5
RATING_SHARE, EDIT_SHARE = 0.8, 0.01
HERDING = 0.35
FIRST_MS, YEAR_MS = 1_735_689_600_000, 365 * 86_400_000
HOT_ITEM = 0

Events = pl.DataFrame
"""Columns `user`, `item`, `rating` (null in a choice) and `timestamp`, in the order of sending."""


@dataclass(frozen=True)
class Shape:
    events: int = 2_000_000
    items: int = 20_000
    users: int = 200_000

    def times(self, factor: float) -> Self:
        events, items, users = (max(20, round(count * factor)) for count in (self.events, self.items, self.users))
        return replace(self, events=events, items=items, users=users)


@dataclass(frozen=True)
class Counts:
    histograms: dict[str, list[int]]
    """By item."""
    events: dict[str, int]
    """By user."""


def generate(shape: Shape, seed: int = 0) -> Events:
    """Item k has popularity 1/k. Users are equally active, and rate an item twice only in an edit."""
    rng = np.random.default_rng(seed)
    ratings = round(shape.events * RATING_SHARE)
    edits = round(ratings * EDIT_SHARE)
    popularity = 1 / np.arange(1, shape.items + 1)
    popularity /= popularity.sum()
    lengths = _history_lengths(ratings - edits, popularity, shape.users, rng)
    first = pl.DataFrame(
        {
            "user": np.concatenate([rng.choice(shape.users, length, replace=False) for length in lengths]),
            "item": np.repeat(np.arange(shape.items), lengths),
            "moment": rng.random(ratings - edits),
        }
    ).sort("moment")
    first = with_ratings(first, rng)
    edited = first[rng.choice(len(first), edits, replace=False)].with_columns(
        moment=1 - (1 - pl.col("moment")) * rng.random(edits), rating=rng.integers(1, LEVELS + 1, edits)
    )
    choices = shape.events - ratings
    chosen = pl.DataFrame(
        {
            "user": rng.integers(shape.users, size=choices),
            "item": rng.choice(shape.items, choices, p=popularity),
            "moment": rng.random(choices),
        }
    )
    return _stamped(pl.concat([first, edited, chosen], how="diagonal").sort("moment"), FIRST_MS)


def with_hot_item(shape: Shape, seed: int = 0) -> Events:
    """Half of the events are ratings of one item, each by another user. The rest follow `generate`."""
    rng, hot = np.random.default_rng(seed), shape.events // 2
    rest = generate(replace(shape, events=shape.events - hot), seed).with_columns(pl.col("item") + 1)
    crowd = pl.DataFrame({"user": rng.permutation(hot), "item": np.full(hot, HOT_ITEM)})
    both = pl.concat([rest, _stamped(with_ratings(crowd, rng), FIRST_MS)])
    return _stamped(both.sort("timestamp", maintain_order=True), FIRST_MS)


def without_hot_item(events: Events, seed: int = 0) -> Events:
    """The same users and ratings, with those of the hot item moved to items drawn from the other events."""
    item = events["item"].to_numpy()
    drawn = np.random.default_rng(seed).choice(item[item != HOT_ITEM], len(item))
    return events.with_columns(item=np.where(item == HOT_ITEM, drawn, item))


def earlier_ratings(items: Ints, first_user: int, seed: int = 0) -> Events:
    """A rating of each of these items in the year before `generate`'s, each by a new user."""
    pairs = pl.DataFrame({"user": first_user + np.arange(len(items)), "item": items})
    return _stamped(with_ratings(pairs, np.random.default_rng(seed)), FIRST_MS - YEAR_MS)


def long_tail(shape: Shape, seed: int = 0) -> Events:
    """Ratings alone. Every item has one, and the rest follow a log-normal popularity."""
    rng = np.random.default_rng(seed)
    popularity = rng.lognormal(0, 1.5, shape.items)
    lengths = 1 + rng.multinomial(shape.events - shape.items, popularity / popularity.sum())
    item = rng.permutation(np.repeat(np.arange(shape.items), lengths))
    pairs = pl.DataFrame({"user": rng.integers(shape.users, size=shape.events), "item": item})
    return _stamped(with_ratings(pairs, rng), FIRST_MS)


def with_ratings(pairs: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Each rater, in row order, leans from their own opinion towards the mean of the item's earlier opinions."""
    item = pairs["item"].to_numpy()
    quality = rng.normal(3.7, 0.5, item.max() + 1)[item]
    opinion, earlier = pl.col("opinion"), pl.int_range(pl.len())
    shown = ((opinion.cum_sum() - opinion) / earlier).over("item")
    leaning = opinion + HERDING * (shown - quality).fill_nan(0)
    return (
        pairs.with_columns(opinion=rng.normal(quality, 1.0))
        .with_columns(rating=leaning.round().clip(1, LEVELS).cast(pl.Int64))
        .drop("opinion")
    )


def published_form(events: Events, categories: int = CATEGORIES) -> pl.DataFrame:
    """With the field names and ids that a site would send."""
    return events.select(
        pl.format("u{}", "user").alias("user_id"),
        pl.format("i{}", "item").alias("item_id"),
        "rating",
        pl.format("category-{}", pl.col("item") % categories).alias("category"),
        pl.col("^timestamp$"),
    )


def encode(events: Events) -> dict[str, list[bytes]]:
    """JSON values, by kind of event."""
    rows, rated = published_form(events), pl.col("rating").is_not_null()
    kinds = {"ratings": rows.filter(rated), "choices": rows.filter(~rated).drop("rating")}
    return {kind: frame.write_ndjson().encode().splitlines() for kind, frame in kinds.items()}


def standing(events: Events) -> Events:
    """Without the ratings that an edit has replaced."""
    ratings = events.drop_nulls("rating").unique(["user", "item"], keep="last", maintain_order=True)
    return pl.concat([ratings, events.filter(pl.col("rating").is_null())])


def count(events: Events) -> Counts:
    rows = published_form(events)
    levels = [(pl.col("rating") == level).sum().alias(str(level)) for level in range(1, LEVELS + 1)]
    histograms = rows.drop_nulls("rating").group_by("item_id").agg(levels)
    return Counts({item: list(row) for item, *row in histograms.rows()}, dict(rows.group_by("user_id").len().rows()))


def _history_lengths(total: int, popularity: np.ndarray, users: int, rng: np.random.Generator) -> Ints:
    """No item has more raters than there are users."""
    lengths = np.zeros(len(popularity), np.int64)
    while missing := total - lengths.sum():
        room = popularity * (lengths < users)
        lengths = np.minimum(lengths + rng.multinomial(missing, room / room.sum()), users)
    return lengths


def _stamped(rows: pl.DataFrame, first_ms: int) -> Events:
    times = first_ms + np.arange(len(rows)) * (YEAR_MS // len(rows))
    return rows.select("user", "item", "rating", timestamp=times)
