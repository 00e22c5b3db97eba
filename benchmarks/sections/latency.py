"""From an event to its published score, and HTTP's response times, under steady traffic on loaded tables."""

import asyncio
import gc
import json
import sys
import time
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from benchmarks.harness import prober
from benchmarks.harness.bench import Bench
from benchmarks.harness.processes import running
from benchmarks.harness.report import Figures, Report, Runs, Target, cells, column, table
from benchmarks.harness.service import Service, inputs
from benchmarks.harness.traffic import Traffic
from benchmarks.harness.workload import Events, Shape, generate, published_form

RATE = 10_000
WARMING, WINDOW = 3, 8
"""Seconds."""
STEADY, REFITTING = "Steady", "During refits"
MEASURES = {
    "event": ("Event to published score", 500),
    "score": ("Score over HTTP", 20),
    "recommendations": ("Recommendations over HTTP", 20),
}
"""With the target for each one's 99th percentile, in milliseconds."""


def measure(bench: Bench) -> Runs:
    phases, rate = [STEADY, REFITTING] * (bench.options.repeat or 3), bench.scaled(RATE)
    shape, seconds = Shape().times(bench.size), WARMING + WINDOW * len(phases)
    events = generate(replace(shape, events=shape.events + rate * seconds))
    earlier, live = events.head(shape.events), events.slice(shape.events)
    paths = _write_paths(earlier, round(2 * seconds / prober.INTERVAL), bench.folder)
    with inputs(bench, earlier) as source, Service(bench, source) as service:
        port = service.start_worker()
        service.settle()
        traffic = Traffic(bench.broker, source, service.connection.topic("scores"), earlier, live, rate)
        with running([sys.executable, "-I", prober.__file__, port, paths], bench.folder) as asking:
            windows = asyncio.run(_drive(service, traffic, phases))
            if asking.child.status:
                raise asking.failure()
            asking.child.kill()
            answers = pl.read_csv(asking.log, separator=" ", has_header=False, new_columns=["kind", "due", "delay"])
    delays = pl.concat([traffic.delays().with_columns(kind=pl.lit("event")), answers], how="diagonal")
    runs: Runs = {STEADY: [], REFITTING: []}
    for place, (phase, figures) in enumerate(zip(phases, windows, strict=True)):
        first = traffic.began + WARMING + place * WINDOW
        within = delays.filter(pl.col("due").is_between(first, first + WINDOW))
        runs[phase].append(figures | _percentiles(within) | {"rate": rate, "lateness": 1000 * traffic.lateness})
    return runs


def _write_paths(events: Events, count: int, folder: Path) -> Path:
    """Items are asked for as often as they are rated."""
    rows = published_form(events.drop_nulls().sample(count // 2, with_replacement=True, seed=0))
    pairs = rows.select(
        pl.format("/v1/items/{}/score", "item_id").alias("item"), pl.format("/v1/users/{}/recommendations", "user_id")
    )
    (file := folder / "paths.json").write_text(json.dumps(list(chain.from_iterable(pairs.rows()))))
    return file


async def _drive(service: Service, traffic: Traffic, phases: list[str]) -> list[Figures]:
    """Give the refits asked for and the cores used in each window."""
    fits, began, windows = service.tables().fits, time.time() + 1, []
    # The subscriber keeps every record, and a full collection would be counted as delay.
    gc.disable()
    try:
        sending = asyncio.create_task(traffic.run(began))
        await asyncio.sleep(1 + WARMING)
        for place, phase in enumerate(phases, 1):
            before, refits = await asyncio.to_thread(service.cpu), 0
            while time.time() < began + WARMING + place * WINDOW:
                if phase == REFITTING and fits.latest().request >= fits.requested():
                    fits.request()
                    refits += 1
                await asyncio.sleep(0.1)
            used = await asyncio.to_thread(service.cpu)
            windows.append({"refits": refits, "cores": (used["cpu"] - before["cpu"]) / WINDOW})
        await sending
    finally:
        gc.enable()
    return windows


def _percentiles(delays: pl.DataFrame) -> Figures:
    return {
        f"{kind}_p{percent}": 1000 * delays.filter(kind=kind)["delay"].quantile(percent / 100)
        for kind in MEASURES
        for percent in (50, 99)
    }


def report(runs: Runs) -> Report:
    rows = {f"{what}, p{p}, ms": f"{kind}_p{p}" for kind, (what, _) in MEASURES.items() for p in (50, 99)}
    rows |= {"Events per second": "rate", "Refits asked for": "refits", "Cores used by herdless and Redis": "cores"}
    rows["The generator's worst lateness in the run, ms"] = "lateness"
    figures = table(
        ["", *runs], [[what, *(cells(own, name)[0] for own in runs.values())] for what, name in rows.items()]
    )
    targets = [
        Target(f"{what}, p99, {phase.lower()}", column(own, f"{kind}_p99"), " ms", most=most)
        for kind, (what, most) in MEASURES.items()
        for phase, own in runs.items()
    ]
    return Report(figures, targets)
