"""A simulated catalogue as files: its rating events, and the truth that scores can be held against."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from herdless.engine.scoring.scores import on_scale
from herdless.files.writing import compressing, has_suffix
from herdless.settings.scale import Scale
from herdless_models.arrays import Floats, owners, ranks
from herdless_models.herding.histories import Histories

FIRST_SECOND, SECONDS = 1_577_836_800, 4 * 365 * 86_400
"""Ratings are spread over four years from 2020."""
RATINGS_PER_USER = 10
ROWS_AT_ONCE = 1_000_000


class Truth(msgspec.Struct):
    item_id: str
    quality: float


def truths(levels: Floats, scale: Scale) -> Iterator[Truth]:
    qualities = on_scale(levels, scale).tolist()
    return (Truth(f"i{item}", quality) for item, quality in enumerate(qualities))


def write_ratings(histories: Histories, scale: Scale, categories: int, rng: np.random.Generator, out: Path) -> None:
    """Write the events in time order. No user rates an item twice, and no two ratings of an item share a second."""
    item, position, lengths = owners(histories.starts), ranks(histories.lengths), histories.lengths
    slot, users = (SECONDS // lengths)[item], max(len(item) // RATINGS_PER_USER, int(lengths.max()))
    stride = rng.integers(1, users // lengths + 1)[item]
    events = pl.DataFrame(
        {
            "user": (rng.integers(users, size=len(lengths))[item] + stride * position) % users,
            "item": item,
            "level": histories.levels,
            "timestamp": FIRST_SECOND + position * slot + rng.integers(slot),
        }
    ).sort("timestamp", "item")
    ratings = pl.Series([int(value) for value in scale.values] if _is_whole(scale) else scale.values, strict=False)
    as_json = has_suffix(out, ".jsonl", ".ndjson", ".json")
    with compressing(out) as sink:
        for number, part in enumerate(events.iter_slices(ROWS_AT_ONCE)):
            rows = part.select(
                user_id=pl.format("u{}", "user"),
                item_id=pl.format("i{}", "item"),
                category=pl.format("c{}", pl.col("item") % categories),
                rating=ratings.gather(part["level"]),
                timestamp="timestamp",
            )
            sink.write((rows.write_ndjson() if as_json else rows.write_csv(include_header=number == 0)).encode())


def _is_whole(scale: Scale) -> bool:
    return all(value == int(value) for value in scale.values)
