"""The API's routes on settled tables, beside the one that does nothing."""

from functools import partial
from urllib.request import urlopen

import numpy as np
import polars as pl

from benchmarks.harness.bench import Bench
from benchmarks.harness.report import Figures, Report, Runs, Target, cells, column, ratios, table
from benchmarks.harness.service import Service, inputs
from benchmarks.harness.workload import FIRST_MS, YEAR_MS, Events, Shape, generate
from benchmarks.harness.wrk import Paths, Wrk

CONNECTIONS, SECONDS = 16, 3
CAMPAIGNS, CAMPAIGN_RATINGS = 20, 200
LIVE, SCORE, LIST = "`/health/live`", "An item's score", "A user's list"
UNCACHED = "An item's score, never asked for before"


def measure(bench: Bench) -> Runs:
    shape = Shape().times(bench.size / 4)
    events = pl.concat([generate(shape), _campaigns(shape.users)])
    items, users = shape.items, shape.users
    main = {
        LIVE: Paths("/health/live"),
        SCORE: Paths("/v1/items/i#/score", items),
        LIST: Paths("/v1/users/u#/recommendations", users),
    }
    others = {
        "A user's list in one category": Paths("/v1/users/u#/recommendations?category=category-3", users),
        "A visitor's list, after 3 items": Paths("/v1/recommendations?" + "&".join(["items=i#"] * 3), items),
        "Similar items": Paths("/v1/items/i#/similar", items),
        "50 scores at once": Paths("/v1/scores?" + "&".join(["ids=i#"] * 50), items),
        "The top 20": Paths("/v1/top"),
        "20 alerts": Paths("/v1/alerts"),
    }
    with inputs(bench, events) as source, Service(bench, source) as service:
        wrk = Wrk(service, port := service.start_worker())
        service.settle()
        # A route's first request loads its code.
        for paths in (main | others).values():
            urlopen(f"http://127.0.0.1:{port}{paths.pattern.replace('#', '0')}").close()
        uncached = wrk.ask(Paths(main[SCORE].pattern, items, in_turn=True), CONNECTIONS, SECONDS)
        # This asks for every score, so that all repetitions start alike.
        wrk.ask(Paths(others["50 scores at once"].pattern, items, in_turn=True), 1, 2)
        runs = bench.interleave({name: partial(_both_ways, wrk, paths, SECONDS) for name, paths in main.items()}, 3)
        runs[UNCACHED] = [uncached]
        return runs | bench.interleave({name: partial(_both_ways, wrk, paths, 1) for name, paths in others.items()}, 1)


def _campaigns(first_user: int) -> Events:
    """On each of the most popular items, new users give one star, a second apart."""
    turn = np.arange(CAMPAIGNS * CAMPAIGN_RATINGS)
    times = FIRST_MS + YEAR_MS + 1000 * (turn // CAMPAIGNS)
    return pl.DataFrame(
        {"user": first_user + turn, "item": turn % CAMPAIGNS, "rating": turn * 0 + 1, "timestamp": times}
    )


def _both_ways(wrk: Wrk, paths: Paths, seconds: int) -> Figures:
    return wrk.ask(paths, CONNECTIONS, seconds) | {"alone": wrk.ask(paths, 1, 1)["p50"]}


def report(runs: Runs) -> Report:
    def percent_of_live(name: str) -> list[float]:
        rates = column(runs[name], "rate")
        return [100 * share for share in ratios(rates, column(runs[LIVE], "rate")[: len(rates)])]

    figures = table(
        ["", "Requests a second", "CPU per request, µs", "p99, ms", "Alone, p50, ms"],
        [
            [name, *cells(own, "rate", "cpu", "p99"), *(cells(own, "alone") if "alone" in own[0] else [""])]
            for name, own in runs.items()
        ],
    )
    targets = [
        Target(f"{name}: its rate over HTTP against {LIVE}'s", percent_of_live(name), "%", least)
        for name, least in ((SCORE, 33.3), (UNCACHED, 33.3), (LIST, 12.5))
    ]
    return Report(
        figures, [*targets, Target(f"{LIST} over HTTP, alone, p50", column(runs[LIST], "alone"), " ms", most=2)]
    )
