"""Dates in other spellings than ISO 8601. The column as a whole decides whether the day or the month is first."""

import re
import warnings
from contextlib import suppress
from datetime import datetime

import numpy as np

from herdless.errors import InputError
from herdless.events.texts import Texts
from herdless.events.times import parse_iso
from herdless.files.refusals import Refusals, quoted
from herdless_models.arrays import Bools, Ints

UNREAD = np.iinfo(np.int64).min
THREE_NUMBERS = re.compile(r"(\d{1,2})[-/., ]+(\d{1,2})[-/., ]+(\d\d|\d{4})\.?")
FULL_YEAR_FIRST = re.compile(r"(\d{4})[-/. 年]+(\d{1,2})[-/. 月]+(\d{1,2})[.日]?")
MONTH_NAME = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
ORDERS = {"day-first": "%d %m {}", "month-first": "%m %d {}", "year-first": "%y %m %d"}


def day_starts(days: Texts, style: str | None, refusals: Refusals) -> Ints:
    """The midnight of each distinct day; 0 for none, and UNREAD."""
    matches = [THREE_NUMBERS.fullmatch(day) for day in days.values]
    starts: Ints = np.array(
        [0 if match or not day else _spelled(day) for day, match in zip(days.values, matches, strict=True)]
    )
    readings: dict[str, Ints] = {
        order: np.array([_in_order(match, order) if match else 0 for match in matches]) for order in ORDERS
    }
    if style in ORDERS:
        return starts + readings[style]
    if all("." in match[0] for match in matches if match):
        del readings["month-first"]  # Nobody writes it with dots.
    possible = np.any([reading != UNREAD for reading in readings.values()], axis=0)
    fitting = [order for order, reading in readings.items() if (reading != UNREAD)[possible].all()]

    def example(values: Bools) -> str:
        row = int(values[days.codes].argmax())
        return f"{quoted(days.values[days.codes[row]])} ({refusals.place(row)})"

    if not fitting:
        best = max(readings, key=lambda order: (readings[order] != UNREAD).sum())
        raise InputError(
            f"most dates are {best}, but {example(possible & (readings[best] == UNREAD))} is not. "
            f"Write them all one way, or refuse the others with --dates {best}"
        )
    differing = np.any([readings[order] != readings[fitting[0]] for order in fitting], axis=0)
    if differing.any():
        choices = " or ".join(f"--dates {order}" for order in fitting)
        raise InputError(f"the date {example(differing)} can be read in more than one way; say which with {choices}")
    return starts + readings[fitting[0]]


def _in_order(match: re.Match[str], order: str) -> int:
    form = ORDERS[order].format("%Y" if len(match[3]) == 4 else "%y")
    with suppress(ValueError):
        return parse_iso(datetime.strptime(" ".join(match.groups()), form).isoformat())
    return UNREAD


def _spelled(day: str) -> int:
    """A date that has only one reading, as it starts with its year or names its month."""
    with suppress(ValueError, ArithmeticError, Warning):
        if match := FULL_YEAR_FIRST.fullmatch(day):
            return parse_iso("{:0>4}-{:0>2}-{:0>2}".format(*match.groups()))
        if not MONTH_NAME.search(day):
            return parse_iso(day)
        from dateutil.parser import parse

        with warnings.catch_warnings(action="error"):
            # The parser fills gaps from `default`, so a whole date is one that comes out the same from two.
            one, other = (parse(day, default=datetime(2000 + n, n, n)) for n in (1, 3))
        if one == other and not one.tzinfo:
            return parse_iso(one.isoformat())
    return UNREAD
