"""What a whole column adds to the rules for one time: speed for the plain ones, and evidence for the doubtful."""

from contextlib import suppress
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

from herdless.errors import InputError
from herdless.events.cells import Cells, quoted
from herdless.events.limits import EARLIEST, BadValueError
from herdless.events.spelled_times import NO_TIME, ORDERS, THREE_NUMBERS, day_readings, number_times, read_time
from herdless.events.times import now
from herdless_models.arrays import Ints, pick

PLAIN_NUMBERS_FROM = 1e8
"""As seconds, a smaller number lies before 1974, and may be something else."""
DAY_LENGTH = len("03 14, 2024")
DAY_NUMBERS = {"spreadsheet": (30_000, 55_000, "as spreadsheets do"), "days": (7_000, 29_999, "since 1970")}
"""From about 1985 to 2050; as epoch seconds, a few hours of 1 January 1970."""


def plain_times(column: pl.Series | list[Any], dates: str | None) -> tuple[Ints, pl.Series | list[Any] | None]:
    """The times that are in range and written as most files do, and the column with only the other cells."""
    times, written = np.full(len(column), NO_TIME), column
    if isinstance(column, list) and set(map(type, column)) <= {int, float, NoneType}:
        with suppress(OverflowError):
            written = pl.Series(np.array(column, float), nan_to_null=True)
    if isinstance(written, list):
        return times, column
    if written.dtype in (pl.Datetime, pl.Date):
        times = written.dt.epoch("us").fill_null(NO_TIME).to_numpy(writable=True)
    elif written.dtype.is_numeric() or written.dtype == pl.String:
        times = _parsed(written, dates)
    times[(times < EARLIEST) | (times > now())] = NO_TIME
    if (plain := times != NO_TIME).all():
        return times, None
    if isinstance(column, list):
        return times, [None if taken else cell for taken, cell in zip(plain.tolist(), column, strict=True)]
    return times, column.set(pl.Series(plain), None)


def with_order_known(times: Ints, cells: Cells, dates: str) -> tuple[Ints, Cells]:
    """Once the order of day and month is settled, more of the cells are plain."""
    if cells.types != {str}:
        return times, cells
    read = plain_times(pl.Series(cells.values).replace("", None), dates)[0]
    rest = read == NO_TIME
    others = Cells(["", *pick(cells.values, np.flatnonzero(rest))], cells.spread(np.cumsum(rest) * rest))
    return np.maximum(times, cells.spread(read)), others


def _parsed(written: pl.Series, dates: str | None) -> Ints:
    first = written.drop_nulls().head(1)
    if not first.cast(pl.Float64, strict=False).has_nulls():
        # Whole numbers parse in half the time.
        whole = written.cast(pl.Int64, strict=False) if written.dtype == pl.String else written
        numbers = (whole if whole.null_count() == written.null_count() else written).cast(pl.Float64, strict=False)
        return np.where(numbers.to_numpy() >= PLAIN_NUMBERS_FROM, number_times(numbers.to_numpy(), dates), NO_TIME)

    def parse(texts: pl.Series, form: str) -> pl.Series:
        return texts.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False, cache=False).dt.epoch()

    times = pl.repeat(None, len(written), dtype=pl.Int64, eager=True)
    # A form that does not fit is as slow to try as one that does, so each is chosen by a time that is still unread:
    # it must make of that what the rule does.
    with suppress(BadValueError, IndexError):
        for _ in range(3):
            moment = read_time(first[0], dates)
            form = next((form for form in _forms(dates) if parse(first, form)[0] == moment), None)
            times = times.fill_null(parse(written, form)) if form else times
            first = (written := written.set(times.is_not_null(), None)).drop_nulls().head(1)
    return times.fill_null(NO_TIME).to_numpy(writable=True)


def _forms(dates: str | None) -> list[str]:
    """The first few are special cases, which Polars parses several times faster."""
    days = ["%Y-%m-%d", "%Y/%m/%d"]
    if dates in ORDERS:
        days += [ORDERS[dates].format(year).replace(" ", gap) for gap in "/.-" for year in ("%y", "%Y")]
    iso = [f"%Y-%m-%d{gap}%H:%M:%S{rest}" for rest in ("", "Z", "%.f%#z", "%.f", "%.f UTC") for gap in "T "]
    return iso + [day + clock for day in days for clock in ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")]


def date_style(cells: Cells, unit: str, lines: Ints, numbers_too: bool) -> str | None:
    """The `--dates` that the cells which are not plain call for. Raises InputError if they leave it open."""
    texts = pl.Series(cells.values if cells.types == {str} else list(map(str, cells.values)), dtype=pl.String)

    def example(values: pl.Series) -> str:
        row = int(cells.spread(values.fill_null(False).to_numpy()).argmax())
        return f"{quoted(cells.at(row))} ({unit} {lines[row]})"

    numbers = texts.cast(pl.Float64, strict=False)
    if numbers_too and numbers.count():
        for style, (low, high, how) in DAY_NUMBERS.items():
            if numbers.is_between(low, high).all():
                raise InputError(
                    f"the time {example(numbers.is_not_null())} may count days {how}, or seconds since 1970; "
                    f"say which with --dates {style} or --dates epoch"
                )
        dated = numbers.cast(pl.Int64, strict=False).cast(pl.String).str.to_date("%Y%m%d", strict=False)
        if numbers.is_between(19_000_101, 20_991_231).all() and 2 * dated.count() > numbers.count():
            return "yyyymmdd"
    days = texts.str.strip_chars().str.head(DAY_LENGTH)
    matches = {day: THREE_NUMBERS.match(day) for day in days.unique()}
    readings = {day: found for day, match in matches.items() if match and (found := day_readings(match[0]))}
    # Nobody writes the month first with dots.
    orders = [order for order in ORDERS if order != "month-first" or not all("." in day for day in readings)]
    misfits = {order: [day for day in readings if order not in readings[day]] for order in orders}
    fitting = [order for order in orders if not misfits[order]]
    if not fitting:
        best = min(orders, key=lambda order: len(misfits[order]))
        raise InputError(
            f"most dates are {best}, but {example(days.is_in(misfits[best]))} is not. "
            f"Write them all one way, or refuse the others with --dates {best}"
        )
    if differing := [day for day, found in readings.items() if len({found[order] for order in fitting}) > 1]:
        choices = " or ".join(f"--dates {order}" for order in fitting)
        raise InputError(
            f"the date {example(days.is_in(differing))} can be read in more than one way; say which with {choices}"
        )
    return fitting[0] if readings else None
