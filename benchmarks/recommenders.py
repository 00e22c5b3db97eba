"""Race our lists against the `implicit` library's, in the replay of `herdless evaluate recommendations`.

    .venv/bin/pip install -r benchmarks/requirements-recommenders.txt
    .venv/bin/python -m benchmarks.recommenders ratings.csv --scale 0.5:5:0.5 --catalog movies.csv

Every method is retrained at the same moments and sees each user's events up to the one tested. Each peer's settings
are chosen on the very file that it is then tested on, which favours it. A short list is filled from recent popularity.
"""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from scipy.sparse import csr_matrix

from herdless.cli.options import with_settings
from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.model import CrowdModel
from herdless.evaluation import recommendations as evaluation
from herdless.evaluation import showing
from herdless.evaluation.hits import Lister, first_unseen, hits_of, usual_listers
from herdless.evaluation.replay import Moment, Period, Timeline, evenly, periods
from herdless.files.reading import read_site
from herdless.settings.files import FileSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless_models.arrays import Floats, Ints, Keys, owners

TUNING_PERIODS, TUNING_EVENTS = 4, 2000
EVER = 10**9
WINDOWS, HISTORIES = (20_000, EVER), (5, EVER)


def recent_counts(moment: Moment, half_life: float) -> Floats:
    weights = np.exp2(np.arange(len(moment.recent)) / -half_life)
    return np.bincount(moment.directory.find(moment.recent), weights, len(moment.directory))


@dataclass
class RecentlyPopular:
    half_life: int

    def refit(self, period: Period, model: CrowdModel) -> None:
        pass

    def lists(self, moment: Moment, users: Activity) -> tuple[Ints, Keys]:
        return first_unseen(moment.directory.keys, recent_counts(moment, self.half_life), users, RecommendingSettings())


@dataclass
class Implicit:
    timeline: Timeline = field(repr=False)
    window: int
    """It trains on this many of the latest events."""
    history: int
    """And describes a user by this many of their latest items."""

    def train(self, crowd: csr_matrix) -> Any:
        raise NotImplementedError

    def scores(self, users: csr_matrix) -> Floats:
        raise NotImplementedError

    def refit(self, period: Period, model: CrowdModel) -> None:
        events, self.trained = slice(max(period.start.event - self.window, 0), period.start.event), None
        self.items, item = np.unique(self.timeline.item[events], return_inverse=True)
        if len(item):
            user = np.unique(self.timeline.user[events], return_inverse=True)[1]
            self.trained = self.train(csr_matrix((np.ones(len(item), np.float32), (user, item))))

    def lists(self, moment: Moment, users: Activity) -> tuple[Ints, Keys]:
        user, item = owners(users.starts), moment.directory.find(users.item)
        scores = np.tile(1e-12 * recent_counts(moment, 1000), (len(users), 1))
        if self.trained is not None:
            latest = users.starts[user + 1] - np.arange(len(user)) <= self.history
            had = csr_matrix((np.ones(latest.sum(), np.float32), (user[latest], item[latest])), scores.shape)
            scores[:, self.items] += self.scores(had[:, self.items])
        scores[user, item] = -np.inf
        length = min(RecommendingSettings().list_items, scores.shape[1])
        top = np.argpartition(-scores, length - 1, axis=1)[:, :length]
        return np.repeat(np.arange(len(users)), length), moment.directory.keys[top.ravel()]


@dataclass
class ALS(Implicit):
    factors: int
    regularization: float

    def train(self, crowd: csr_matrix) -> Any:
        model = AlternatingLeastSquares(
            self.factors, self.regularization, 4, iterations=8, num_threads=1, random_state=0
        )
        model.fit(crowd, show_progress=False)
        return model

    def scores(self, users: csr_matrix) -> Floats:
        return self.trained.recalculate_user(np.arange(users.shape[0]), users) @ self.trained.item_factors.T


@dataclass
class ItemKNN(Implicit):
    weighting: str
    neighbours: int

    def train(self, crowd: csr_matrix) -> Any:
        model = {"cosine": CosineRecommender, "bm25": BM25Recommender}[self.weighting](self.neighbours, num_threads=1)
        model.fit(crowd.astype(np.float64), show_progress=False)
        return model

    def scores(self, users: csr_matrix) -> Floats:
        return (users @ self.trained.similarity).toarray()


def grids(timeline: Timeline) -> Iterator[list[Lister]]:
    yield [RecentlyPopular(half_life) for half_life in (250, 500, 1000, 2000, 4000)]
    yield [ALS(timeline, *s) for s in itertools.product(WINDOWS, HISTORIES, (16, 64), (10.0, 100.0))]
    yield [ItemKNN(timeline, *s) for s in itertools.product(WINDOWS, HISTORIES, ("cosine", "bm25"), (20, 200))]


def tuned(timeline: Timeline, schedule: evaluation.Schedule) -> dict[str, Lister]:
    """The best of each grid, on a few periods spread over the file."""
    events = timeline.first_meetings
    period = events // schedule.refit_every
    chosen = ((np.arange(TUNING_PERIODS) + 0.5) * (period[-1] + 1) / TUNING_PERIODS).astype(int)
    events = evenly(events[np.isin(period, chosen)], TUNING_EVENTS)
    trials = [
        (period, [(moment, timeline.users_before(some), timeline.keys(some)) for moment, some in period.steps])
        for period in periods(timeline, events, schedule.refit_every, schedule.refresh_every)
    ]

    def hits(lister: Lister) -> int:
        total = 0
        for period, steps in trials:
            lister.refit(period, CrowdModel.empty())
            total += sum(hits_of(lister, *step).sum() for step in steps)
        return total

    winners = [max(grid, key=hits) for grid in grids(timeline)]
    print(*winners, sep="\n", flush=True)
    return dict(zip(("recently popular, tuned", "implicit ALS", "implicit item-kNN"), winners, strict=True))


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_settings(scoring=ScoringSettings, files=FileSettings)
def main(file: Path, scoring: ScoringSettings, files: FileSettings) -> None:
    warnings.filterwarnings("ignore", module="implicit")
    timeline, settings, schedule = (
        Timeline(read_site(file, files, scoring)),
        RecommendingSettings(),
        evaluation.Schedule(),
    )
    outcomes = evaluation.replay(
        timeline, settings, usual_listers(timeline, settings) | tuned(timeline, schedule), schedule
    )
    showing.print_hits(evaluation.hit_figures(timeline, outcomes), settings.list_items)
    showing.print_errors(evaluation.error_figures(timeline, outcomes, settings.options))


if __name__ == "__main__":
    main()
