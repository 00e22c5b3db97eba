"""The counting job in Quix Streams: RocksDB state with a changelog, at least once.

One shuffle and one store serve items and users alike, as a branch copies every value and `concat` buffers its inputs.
"""

import gc
import signal
import sys
from operator import itemgetter

from quixstreams import Application, State

broker, name, source, updates = sys.argv[1:]
remaining = int(updates)

app = Application(
    broker,
    consumer_group=name,
    auto_offset_reset="earliest",
    commit_interval=30,
    producer_extra_config={"linger.ms": 200, "queue.buffering.max.messages": 1_000_000},
    consumer_extra_config={"fetch.wait.max.ms": 100},
    broker_availability_timeout=0,
    loglevel="ERROR",
)


def of_rating(event: dict) -> list[tuple[str, int]]:
    return [(event["item_id"], event["rating"]), (event["user_id"], 0)]


def of_choice(event: dict) -> list[tuple[str, int]]:
    return [(event["user_id"], 0)]


def add(update: list, state: State) -> None:
    global remaining
    rating = update[1]
    counts = state.get("c") or [0] * (5 if rating else 1)
    counts[rating - 1] += 1
    state.set("c", counts)
    remaining -= 1
    if not remaining:
        app.stop()


for kind, split in ("ratings", of_rating), ("choices", of_choice):
    events = app.dataframe(app.topic(f"{source}.{kind}"))
    events.apply(split, expand=True).group_by(itemgetter(0), name=kind).update(add, stateful=True)

gc.freeze()
gc.set_threshold(200_000, 20, 20)
app.run()
print("done", flush=True)
signal.pause()
