"""A policy's update and choice for one user, against MABWiser's UCB1."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import peers
from benchmarks.harness.bench import Bench
from benchmarks.harness.processes import run
from benchmarks.harness.report import Figures, Report, Runs, Target, microseconds, ratios, spread, table
from benchmarks.harness.workload import CATEGORIES, LEVELS
from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.statistics import Pairs, tally
from herdless_models.arrays import Ints
from herdless_models.crowd.picking import highest
from herdless_models.crowd.policies import policy_named
from herdless_models.crowd.policy import Parameters, Tuning
from herdless_models.crowd.tallies import Tallies, reward_of

USERS, RATINGS_EACH, ITEMS = 2000, 10, 20_000
PEER = "MABWiser's UCB1, one user at a time"
OURS = "`crowd` (the default), in a batch"
OPTIONS = list(map(str, range(CATEGORIES)))
TUNING = Tuning()


def measure(bench: Bench) -> Runs:
    rng, users = np.random.default_rng(0), bench.scaled(USERS)
    items = np.array([rng.choice(ITEMS, RATINGS_EACH, replace=False) for _ in range(users)])
    levels = rng.integers(LEVELS, size=items.shape)
    np.savez(file := bench.folder / "rewards.npz", items % CATEGORIES, reward_of(levels, LEVELS))
    activity = _activity(items, levels)
    ours = partial(_ours, policy_named("crowd").fit(_tallies(activity), TUNING), activity)
    return bench.interleave({PEER: partial(_mabwiser, bench, file, users), OURS: ours}, 3)


def _activity(items: Ints, levels: Ints) -> Activity:
    users, entries = np.arange(len(items), dtype=np.uint64), np.arange(items.size)
    starts, keys = np.arange(len(items) + 1) * RATINGS_EACH, items.ravel().astype(np.uint64)
    return Activity(users, list(map(str, users)), starts, keys, entries, levels.ravel().astype(np.int8), entries < 0)


def _tallies(activity: Activity) -> Tallies:
    """The service's update: a user's statistics are derived afresh from all of their facts."""
    pairs = Pairs.of(activity, LEVELS)
    membership = Membership(
        keys=np.arange(CATEGORIES, dtype=np.uint64),
        names=OPTIONS,
        starts=np.arange(len(pairs.items) + 1),
        option=(pairs.items % CATEGORIES).astype(np.int64),
    )
    return tally(pairs, membership, np.zeros(len(pairs.item)))


def _ours(parameters: Parameters, activity: Activity) -> Figures:
    began = time.thread_time()
    highest(policy_named("crowd").index(parameters, _tallies(activity), TUNING).index, TUNING.picks)
    return {"cpu": time.thread_time() - began, "events": len(activity)}


def _mabwiser(bench: Bench, file: Path, users: int) -> Figures:
    output = run([peers.python(bench), peers.PEERS / "mabwiser_ucb.py", file], bench.folder)
    return {"cpu": float(output.split()[-1]), "events": users}


def report(runs: Runs) -> Report:
    speeds = {name: ratios(microseconds(runs[PEER]), microseconds(own)) for name, own in runs.items()}
    rows = [[name, spread(microseconds(own)), spread(speeds[name], "x")] for name, own in runs.items()]
    targets = [Target("A policy's update and choice, speed against MABWiser", speeds[OURS], "x", 10)]
    return Report(table(["", "CPU per user, µs", "Speed against MABWiser"], rows), targets)
