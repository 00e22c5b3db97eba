"""The demo's loop: send a step's events, then print what came out."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from herdless.admin.sending import send_events
from herdless.events.batches import Events
from herdless.kafka.clients import consumer, explained
from herdless.settings.scale import Scale
from herdless.settings.service import ConnectionSettings
from herdless.stack.demo.ticker import Ticker

STEP_SECONDS = 1


def show(
    steps: Iterator[list[Events]],
    connection: ConnectionSettings,
    scale: Scale,
    seconds: float,
    check: Callable[[], None],
) -> Iterator[str]:
    """The lines to print, for so many seconds. `check` raises if the stack has failed."""
    end, ticker = time.monotonic() + seconds, Ticker()
    names = {connection.topic(name): name for name in ticker.topics}
    with explained(connection), closing(consumer(connection, auto_offset_reset="earliest")) as outputs:
        outputs.subscribe(list(names))
        while time.monotonic() < end:
            step_end = min(time.monotonic() + STEP_SECONDS, end)
            check()
            for events in next(steps, []):
                send_events(connection, events, scale)
            while True:
                left = max(step_end - time.monotonic(), 0)
                for partition, records in outputs.poll(timeout_ms=left * 1000, max_records=5000).items():
                    for record in records:
                        if record.value is not None:
                            ticker.add(names[partition.topic], json.loads(record.value))
                if not left:
                    break
            yield from ticker.lines()
