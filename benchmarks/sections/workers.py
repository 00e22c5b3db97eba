"""How the work divides over one and two workers."""

from functools import partial

from benchmarks.harness.bench import Bench
from benchmarks.harness.report import Report, Runs, cells, column, ratios, spread, table
from benchmarks.harness.service import backfill, inputs
from benchmarks.harness.workload import Shape, generate

SHARE = 0.5
"""Of the stream workload."""


def measure(bench: Bench) -> Runs:
    events = generate(Shape().times(SHARE * bench.size))
    with inputs(bench, events) as source:
        return bench.interleave({str(count): partial(backfill, bench, source, events, count) for count in (1, 2)}, 1)


def report(runs: Runs) -> Report:
    rows = [
        [
            count,
            spread(ratios(column(own, "events"), column(own, "wall"))),
            *cells(own, "events", "wall", "cpu", "agents_cpu", "busiest_cpu"),
        ]
        for count, own in runs.items()
    ]
    headings = ["Workers", "Events per second", "Events", "Wall, s", "CPU, s", "Agents' CPU, s", "The busiest's, s"]
    return Report(table(headings, rows))
