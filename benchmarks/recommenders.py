"""Race our lists against SASRec and the simple rivals, with what each costs to train.

\b
    python3.12 -m venv /tmp/sasrec && /tmp/sasrec/bin/pip install -r benchmarks/requirements-recommenders.txt
    .venv/bin/python -m benchmarks.recommenders ratings.csv --python /tmp/sasrec/bin/python

As in SASRec's paper, each user's last ratings are hidden and every method is trained once on the rest. Each hidden
rating that is a like is then asked for, given the user's ratings before it. A rival's settings, and SASRec's number of
epochs, are the best on those very ratings, which favours them.
"""

import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import polars as pl

from herdless.cli.options import with_settings
from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.baselines import liking_of_level
from herdless.engine.site import Site
from herdless.evaluation.hits import our_methods
from herdless.evaluation.means import Mean
from herdless.evaluation.replay import Timeline, periods
from herdless.evaluation.rivals import rivals
from herdless.events.batches import Ratings
from herdless.events.texts import Texts
from herdless.files.reading import read_site
from herdless.settings.files import FileSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scoring import ScoringSettings
from herdless.terminal.printing import print_table
from herdless_models.arrays import Bools, Ints, Keys, owners

HIDDEN = 5
"""Ratings of each user who has more than twice as many."""
Lists = tuple[Ints, Keys]


def hidden_events(timeline: Timeline) -> Bools:
    lengths, order = np.bincount(timeline.user), np.argsort(timeline.user, kind="stable")
    later = np.cumsum(lengths)[timeline.user] - 1 - np.argsort(order)
    return (later < HIDDEN) & (lengths[timeline.user] > 2 * HIDDEN)


def only(timeline: Timeline, events: Ints) -> Timeline:
    """Equal times are spread by microseconds, so that the order stays the timeline's."""
    site, item = timeline.site, timeline.item[events]
    users, times = Texts(timeline.user[events], site.activity.names), timeline.time[events]
    times = times + np.arange(len(times)) - np.searchsorted(times, times)
    about = site.directory.name[item], site.directory.category[item]
    return Timeline(Site(site.scoring, Ratings(users, *about, times, timeline.level[events].astype(np.uint8))))


def sasrec(python: Path, rounds: int, whole: Timeline, known: Activity, asked: Activity) -> list[tuple[Lists, float]]:
    """Its lists and CPU seconds after each round of epochs."""
    directory = whole.site.directory
    with TemporaryDirectory() as folder:
        for name, users in ("known", known), ("asked", asked):
            events = pl.DataFrame({"user_id": owners(users.starts), "item_id": directory.find(users.item)})
            events.write_csv(Path(folder, f"{name}.csv"))
        command = [python, Path(__file__).parent / "peers/sasrec.py", folder, str(rounds)]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return [((np.array(r["user_id"]), directory.keys[r["item_id"]]), r["seconds"]) for r in map(json.loads, lines)]


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--python", type=click.Path(exists=True, path_type=Path), help="That of the environment with RecTools.")
@click.option("--rounds", default=5, show_default=True, help="Of ten epochs each, for SASRec.")
@with_settings(scoring=ScoringSettings, files=FileSettings)
def main(file: Path, python: Path | None, rounds: int, scoring: ScoringSettings, files: FileSettings) -> None:
    whole, settings = Timeline(read_site(file, files, scoring)), RecommendingSettings()
    hidden = hidden_events(whole)
    known = only(whole, np.flatnonzero(~hidden))
    events = np.flatnonzero(hidden & (liking_of_level(whole.level, scoring.scale.levels) == 1))
    asked, taken = whole.users_before(events), whole.keys(events)
    (period,) = periods(known, np.array([len(known)]), len(known), 1)

    period.fitted(known, settings)  # Compiling is not training.
    began, model = time.process_time(), period.fitted(known, settings)
    ours, results = time.process_time() - began, {}
    for name, variants in (our_methods(known, settings) | rivals(known, settings)).items():
        for lister in variants:
            lister.refit(period, model)
        seconds = ours if name.startswith(settings.policy) else None
        results[name] = [(lister.lists(period.start, asked), seconds) for lister in variants]
    if python:
        results["SASRec"] = sasrec(python, rounds, whole, period.crowd, asked)

    def hits(lists: Lists) -> Bools:
        return np.bincount(lists[0][lists[1] == taken[lists[0]]], minlength=len(taken)) > 0

    rows, first = [], hits(next(iter(results.values()))[0][0])
    for name, tries in results.items():
        lists, seconds = max(tries, key=lambda each: hits(each[0]).sum())
        rate, gap = (Mean.of(100.0 * hits(lists) - less, whole.user[events]) for less in (0, 100 * first))
        rows.append([name, rate.shown(decimals=2), gap.shown(decimals=2), seconds])
    headings = ["method", "liked, %", "against the first", "CPU seconds to train"]
    print_table(headings, rows, f"Next item in the top 10, over {len(events):,} ratings")
    if python:
        print("SASRec after each round:", *(f"{100 * hits(lists).mean():.2f}" for lists, _ in results["SASRec"]))


if __name__ == "__main__":
    main()
