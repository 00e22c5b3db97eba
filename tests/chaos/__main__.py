"""`make chaos`: every fault at every step, under load, and then a comparison with an independent calculation."""

import random
import shutil
import signal
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import click

from tests.chaos.runs import full_schedule, run
from tests.chaos.traffic import Traffic
from tests.chaos.traps import NO_OFFSET_CHECK
from tests.support.brokers import STOCK, running_brokers

BROKER_OPTIONS = STOCK | {"broker.heartbeat.interval.ms": "1000", "broker.session.timeout.ms": "6000"}


@click.command(help=__doc__)
@click.option("--seed", default=1, show_default=True, help="Of the events, and of the faults' order and timing.")
@click.option("--faults", default=300, show_default=True)
@click.option("--brokers", default=3, show_default=True)
@click.option("--events", default=200_000, show_default=True, help="Send at least so many.")
@click.option("--only", metavar="KIND", multiple=True, help="Keep only faults of this kind, such as kill or freeze.")
@click.option("--no-offset-check", is_flag=True, help="Let item shards apply repeats. The run must then fail.")
def main(seed, faults, brokers, events, only, no_offset_check):
    schedule = [fault for fault in full_schedule(random.Random(seed), faults) if not only or fault[0] in only]
    folder, began = Path(tempfile.mkdtemp(prefix="herdless-chaos-")), time.monotonic()
    print(f"Logs are in {folder}, which is kept if the run fails.")
    sys.stdout.reconfigure(line_buffering=True)
    interrupted = threading.Event()

    def on_interrupt(*_):
        print("Checking after this fault. Ctrl-C again stops at once.")
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, on_interrupt)
    with running_brokers(folder, brokers, BROKER_OPTIONS) as kafka:
        traffic, variables = Traffic(seed, users=5000, items=300), {NO_OFFSET_CHECK: "1" * no_offset_check}
        outcome = run(
            folder,
            kafka,
            traffic,
            schedule,
            seed=seed,
            events=events,
            shards=3,
            enough=interrupted.is_set,
            variables=variables,
        )

    print(f"\n{outcome.faults.total()} faults over {outcome.events:,} events in {time.monotonic() - began:.0f} s")
    for kind, count in outcome.faults.most_common():
        print(f"{count:5} {kind.replace('_', ' ')}")
    if times := outcome.recoveries:
        print(f"Recovery from a killed worker: median {statistics.median(times):.1f} s, longest {max(times):.1f} s")
    if outcome.problems:
        sys.exit("\n".join(["FAILED", *outcome.problems]))
    print("Nothing was lost or counted twice, and no stale record followed a newer one.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
