"""How the cost of an event changes with the users, the items, one item's history, and skew."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from benchmarks.harness.bench import Bench
from benchmarks.harness.report import Figures, Report, Runs, Target, cells, ratios, spread, table
from benchmarks.harness.service import Service, backfill, inputs
from benchmarks.harness.workload import (
    HOT_ITEM,
    Events,
    Shape,
    earlier_ratings,
    generate,
    with_hot_item,
    without_hot_item,
)

SHARE = 0.25
"""Of the stream workload."""
CLOCK_TICK = 0.01
START, BASE, CONTROL = "Start-up: 100 events", "The workload", "That history on an idle item"
USERS, ITEMS, HISTORY = "10 times the users", "10 times the items", "10 times the busiest item's history"
HOT = "Half of all events on one item"
SPREAD, LARGER = "Those raters on the usual items", "10 times the users, items and events"
LONGEST = "The hot item at full size"
AGAINST = {USERS: BASE, ITEMS: BASE, HOT: BASE, HISTORY: CONTROL}
"""The targets."""
BESIDE = {LARGER: BASE, HOT: SPREAD}
"""Comparisons in which both sides publish as many lists per event."""


def measure(bench: Bench) -> Runs:
    shape = Shape().times(SHARE * bench.size)
    events = generate(shape)
    extra = 9 * events.filter(item=HOT_ITEM)["rating"].count()
    fresh = {
        START: events.head(100),
        BASE: events,
        USERS: generate(replace(shape, users=10 * shape.users)),
        ITEMS: generate(replace(shape, items=10 * shape.items)),
        HOT: (hot := with_hot_item(shape)),
        SPREAD: without_hot_item(hot),
        LARGER: generate(shape.times(10)),
        LONGEST: with_hot_item(shape.times(1 / SHARE)),
    }
    preloaded = {
        name: partial(_preloaded, bench, earlier_ratings(np.full(extra, item), shape.users), events)
        for name, item in [(HISTORY, HOT_ITEM), (CONTROL, shape.items)]
    }
    return bench.interleave({name: partial(_fresh, bench, each) for name, each in fresh.items()} | preloaded, 1)


def _fresh(bench: Bench, events: Events) -> Figures:
    with inputs(bench, events) as source:
        return backfill(bench, source, events)


def _preloaded(bench: Bench, earlier: Events, events: Events) -> Figures:
    with inputs(bench, earlier) as source, Service(bench, source) as service:
        service.start_worker()
        service.settle()
        service.stop_workers()
        bench.broker.produce(source, events)
        return service.backfill(pl.concat([earlier, events])) | {"events": len(events)}


def net_cost(run: Figures, start: Figures) -> float:
    """In microseconds per event. A small trial can cost no more than the start-up."""
    return 1e6 * max(run["cpu"] - start["cpu"], CLOCK_TICK) / run["events"]


def report(runs: Runs) -> Report:
    costs = {
        name: [net_cost(run, start) for run, start in zip(own, runs[START], strict=True)] for name, own in runs.items()
    }
    rows = [
        [
            name,
            *cells(own, "events", "lists", "cpu"),
            "" if name == START else spread(costs[name]),
            *cells(own, "scored_wall", "wall", "megabytes"),
        ]
        for name, own in runs.items()
    ]
    headings = ["", "Events", "Lists", "CPU, s", "Net µs per event", "Scores complete, s", "Wall, s", "Peak memory, MB"]
    targets = [
        Target(f"Cost per event with {name.lower()}", ratios(costs[name], costs[other]), "x", most=1.5)
        for name, other in AGAINST.items()
    ]
    highest = max(run["megabytes"] for own in runs.values() for run in own)
    targets.append(Target("Peak memory of a worker, in the worst of those", [highest], " MB", most=1000))
    beside = [[name, other, spread(ratios(costs[name], costs[other]), "x")] for name, other in BESIDE.items()]
    return Report(f"{table(headings, rows)}\n\n{table(['', 'Against', 'Cost per event'], beside)}", targets)
