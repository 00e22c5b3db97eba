"""What a million events a second would need, worked out from the stream section's figures."""

import math
from statistics import median

from benchmarks.harness.report import Figures, column, microseconds, number, ratios, table
from benchmarks.harness.workload import EDIT_SHARE, RATING_SHARE

RATE = 1_000_000
UTILISATION = 0.7


def estimate(runs: list[Figures]) -> str:
    def cores(name: str) -> float:
        return median(microseconds(runs, name)) * RATE / 1e6

    def processes(name: str) -> str:
        return f"{math.ceil(cores(name) / UTILISATION)}, at {UTILISATION:.0%} load"

    bytes_an_hour = median(column(runs, "redis_bytes")) * RATE * RATING_SHARE * (1 - EDIT_SHARE) * 3600
    lists = median(ratios(column(runs, "lists"), column(runs, "events"))) * RATE
    rows = [
        ["Agents' cores", number(cores("agents_cpu"))],
        ["Workers, and so the fewest shards and input partitions", processes("agents_cpu")],
        ["Redis's cores", number(cores("redis_cpu"))],
        ["Redis Cluster primaries", processes("redis_cpu")],
        ["Brokers' cores, before replication and the site's own producers", number(cores("broker_cpu"))],
        ["Recommendation lists per second", number(lists)],
        ["Growth of Redis per hour, GB", number(bytes_an_hour / 1e9)],
    ]
    return table([f"At {RATE:,} events a second", ""], rows)
