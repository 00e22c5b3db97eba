"""Times inside, which are microseconds since 1970, and their written form."""

import time
from datetime import UTC, datetime, timedelta

import numpy as np

from herdless.events.limits import UNTIMED
from herdless_models.arrays import Bools, Ints

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1000


def next_version(previous: int) -> int:
    """Follows the clock, so that versions still rise after Redis has gone back to an older state."""
    return max(previous + 1, now())


def is_timed(times: Ints) -> Bools:
    """False for the stamps of a file without times, which give only an order."""
    return (times < 0) | (times > UNTIMED)


def iso_times(times: Ints) -> list[str]:
    texts: list[str] = np.datetime_as_string(times.astype("datetime64[us]"), timezone="UTC").tolist()
    return texts


def parse_iso(text: str) -> int:
    """An ISO 8601 time, taken as UTC if it names no zone."""
    moment = datetime.fromisoformat(text)
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND
