"""The whole product on the stream workload, against peers that only count."""

from functools import partial

from benchmarks.harness import peers
from benchmarks.harness.bench import Bench
from benchmarks.harness.report import Figures, Report, Runs, Target, cells, column, microseconds, ratios, spread, table
from benchmarks.harness.service import backfill, inputs, warm_up
from benchmarks.harness.workload import Events, Shape, generate

FAUST_SHARE = 0.025
GOALS = {"Quix Streams": 5, "Kafka Streams": 1.25}


def measure(bench: Bench) -> Runs:
    events = generate(Shape().times(bench.size))
    few = events.head(round(len(events) * FAUST_SHARE))
    warm_up(bench)
    with inputs(bench, events) as source, inputs(bench, few) as short, inputs(bench, few.head(100)) as start:
        contenders = {"herdless": partial(backfill, bench, source, events)}
        if not bench.options.alone:
            contenders |= {
                "Quix Streams": partial(peers.python_job(bench, "quix_counts.py").run, bench, source, events),
                "Faust with Tables": partial(
                    _net, bench, peers.python_job(bench, "faust_counts.py"), short, start, few
                ),
                "Kafka Streams": partial(peers.kafka_streams(bench).run, bench, source, events),
            }
        return bench.interleave(contenders, 3)


def _net(bench: Bench, job: peers.Job, source: str, start: str, events: Events) -> Figures:
    """Less a run on the first hundred events, as start-up would be much of so short a run."""
    whole, fixed = job.run(bench, source, events), job.run(bench, start, events.head(100))
    return {name: value - fixed[name] for name, value in whole.items()} | {"megabytes": whole["megabytes"]}


def report(runs: Runs) -> Report:
    ours = runs["herdless"]
    targets = [
        Target(
            f"Events per CPU-second, against {peer}", ratios(microseconds(runs[peer]), microseconds(ours)), "x", goal
        )
        for peer, goal in GOALS.items()
        if peer in runs
    ]
    targets += [
        Target("Peak memory of a worker's three processes", column(ours, "megabytes"), " MB", most=1000),
        Target("Redis memory per rating, all tables", column(ours, "redis_bytes"), " bytes", most=120),
    ]
    contenders = table(
        ["", "Events", "Events per CPU-second", "CPU, s", "Wall, s", "Broker's CPU, s", "Peak memory, MB"],
        [
            [
                name,
                *cells(own, "events"),
                spread(ratios(column(own, "events"), column(own, "cpu"))),
                *cells(own, "cpu", "wall", "broker_cpu", "megabytes"),
            ]
            for name, own in runs.items()
        ],
    )
    parts = {
        "Every item's final histogram published, s": "counted_wall",
        "Scores complete, refitted too, s": "scored_wall",
        "Recommendation lists published": "lists",
        "CPU of the agents' process, s": "agents_cpu",
        "CPU of the refit and HTTP processes, s": "children_cpu",
        "CPU of Redis, s": "redis_cpu",
    }
    details = table(["herdless", ""], [[what, *cells(ours, name)] for what, name in parts.items()])
    return Report(f"{contenders}\n\n{details}", targets)
