"""`make soak`: a steady load over a fixed set of users and items, under which a worker's memory must stay flat."""

import shutil
import statistics
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import click
import numpy as np

from tests.chaos.load import Load
from tests.chaos.rig import Rig
from tests.chaos.traffic import Traffic
from tests.chaos.verdict import faults_in
from tests.support.servers import running_kafka, running_redis

USERS, ITEMS = 1000, 100
FILL = 400_000
"""Events sent first, after which nearly every user has rated every item and the tables no longer grow."""
PARTS = 5
SLACK_SHARE, SLACK_MEGABYTES = 0.05, 5


def names_of(worker):
    agents, *children = worker.processes()
    return {"agents": agents} | {"refit" if "refitter" in child.cmdline()[-1] else "http": child for child in children}


def sample(worker, seconds):
    """Resident megabytes of each process, once a second, while its pages are being asked for."""
    processes, end = names_of(worker), time.monotonic() + seconds
    sizes = {name: [] for name in processes}
    while time.monotonic() < end:
        number = len(sizes["agents"])
        for path in "/metrics", f"/v1/items/i{number % ITEMS}/score", f"/v1/users/u{number % USERS}/recommendations":
            urllib.request.urlopen(worker.url + path, timeout=60).close()
        for name, process in processes.items():
            sizes[name].append(process.memory_info().rss / 1e6)
        time.sleep(1)
    return sizes


def medians(sizes):
    return [statistics.median(part) for part in np.array_split(sizes, PARTS)]


@click.command(help=__doc__)
@click.option("--minutes", default=15.0, show_default=True)
@click.option("--rate", default=1000, show_default=True, help="Events a second.")
def main(minutes, rate):
    folder, traffic = Path(tempfile.mkdtemp(prefix="herdless-soak-")), Traffic(1, USERS, ITEMS, fixed=True)
    print(f"Logs are in {folder}, which is kept if the run fails.", flush=True)
    with (
        running_kafka(folder / "kafka") as kafka,
        running_redis(folder / "redis", {"appendonly": "no"}) as redis,
        Rig(folder, 4, ("--refit-interval", 30), kafka=kafka.address, redis=redis.url) as rig,
    ):
        worker = rig.add_worker()
        rig.wait_until_ready()
        with Load(rig.connection, traffic, rate) as load:
            load.burst(FILL)
            rig.wait_for(lambda: load.sent >= FILL, "the tables to fill")
            rig.catch_up()
            sizes = sample(worker, 60 * minutes)
        rig.settle()
        problems = faults_in(rig, traffic)

    print(f"{load.sent:,} events. Median resident megabytes in each of {PARTS} parts of {minutes:g} minutes:")
    for name, series in sizes.items():
        parts = medians(series)
        print(f"{name:8}", *(f"{size:7.1f}" for size in parts))
        # The first part is left for caches to fill.
        if parts[-1] - parts[1] > max(SLACK_SHARE * parts[1], SLACK_MEGABYTES):
            problems.append(f"the {name} process grew from {parts[1]:.0f} MB to {parts[-1]:.0f} MB")
    if problems:
        sys.exit("\n".join(["FAILED", *problems]))
    print("Memory stayed flat, and nothing was lost or counted twice.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
