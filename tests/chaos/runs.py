"""A run: servers, a deployment under load, a schedule of faults, and the verdict."""

import random
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice

from tests.chaos.faults import REDIS_OPTIONS, WRITES, Faults
from tests.chaos.load import Load
from tests.chaos.proxy import RedisProxy
from tests.chaos.rig import Rig
from tests.chaos.traffic import PASSING_CATEGORY
from tests.chaos.traps import OPENING_STEPS, STEPS
from tests.chaos.verdict import faults_in
from tests.support.servers import running_redis

TRICKLE = 100
"""Events a second between bursts."""
CATCH_UP_EVERY = 5


@dataclass
class Outcome:
    events: int
    faults: Counter
    recoveries: list
    problems: list


def full_schedule(rng, size):
    """Every fault at every step, and then the quick ones again until there are `size`, shuffled.

    Workers come and go between them, and number two unless a visit is on.
    """
    steps = STEPS + OPENING_STEPS
    # A worker that wakes after a commit has nothing in hand.
    waking = [step for step in steps if not step.endswith("after commit")]
    slow = [
        *(("kill", step) for step in steps),
        *(("freeze", step) for step in waking),
        *(("freeze_and_roll_back", step) for step in ("scores before send", "users before commit")),
        *(("fail_over_redis", how) for how in ["demoted", "crashed", "unaware"] * 4),
        *(("rebuild", shards) for shards in (2, 3)),
        *(("break_rebuild", how) for how in ("killed", "failover", "undone")),
        *(("restart_broker", how) for how in ("kill", "stop")),
        *[("freeze_broker",)] * 6,
        *[("freeze_redis",)] * 2,
        *(("break_refit", action) for action in ("kill", "raise", "nan")),
    ]
    quick = [
        *(("exception", step) for step in steps),
        *(("drop_reply", write) for write in [*WRITES] * 2),
        *(("roll_back_redis", how) for how in ("crash", "silently")),
        ("restart_redis",),
        ("fill_redis",),
    ]
    one_three_one = [("leave",), ("join",), ("join",), ("leave",), ("leave",), ("join",)]
    groups = [[fault] for fault in slow + quick] + [one_three_one] + [[("join",), ("leave",)]] * 2
    groups += [[fault] for fault in islice(cycle(quick), max(0, size - sum(map(len, groups))))]
    rng.shuffle(groups)
    return [fault for group in groups for fault in group][:size]


@contextmanager
def stage(folder, kafka, shards, **options):
    """A rig with a Redis of its own behind a proxy."""
    with (
        running_redis(folder / "redis", REDIS_OPTIONS) as redis,
        RedisProxy(redis.port) as proxy,
        Rig(folder, shards, kafka=kafka.address, redis=proxy.url, **options) as rig,
    ):
        yield rig, redis, proxy


def run(folder, brokers, traffic, schedule, *, seed, events, shards, workers=2, say=print, enough=bool, **options):
    """`enough` says when to leave out the remaining faults."""
    rng, began, done = random.Random(seed), time.monotonic(), Counter()
    with stage(folder, brokers, shards, **options) as (rig, redis, proxy):
        for _ in range(workers):
            rig.add_worker()
        rig.wait_until_ready()
        with Load(rig.connection, traffic, TRICKLE) as load:
            faults = Faults(rig, brokers, redis, proxy, load, rng)
            rig.wait_for(lambda: load.sent, "the first events")
            load.wait_for_acknowledgements()
            _pin_passing_items(rig)
            for number, (kind, *arguments) in enumerate(schedule, 1):
                if enough():
                    break
                load.burst(events * number // len(schedule))
                time.sleep(0.5 * rng.random())
                say(f"{time.monotonic() - began:4.0f} s {load.sent:>10,} events {number:4} {kind}", *arguments)
                getattr(faults, kind)(*arguments)
                done[kind] += 1
                # Most faults strike while the workers are still getting over the last.
                if number % CATCH_UP_EVERY == 0:
                    rig.catch_up()
            rig.wait_until_ready()
        say(f"{time.monotonic() - began:4.0f} s {load.sent:>10,} events; settling and checking")
        rig.settle()
        problems = faults_in(rig, traffic)
    return Outcome(load.sent, done, faults.recoveries, problems)


def _pin_passing_items(rig):
    """Otherwise each refit would publish their scores again, and so hide any that a fault had lost."""
    fits = rig.reader.fits
    rig.catch_up()
    fits.request()
    rig.wait_for(lambda: fits.scores() and PASSING_CATEGORY in fits.scores().categories, "the first refit")
    rig.run("refit", "--pin", PASSING_CATEGORY)
