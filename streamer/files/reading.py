"""Read a file of events into columns."""

from pathlib import Path

import numpy as np
import polars as pl

from herdless.streamer.events.batches import UNSTATED, Catalog, Choices, Erasures, Events, Ratings
from herdless.streamer.events.limits import clean_category, epoch_times
from herdless.streamer.events.texts import Texts
from herdless.streamer.settings.files import FileSettings
from herdless.streamer.settings.scale import Scale
from herdless.streamer.settings.scoring import ScoringSettings


def read_events(path: Path, kind: str, files: FileSettings, scale: Scale) -> Events:
    frame = pl.read_csv(path, infer_schema=False)
    frame = frame.rename({"userId": "user_id", "movieId": "item_id", "genres": "category"}, strict=False)

    def texts(name: str) -> Texts:
        if name not in frame.columns:
            return Texts.absent(len(frame))
        column = frame[name].fill_null("")
        values = column.unique()
        return Texts(column.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.int32), values.to_list())

    time = np.arange(1, len(frame) + 1)
    if "timestamp" in frame.columns:
        seconds = frame["timestamp"].cast(pl.Float64, strict=False)
        dated = seconds.has_nulls()
        time = frame["timestamp"].str.to_datetime().dt.epoch().to_numpy() if dated else epoch_times(seconds.to_numpy())
    user, item, category = texts("user_id"), texts("item_id"), texts("category")
    category = Texts(category.codes, list(map(clean_category, category.values)))
    if kind == "ratings":
        rating = texts("rating")
        levels = np.array([scale.level_of(float(value)) for value in rating.values], np.uint8)
        return Ratings(user, item, category, time, levels[rating.codes])
    if kind == "choices":
        return Choices(user, item, category, time, texts("event_id"), np.zeros(len(frame), bool))
    if kind == "catalog":
        return Catalog(item, category, time, texts("title"), np.full(len(frame), UNSTATED, np.int8))
    return Erasures(user, user.keys, time)


def read_site(path: Path, files: FileSettings, scoring: ScoringSettings, choices: Path | None = None):
    from herdless.streamer.engine.site import Site

    return Site(
        scoring,
        read_events(path, "ratings", files, scoring.scale),
        choices and read_events(choices, "choices", files, scoring.scale),
        files.catalog and read_events(files.catalog, "catalog", files, scoring.scale),
    )
