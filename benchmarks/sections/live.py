"""What steady traffic costs and how soon it shows, on loaded tables, against Kafka Streams at about the same delay."""

from dataclasses import replace

from benchmarks.harness import peers
from benchmarks.harness.bench import Bench
from benchmarks.harness.processes import cpu_seconds, running
from benchmarks.harness.report import Figures, Report, Runs, Target, cells, column, number, ratios, table
from benchmarks.harness.service import Service, decode_score, inputs
from benchmarks.harness.traffic import WARMING, Traffic
from benchmarks.harness.workload import Events, Shape, generate
from herdless.settings.service import WorkerSettings
from herdless.stack.cache import console

RATES, SECONDS, REPETITIONS = (100, 10_000), 10, 3
HIGH_RATE, HIGH_SECONDS, HIGH_P99 = 40_000, 60, 1000
ATTEMPTS = (1, 0.5, 0.25)
"""Shares of HIGH_RATE, tried in turn until one holds."""
COMMIT_MS = 100
OURS, PEER, HIGH, REFIT = "herdless", "Kafka Streams", "highest", "refit"


def measure(bench: Bench) -> Runs:
    shape, repetitions = Shape().times(bench.size), bench.options.repeat or REPETITIONS
    plan = [(usual, max(min(RATES), bench.scaled(usual))) for usual in RATES for _ in range(repetitions)]
    steady = sum(rate for _, rate in plan) * (WARMING + SECONDS)
    high = round(bench.scaled(HIGH_RATE) * sum(ATTEMPTS) * (WARMING + HIGH_SECONDS))
    events = generate(replace(shape, events=shape.events + steady + high))
    runs = _ours(bench, events, shape.events, plan)
    return runs if bench.options.alone else runs | _peer(bench, events, shape.events, plan)


def _ours(bench: Bench, events: Events, loaded: int, plan: list[tuple[int, int]]) -> Runs:
    def used() -> Figures:
        lists = sum(beat.published.get("recommendations", 0) for beat in tables.control.heartbeats())
        return service.cpu() | {"lists": lists}

    def count_in(_: bytes, value: bytes) -> tuple[str, int]:
        score = decode_score(value)
        return score.item_id, sum(score.histogram)

    with inputs(bench, events.head(loaded)) as source, Service(bench, source) as service:
        service.start_worker()
        service.settle()
        tables, runs = service.tables(), Runs()
        traffic = Traffic(
            bench.broker, source, events, loaded, service.connection.topic("scores"), count_in, False, used
        )
        for usual, rate in plan:
            if usual != min(RATES) and REFIT not in runs:
                before = service.cpu()
                service.settle()
                runs[REFIT] = [{name: now - before[name] for name, now in service.cpu().items()}]
            runs.setdefault(f"{OURS} {usual}", []).append(_said(traffic.run(rate, SECONDS)))
        for share in ATTEMPTS:
            service.settle()
            figures = _said(traffic.run(round(share * bench.scaled(HIGH_RATE)), HIGH_SECONDS))
            runs.setdefault(HIGH, []).append(figures)
            if figures["p99"] < HIGH_P99:
                break
        return runs


def _peer(bench: Bench, events: Events, loaded: int, plan: list[tuple[int, int]]) -> Runs:
    job, broker, earlier = peers.kafka_streams(bench), bench.broker, events.head(loaded)

    def used() -> Figures:
        return {"cpu": cpu_seconds(process.child.pid), "broker_cpu": cpu_seconds(broker.pid)}

    def count_in(key: bytes, value: bytes) -> tuple[str, int] | None:
        return (key.decode(), sum(job.decode(value))) if key.startswith(b"i") else None

    with inputs(bench, earlier) as source, bench.prefix() as name, bench.scratch() as folder:
        command = [*job.command, broker.address, name, source, peers.updates_of(earlier), COMMIT_MS]
        with running(command, folder) as process:
            process.wait_for_line("warm")
            (changelog,), runs = broker.topics(name, "changelog"), Runs()
            traffic = Traffic(broker, source, events, loaded, changelog, count_in, True, used)
            for usual, rate in plan:
                runs.setdefault(f"{PEER} {usual}", []).append(_said(traffic.run(rate, SECONDS)))
            return runs


def _said(figures: Figures) -> Figures:
    console.print("  " + ", ".join(f"{what} {value:.3g}" for what, value in figures.items()))
    return figures


def report(runs: Runs) -> Report:
    low, high = (runs[f"{OURS} {rate}"] for rate in RATES)
    refits = _all_cores(runs[REFIT])[0] / WorkerSettings().refit_interval
    targets = [
        Target(
            "At 100 a second, cores with Redis, the broker and refits",
            [cores + refits for cores in _all_cores(low)],
            "",
            most=0.3,
        ),
        Target("At 100 a second, p99 to a published score", column(low, "p99"), " ms", most=250),
        Target("At 10,000 a second, cores with Redis", column(high, "cpu"), "", most=0.5),
        Target("At 10,000 a second, p99 to a published score", column(high, "p99"), " ms", most=200),
    ]
    targets += [
        Target(
            f"At {rate:,} a second, CPU against Kafka Streams', with the broker",
            ratios(_all_cores(runs[f"{OURS} {rate}"]), _all_cores(runs[f"{PEER} {rate}"])),
            "x",
            most=1,
        )
        for rate in RATES
        if f"{PEER} {rate}" in runs
    ]
    held = max([run["rate"] for run in runs[HIGH] if run["p99"] < HIGH_P99], default=0)
    targets.append(Target("Rate held for a minute with p99 under 1 s", [held], " a second", least=HIGH_RATE))
    groups = [(who, runs[name]) for rate in RATES for who in (OURS, PEER) if (name := f"{who} {rate}") in runs]
    groups += [(f"{OURS}, for a minute", [run]) for run in runs[HIGH]]
    rows = [
        [
            who,
            *cells(own, "rate", "cpu", "broker_cpu", "p50", "p99"),
            *(cells(own, "lists") if "lists" in own[0] else [""]),
        ]
        for who, own in groups
    ]
    headings = ["", "Events a second", "Cores", "Broker's cores", "p50, ms", "p99, ms", "Lists a second"]
    note = f"A refit, with all that is published after it, adds {number(refits)} cores at the default interval."
    return Report(f"{table(headings, rows)}\n\n{note}", targets)


def _all_cores(runs: list[Figures]) -> list[float]:
    return [run["cpu"] + run["broker_cpu"] for run in runs]
