"""Forecasts and what-if on the rating scale, as records."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from herdless.engine.scoring.scores import DECIMALS, on_scale
from herdless.errors import InputError
from herdless.settings.scale import Scale
from herdless_models.arrays import Floats, Ints
from herdless_models.herding.forecast import Forecast, forecast, half_life
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.summaries import Summaries, summarise

MOST_RATINGS = 10_000_000
"""That a forecast may look ahead, or inject."""
PATH_POINTS = 10
ITEMS_AT_ONCE = 4000

Method = Callable[[Sequence[CategoryModel], Ints, Summaries, Sequence[int], Floats | None], Forecast]


class Outlook(msgspec.Struct, gc=False):
    """The next ratings' mean and distribution, and the displayed mean after them with its 90% interval.

    The `path` lists give that mean and interval after each of `path_ratings` ratings.
    """

    next_mean: float
    next_distribution: list[float]
    mean_after: float
    mean_after_low: float
    mean_after_high: float
    path_mean: list[float]
    path_low: list[float]
    path_high: list[float]


class ItemForecast(msgspec.Struct, gc=False):
    """An item and the fields of its Outlook. If ratings are injected, those include them, and `without` does not.

    `half_life` is the number of further ratings after which their effect on the displayed mean has halved. It is None
    if that never happens.
    """

    item_id: str
    count: int
    raw_mean: float | None
    next: int
    path_ratings: list[int]
    next_mean: float
    next_distribution: list[float]
    mean_after: float
    mean_after_low: float
    mean_after_high: float
    path_mean: list[float]
    path_low: list[float]
    path_high: list[float]
    injected: list[int] | None = None
    mean_injected: float | None = None
    half_life: int | None = None
    without: Outlook | None = None


@dataclass(frozen=True)
class Question:
    """How many ratings to look `ahead`, after adding the `injected` count at each level."""

    scale: Scale
    ahead: int
    injected: tuple[int, ...] | None = None

    @classmethod
    def parse(cls, scale: Scale, ahead: int, inject: str | None = None) -> Question:
        """`inject` is COUNTxRATING, or several joined by commas. Raises InputError."""
        if not 1 <= ahead <= MOST_RATINGS:
            raise InputError(f"cannot forecast {ahead} ratings; ask for 1 to {MOST_RATINGS:,}")
        if inject is None:
            return cls(scale, ahead)
        counts = [0] * scale.levels
        for part in inject.split(","):
            match = re.fullmatch(r"\s*(\d{1,12})\s*[xX×]\s*(-?\d*\.?\d+)\s*", part[:60])
            if not match:
                raise InputError(f"cannot inject {part[:60]!r}; write COUNTxRATING, such as 50x{scale.high:g}")
            level = scale.level_of(float(match[2]))
            if level is None:
                raise InputError(f"cannot inject a rating of {match[2]}; choose one on the scale {scale}")
            counts[level] += int(match[1])
        if not 1 <= sum(counts) <= MOST_RATINGS:
            raise InputError(f"cannot inject {sum(counts):,} ratings; inject 1 to {MOST_RATINGS:,}")
        return cls(scale, ahead, tuple(counts))

    @property
    def stops(self) -> list[int]:
        return sorted({-(-self.ahead * point // PATH_POINTS) for point in range(1, PATH_POINTS + 1)})


def forecast_item(
    item_id: str, history: Histories | Summaries, model: CategoryModel, question: Question
) -> ItemForecast:
    """The forecast of one item, from its history or its summary."""
    summary = summarise(history) if isinstance(history, Histories) else history
    return next(forecast_items([item_id], summary, [model], np.zeros(1, np.int64), question))


def forecast_items(
    names: Sequence[str],
    summaries: Summaries,
    models: Sequence[CategoryModel],
    which: Ints,
    question: Question,
    method: Method = forecast,
) -> Iterator[ItemForecast]:
    """The forecast of each item r under `models[which[r]]`."""
    values, stops = np.array(question.scale.values), question.stops
    for first in range(0, len(names), ITEMS_AT_ONCE):
        rows = np.arange(first, min(first + ITEMS_AT_ONCE, len(names)))
        items = (models, which[rows], summaries.take(rows))
        counts = np.rint(items[2].histograms())
        outlooks = _outlooks(method(*items, stops, None), question.scale)
        what_ifs: list[dict[str, Any]] = [{}] * len(rows)
        if question.injected:
            injected = np.array(question.injected, np.float64)
            what_ifs = [
                {
                    "injected": list(question.injected),
                    "mean_injected": mean,
                    "half_life": None if life == np.inf else round(life),
                    "without": Outlook(*outlook),
                }
                for outlook, mean, life in zip(
                    outlooks, _means(counts + injected, values), half_life(*items, injected).tolist(), strict=True
                )
            ]
            outlooks = _outlooks(method(*items, stops, injected), question.scale)
        about = zip(names[first : first + len(rows)], counts.sum(axis=1).tolist(), _means(counts, values), strict=True)
        for (name, count, mean), outlook, what_if in zip(about, outlooks, what_ifs, strict=True):
            yield ItemForecast(name, int(count), mean, stops[-1], stops, *outlook, **what_if)


def _means(counts: Floats, values: Floats) -> list[float | None]:
    sums, sizes = (counts @ values).tolist(), counts.sum(axis=1).tolist()
    return [total / size if size else None for total, size in zip(sums, sizes, strict=True)]


def _outlooks(result: Forecast, scale: Scale) -> list[tuple[Any, ...]]:
    """Each item's values for the fields of Outlook."""
    paths = on_scale(np.array([result.mean, result.low, result.high]), scale)
    next_mean = np.round(result.next_distribution @ scale.values, DECIMALS)
    columns = [next_mean, np.round(result.next_distribution, DECIMALS + 2), *paths[:, :, -1], *paths]
    return list(zip(*(column.tolist() for column in columns), strict=True))
