"""`herdless score` at the scale of the HEARD paper's Table 1."""

from benchmarks.harness.bench import Bench
from benchmarks.harness.files import cached_csv
from benchmarks.harness.processes import HERDLESS
from benchmarks.harness.report import Report, Runs, Target, cells, column, table
from benchmarks.harness.workload import Shape, long_tail, published_form
from benchmarks.sections.score import timed_scoring

SHAPE = Shape(events=28_000_000, items=1_800_000, users=6_000_000)
CATEGORIES = 4


def measure(bench: Bench) -> Runs:
    shape, out = SHAPE.times(bench.size), bench.folder / "scores.csv"
    file = cached_csv(f"paper-{shape.events}", lambda: published_form(long_tail(shape), CATEGORIES))
    command, sizes = [HERDLESS, "score", file, "--out", out], {"ratings": shape.events, "items": shape.items}
    return bench.interleave({"herdless": lambda: timed_scoring(command, out, shape.items) | sizes}, 1)


def report(runs: Runs) -> Report:
    own = runs["herdless"]
    gigabytes = [megabytes / 1000 for megabytes in column(own, "megabytes")]
    return Report(
        table(
            ["Ratings", "Items", "Wall, s", "CPU, s", "Peak memory, MB"],
            [cells(own, "ratings", "items", "wall", "cpu", "megabytes")],
        ),
        [Target("Peak memory of `herdless score` at the HEARD paper's scale", gigabytes, " GB", most=8)],
    )
