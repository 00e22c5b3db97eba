"""The file commands as functions. Each takes a pandas frame, a polars frame or a path."""

import os
import sys
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import polars as pl

from herdless.engine.recommending.records import Recommendations
from herdless.engine.scoring.forecasting import ItemForecast, Question
from herdless.engine.scoring.scores import Score
from herdless.errors import InputError
from herdless.files.input_file import Source
from herdless.files.reading import read_site
from herdless.notebook.frames import to_pandas, to_polars
from herdless.notebook.keywords import settings_from
from herdless.settings.files import FileSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings

__all__ = ["InputError", "forecast", "recommend", "score"]


def score(ratings: Source, **settings: Any) -> Any:
    """One row per rated item, best first: its `score` with herding removed, a 90% interval, and the raw mean.

    `settings` are the flags of `herdless score`, such as scale="0:10", model="bayesian", catalog=frame or
    columns={"item_id": "sku"}. A pandas frame gives a pandas frame, and anything else a polars frame.
    """
    scoring, files = settings_from(settings, ScoringSettings, FileSettings)
    _check_sources(ratings, files.catalog, files.impressions, files.verdicts)
    scores = to_polars(read_site(ratings, files, scoring).scores(), Score)
    return _like(ratings, scores.sort("score", "item_id", descending=[True, False]))


def recommend(ratings: Source | None = None, *, choices: Source | None = None, **settings: Any) -> Any:
    """One row per user, with the lists `options` and `items`, best first. Give ratings, choices or both.

    `settings` are the flags of `herdless recommend`, such as policy="popular" or list_items=5, and those of `score`.
    """
    recommending, scoring, files = settings_from(settings, RecommendingSettings, ScoringSettings, FileSettings)
    main = choices if ratings is None else ratings
    _check_sources(main, choices, files.catalog, files.impressions, files.verdicts)
    lists = to_polars(read_site(ratings, files, scoring, choices).recommendations(recommending), Recommendations)
    return _like(main, lists.sort("user_id"))


def forecast(
    ratings: Source,
    *,
    next: int = 100,
    item: str | int | Iterable[str | int] | None = None,
    inject: str | None = None,
    **settings: Any,
) -> Any:
    """One row per item: its `next` ratings, and the displayed `mean_after` them with a 90% interval.

    `item` is one id or several; by default every rated item, most rated first. `inject="50x5"` asks what would follow
    from 50 more ratings of 5. `settings` are those of `score`.
    """
    scoring, files = settings_from(settings, ScoringSettings, FileSettings)
    _check_sources(ratings, files.catalog, files.impressions, files.verdicts)
    if not (isinstance(next, Integral) and isinstance(inject, str | None)):
        raise InputError('give next as a whole number, and inject as text such as "50x5"')
    question = Question.parse(scoring.scale, int(next), inject)
    site = read_site(ratings, files, scoring)
    if item is None:
        rows = site.most_rated()
    else:
        rows = site.rows_of(list(map(str, [item] if isinstance(item, str) or not isinstance(item, Iterable) else item)))
    return _like(ratings, to_polars(site.forecasts(rows, question), ItemForecast))


def _check_sources(main: Source, *optional: Source | None) -> None:
    for source in (main, *(source for source in optional if source is not None)):
        if not (isinstance(source, str | os.PathLike | pl.DataFrame | pl.LazyFrame) or _is_pandas(source)):
            raise InputError(f"expected a pandas or polars data frame, or a path, not {type(source).__name__}")


def _is_pandas(source: Source) -> bool:
    # Whoever holds a pandas frame has imported pandas.
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def _like(source: Source, frame: pl.DataFrame) -> Any:
    return to_pandas(frame) if _is_pandas(source) else frame
