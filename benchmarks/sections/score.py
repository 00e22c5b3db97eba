"""`herdless score`, as a whole process, against pandas's mean by item."""

from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.harness import peers
from benchmarks.harness.bench import Bench
from benchmarks.harness.files import ratings_file
from benchmarks.harness.processes import HERDLESS, Command, timed
from benchmarks.harness.report import Figures, Report, Runs, Target, cells, column, ratios, spread, table
from benchmarks.sections.commands import warm_up
from herdless.errors import HerdlessError

SIZES = {"1 million": (1_000_000, 3, 10), "10 million": (10_000_000, 3, 3)}
"""The ratings, the repetitions, and how many times pandas's time is allowed."""
OURS, PLAIN, TUNED = "herdless score", "pandas", "pandas, two columns through Arrow"


def measure(bench: Bench) -> Runs:
    runs, pandas = {}, [peers.python(bench), peers.PEERS / "pandas_means.py"]
    out = bench.folder / "means.csv"
    warm_up(bench, "score")
    for size, (ratings, repetitions, _) in SIZES.items():
        file = ratings_file(bench.scaled(ratings))
        items = pl.scan_csv(file).select(pl.col("item_id").n_unique()).collect().item()
        commands = {
            OURS: [HERDLESS, "score", file, "--out", out],
            PLAIN: [*pandas, file, out, "plain"],
            TUNED: [*pandas, file, out, "tuned"],
        }
        contenders = {f"{size}: {name}": partial(timed_scoring, each, out, items) for name, each in commands.items()}
        runs |= bench.interleave(contenders, repetitions)
    return runs


def timed_scoring(command: Command, out: Path, items: int) -> Figures:
    out.unlink(missing_ok=True)
    figures = timed(command, out.parent)
    if pl.scan_csv(out).select(pl.len()).collect().item() != items:
        raise HerdlessError(f"{command[0]} did not write a row for each of the {items:,} items")
    return figures


def report(runs: Runs) -> Report:
    rows, targets = [], []
    for size, (_, _, most) in SIZES.items():
        walls = {name: column(runs[f"{size}: {name}"], "wall") for name in (OURS, PLAIN, TUNED)}
        for name, wall in walls.items():
            ratio = "" if name == OURS else spread(ratios(walls[OURS], wall), "x")
            rows.append([size, name, *cells(runs[f"{size}: {name}"], "wall", "cpu", "megabytes"), ratio])
        what = f"Time of `herdless score` on {size} ratings, against pandas"
        targets.append(Target(what, ratios(walls[OURS], walls[PLAIN]), "x", most=most))
    return Report(table(["Ratings", "", "Wall, s", "CPU, s", "Peak memory, MB", "herdless takes"], rows), targets)
