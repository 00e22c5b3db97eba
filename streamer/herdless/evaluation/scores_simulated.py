"""A simulated catalogue as files: its rating events, and the truth that scores can be held against."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from herdless.engine.scoring.scores import on_scale
from herdless.files.writing import compressing, has_suffix
from herdless.settings.scale import Scale
from herdless_models.arrays import Floats, Ints, owners, ranks, starts_of
from herdless_models.herding.experiments.assignment import are_blind
from herdless_models.herding.histories import Histories

FIRST_SECOND, SECONDS = 1_577_836_800, 4 * 365 * 86_400
"""Ratings are spread over four years from 2020."""
RATINGS_PER_USER = 10
ROWS_AT_ONCE, USERS_AT_ONCE = 1_000_000, 20_000


class Truth(msgspec.Struct):
    item_id: str
    quality: float


def truths(levels: Floats, scale: Scale) -> Iterator[Truth]:
    qualities = on_scale(levels, scale).tolist()
    return (Truth(f"i{item}", quality) for item, quality in enumerate(qualities))


def write_ratings(
    histories: Histories, scale: Scale, categories: int, rng: np.random.Generator, out: Path, blind_share: float = 0.0
) -> None:
    """Write the events in time order. No user rates an item twice, and no two ratings of an item share a second."""
    item, position, lengths = owners(histories.starts), ranks(histories.lengths), histories.lengths
    slot, user = (SECONDS // lengths)[item], _raters(histories, blind_share, rng)
    events = pl.DataFrame(
        {
            "user": user,
            "item": item,
            "level": histories.levels,
            "blind": histories.column("blind"),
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
                **({"blind": "blind"} if blind_share else {}),
            )
            sink.write((rows.write_ndjson() if as_json else rows.write_csv(include_header=number == 0)).encode())


def _raters(histories: Histories, blind_share: float, rng: np.random.Generator) -> Ints:
    """A user's number for each rating. The blind ones are by users whom herdless assigns to be blind."""
    if not blind_share:
        return _dealt(histories.lengths, rng)
    blind, raters = histories.column("blind"), np.zeros(len(histories.levels), np.int64)
    for side in np.unique(blind):
        places, numbers = _dealt(histories.where(blind == side).lengths, rng), np.zeros(0, np.int64)
        for first in count(0, USERS_AT_ONCE):
            assigned = are_blind((f"u{user}" for user in range(first, first + USERS_AT_ONCE)), blind_share)
            if len(numbers := np.append(numbers, first + np.flatnonzero(assigned == side))) > places.max():
                break
        raters[blind == side] = numbers[places]
    return raters


def _dealt(lengths: Ints, rng: np.random.Generator) -> Ints:
    """Numbers from 0, none twice in a row of these lengths."""
    item, users = owners(starts_of(lengths)), max(int(lengths.sum()) // RATINGS_PER_USER, int(lengths.max()))
    stride = rng.integers(1, users // lengths.clip(1) + 1)[item]
    numbers: Ints = (rng.integers(users, size=len(lengths))[item] + stride * ranks(lengths)) % users
    return numbers


def _is_whole(scale: Scale) -> bool:
    return all(value == int(value) for value in scale.values)
