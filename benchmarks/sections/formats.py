"""What each format of a site's own topics costs, through the whole worker."""

import json
from contextlib import ExitStack
from functools import partial

from confluent_kafka.schema_registry import SchemaRegistryClient

from benchmarks.harness.bench import Bench
from benchmarks.harness.broker import KINDS
from benchmarks.harness.formats import FORMS, Form
from benchmarks.harness.report import Figures, Report, Runs, Target, cells, ratios, spread, table
from benchmarks.harness.service import Service, backfill, inputs
from benchmarks.harness.workload import Events, Shape, generate
from benchmarks.sections.scaling import START, net_cost
from tests.support.registry import small_registry

SHARE = 0.25
"""Of the stream workload."""
WITH_TARGET = [name for name in FORMS if name not in ("JSON", "Protobuf")]


def measure(bench: Bench) -> Runs:
    events, contenders = generate(Shape().times(SHARE * bench.size)), {}
    with ExitStack() as stack:
        url = stack.enter_context(small_registry()).url
        for name, form in FORMS.items():
            prefix, size = stack.enter_context(bench.prefix()), 0
            bench.broker.create_inputs(prefix)
            for kind in KINDS:
                records = form.records(events, kind, SchemaRegistryClient({"url": url}))
                bench.broker.produce_records(f"{prefix}.{kind}", records)
                size += sum(len(key or b"") + len(value) for key, value in records)
            contenders[name] = partial(_backfill, bench, form, prefix, url, events, size)
        few = events.head(100)
        contenders[START] = partial(backfill, bench, stack.enter_context(inputs(bench, few)), few)
        return bench.interleave(contenders, 2)


def _backfill(bench: Bench, form: Form, prefix: str, registry: str, events: Events, size: int) -> Figures:
    sources = json.dumps([form.source(f"{prefix}.{kind}", kind) for kind in KINDS])
    with Service(bench, prefix, topics=(), sources=sources, schema_registry=registry) as service:
        return service.backfill(events) | {"events": len(events), "record_bytes": size / len(events)}


def report(runs: Runs) -> Report:
    net = {name: list(map(net_cost, runs[name], runs[START], strict=True)) for name in FORMS}
    costs = {name: ratios(net[name], net["JSON"]) for name in FORMS}
    rows = [
        [
            name,
            spread(net[name]),
            spread(costs[name], "x"),
            *cells(runs[name], "record_bytes", "redis_bytes", "megabytes"),
        ]
        for name in FORMS
    ]
    headings = ["", "CPU per event, µs", "Against JSON", "Record, bytes", "Redis per rating, bytes", "Peak memory, MB"]
    targets = [Target(f"CPU per event of {name}, against plain JSON", costs[name], "x", most=2) for name in WITH_TARGET]
    return Report(table(headings, rows), targets)
