"""Times as sites write them: numbers in any unit, ISO 8601, and other spellings that leave no doubt."""

import re
import warnings
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np

from herdless.events.cells import quoted
from herdless.events.limits import DAY, SECOND, BadValueError
from herdless.events.times import parse_iso
from herdless_models.arrays import Floats, Ints

NO_TIME = -(2**63)
UNITS = {"days": DAY, "seconds": SECOND, "milliseconds": 1000, "microseconds": 1, "nanoseconds": 0.001}
UNIT_BOUNDS = np.array([1e11, 1e14, 1e17])
"""Where a number is next taken for milliseconds, microseconds and nanoseconds: else it would be past the year 5000."""
_UNITS_BY_SIZE = np.array([SECOND, 1000, 1, 0.001])
SERIAL_OF_1970 = 25_569
"""Spreadsheets count days from the end of 1899."""
LAST_DAY_NUMBER = 100_000
"""A larger number counts no days, whatever the setting."""
LONGEST = 100
"""Characters in a time."""

CLOCK = re.compile(
    r"(?:^|T|,?\s+(?:at\s+)?)([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?"
    r"(?:\s*([ap])\.?m\.?)?(?:\s*(?:Z|UTC|GMT))?"
    # After an offset, the zone's name adds nothing.
    r"(?:\s*([+-])([01]\d):?([0-5]\d)?(?:\s+(?-i:[A-Z]{3,5})|\s+[+-]\d+|\s*[(\[][^)\]]*[)\]])?)?(?:\s|$)",
    re.IGNORECASE,
)
THREE_NUMBERS = re.compile(r"(\d{1,2})[-/., ]+(\d{1,2})[-/., ]+(\d{4}|\d\d)\.?")
FULL_YEAR_FIRST = re.compile(r"(\d{4})[-/. 年]+(\d{1,2})[-/. 月]+(\d{1,2})[.日]?")
MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
ORDERS = {"day-first": "%d %m {}", "month-first": "%m %d {}", "year-first": "%y %m %d"}


def number_times(numbers: Floats, dates: str | None = None) -> Ints:
    """Times from numbers, and NO_TIME from NaN. Absurd ones stay out of range instead of overflowing."""
    numbers = np.minimum(np.maximum(numbers, -1e30), 1e30)
    size = np.abs(numbers)
    times = numbers * _UNITS_BY_SIZE[UNIT_BOUNDS.searchsorted(size, "right")]
    if dates == "spreadsheet":
        times = np.where(size < LAST_DAY_NUMBER, np.rint((numbers - SERIAL_OF_1970) * 86_400) * SECOND, times)
    elif dates in UNITS:
        times = np.where((dates != "days") | (size < LAST_DAY_NUMBER), numbers * UNITS[dates], times)
    # NaN passes the first two bounds, and becomes the third.
    bounded: Floats = np.fmax(np.minimum(np.maximum(np.rint(times), -(2.0**62)), 2.0**62), NO_TIME)
    return bounded.astype(np.int64)


def read_time(text: str, dates: str | None = None) -> int:
    """A time that is written out. It is UTC unless it has an offset."""
    try:
        return parse_iso(text)
    except ValueError:
        pass
    clock = CLOCK.search(text) if len(text) <= LONGEST else None
    day = f"{text[: clock.start()]} {text[clock.end() :]}".strip() if clock else text
    starts = _day_starts(day, dates) if len(day) <= LONGEST else ()
    if len(starts) > 1:
        raise BadValueError(f"{quoted(text)} can be read in more than one way", "dates", "day-first")
    if not starts:
        raise BadValueError(f"{quoted(text)} is neither ISO 8601, an epoch number nor a whole date that herdless knows")
    return starts[0] + (_since_midnight(*clock.groups()) if clock else 0)


def day_readings(day: str) -> dict[str, int]:
    """The midnight of a date such as 01/02/03, in each order that gives one."""
    readings = {}
    if match := THREE_NUMBERS.fullmatch(day):
        for order, form in ORDERS.items():
            with suppress(ValueError):
                moment = datetime.strptime(" ".join(match.groups()), form.format("%Y" if len(match[3]) == 4 else "%y"))
                readings[order] = parse_iso(moment.isoformat())
    return readings


@lru_cache(maxsize=1 << 15)
def _day_starts(day: str, dates: str | None) -> tuple[int, ...]:
    """Each midnight that a date may mean."""
    if readings := day_readings(day):
        # Nobody writes the month first with dots.
        orders = [dates] if dates in ORDERS else [order for order in ORDERS if order != "month-first" or "." not in day]
        return tuple({readings[order] for order in orders if order in readings})
    with suppress(ValueError, ArithmeticError, Warning):
        if match := FULL_YEAR_FIRST.fullmatch(day):
            return (parse_iso("{:0>4}-{:0>2}-{:0>2}".format(*match.groups())),)
        if not MONTH_NAME.search(day):
            return (parse_iso(day),)
        from dateutil.parser import parse

        with warnings.catch_warnings(action="error"):
            # The parser fills gaps from `default`, so a whole date is one that comes out the same from two.
            one, other = (parse(day, default=datetime(2000 + n, n, n)) for n in (1, 3))
        if one == other and not one.tzinfo:
            return (parse_iso(one.isoformat()),)
    return ()


def _since_midnight(hour: str, minute: str, second: str, half: str, sign: str, hours: str, minutes: str) -> int:
    """From the groups of CLOCK, to microseconds since midnight UTC."""
    whole = int(hour) % 12 + 12 * (half in "pP") if half and int(hour) <= 12 else int(hour)
    offset = int(sign + "1") * (60 * int(hours) + int(minutes or 0)) if sign else 0
    seconds = float(second.replace(",", ".")) if second else 0
    return (60 * whole + int(minute) - offset) * 60 * SECOND + round(seconds * SECOND)
