"""Times as files spell them. Each batch is parsed as it comes; what needs the whole column waits for the end."""

import re
import warnings
from datetime import UTC, datetime

import numpy as np
import polars as pl

from herdless.models.arrays import Bools, Ints
from herdless.streamer.errors import InputError
from herdless.streamer.events.limits import DAY, EARLIEST, MAX_FUTURE, SECOND, epoch_times
from herdless.streamer.events.texts import Texts
from herdless.streamer.events.times import now
from herdless.streamer.files.refusals import Refusals, quoted

UNREAD = np.iinfo(np.int64).min
ISO = [f"%Y-%m-%d{gap}%H:%M:%S%.f{zone}" for gap in "T " for zone in ("%#z", "")] + ["%Y-%m-%d"]
CLOCK = (
    r"(?i)(?:^|T|,?\s+(?:at\s+)?)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:[.,]\d+)?))?"
    r"(?:\s*(?<half>[ap])\.?m\.?)?(?:\s*(?:Z|UTC|GMT))?(?:\s*(?<sign>[+-])(?<hours>[01]\d):?(?<minutes>[0-5]\d)?)?"
    r"(?:\s|$)"
)
THREE_NUMBERS = re.compile(r"(\d{1,2})[-/., ]+(\d{1,2})[-/., ]+(\d\d|\d{4})\.?")
ORDERS = {"day-first": "%d %m {}", "month-first": "%m %d {}", "year-first": "%y %m %d"}
SERIAL_OF_1970 = 25_569
"""Spreadsheets count days from the end of 1899."""
LIKELY_SERIALS = (30_000, 55_000)
"""From 1982 to 2050; as epoch seconds, a few hours of 1 January 1970."""


def split_times(written: pl.Series) -> pl.DataFrame:
    """`time` in microseconds, whether it was `numeric`, and the `day` still to be added, if it is not in ISO form."""
    if written.dtype in (pl.Datetime, pl.Date):
        return _parts(written.dt.epoch("us"))
    if not written.dtype.is_numeric():
        written = written.cast(pl.String)
    numbers = written.cast(pl.Float64, strict=False)
    numeric = numbers.is_finite().fill_null(False)
    times = pl.Series(epoch_times(np.nan_to_num(numbers.to_numpy()))).set(~numeric, None)
    if times.null_count() == written.null_count():
        return _parts(times, numeric)
    rest = written.cast(pl.String).set(numeric, None)
    # Polars would take the 01 of 01-02-03 for a year.
    iso = rest.set(rest.str.slice(4, 1).fill_null("") != "-", None)
    for form in ISO:
        if iso.count():
            parsed = iso.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False, cache=False).dt.epoch()
            times, iso = times.fill_null(parsed), iso.set(parsed.is_not_null(), None)
    rest = rest.set(times.is_not_null(), None)
    if not rest.count():
        return _parts(times, numeric)
    day = rest.str.replace(CLOCK, " ").str.strip_chars()
    return _parts(times.fill_null(_clock_times(rest)), numeric, day.set(day.fill_null("-") == "", None).fill_null(rest))


def finish_times(
    parts: pl.DataFrame, days: Texts, style: str | None, untyped: bool, refusals: Refusals
) -> tuple[Ints, Bools]:
    """Each row's time, and whether it has one."""
    times = parts["time"].fill_null(0).to_numpy(writable=True)
    stated, numeric = parts["time"].is_not_null().to_numpy(), parts["numeric"].to_numpy()
    if numeric.any() and style != "epoch" and (untyped or style):
        _renumber(times, numeric, style, refusals)
    if any(days.values):
        starts = _day_starts(days, style, refusals)[days.codes]
        unread = starts == UNREAD
        refusals.refuse(unread, lambda row: f"cannot read the date {quoted(days.values[days.codes[row]])}")
        times += np.where(unread, 0, starts)
    refusals.refuse(times < EARLIEST, lambda row: f"the time {_shown(times[row])} is before 1900")
    refusals.refuse(
        times > now() + MAX_FUTURE,
        lambda row: (
            f"the time {_shown(times[row])} is in the future"
            + ("; a number counts seconds or milliseconds since 1970" if numeric[row] else "")
        ),
    )
    return times, stated


def _parts(times: pl.Series, numeric: pl.Series | bool = False, day: pl.Series | None = None) -> pl.DataFrame:
    return times.to_frame("time").with_columns(numeric=numeric, day=pl.lit(None, pl.String) if day is None else day)


def _clock_times(written: pl.Series) -> pl.Series:
    """Microseconds from midnight UTC to the time of day in each text; 0 if it has none."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(0)

    afternoon = pl.col("half").str.to_lowercase() == "p"
    hour = pl.when(afternoon.is_null() | (number("hour") > 12)).then(number("hour"))
    offset = (60 * number("hours") + number("minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes = 60 * hour.otherwise(number("hour") % 12 + 12 * afternoon.cast(pl.Int8)) + number("minute") - offset
    micros = ((60 * minutes + number("second")) * SECOND).round().cast(pl.Int64)
    return written.str.extract_groups(CLOCK).struct.unnest().select(micros).to_series().set(written.is_null(), None)


def _renumber(times: Ints, numeric: Bools, style: str | None, refusals: Refusals) -> None:
    """Correct numbers that were taken for epoch seconds, but are dates such as 20240314 or 45365."""
    low = times.min(where=numeric, initial=2**62) / SECOND
    high = times.max(where=numeric, initial=0) / SECOND
    if style == "spreadsheet":
        days = np.minimum(times[numeric] / SECOND, 1e7) - SERIAL_OF_1970
        times[numeric] = np.rint(days * (DAY // SECOND)).astype(np.int64) * SECOND
    elif LIKELY_SERIALS[0] <= low <= high <= LIKELY_SERIALS[1]:
        row = int(numeric.argmax())
        raise InputError(
            f"the time {times[row] / SECOND:g} ({refusals.place(row)}) may count days, as spreadsheets do, or "
            "seconds since 1970; say which with --dates spreadsheet or --dates epoch"
        )
    elif 19_000_101 <= low <= high <= 20_991_231:
        dates = pl.Series(times[numeric] // SECOND).cast(pl.String).str.to_date("%Y%m%d", strict=False)
        if 2 * dates.null_count() < len(dates):
            refusals.refuse(
                _spread(dates.is_null().to_numpy(), numeric), lambda row: f"{times[row] // SECOND} is no date"
            )
            times[numeric] = dates.dt.epoch("us").fill_null(0).to_numpy()


def _spread(flags: Bools, rows: Bools) -> Bools:
    spread = np.zeros(len(rows), bool)
    spread[rows] = flags
    return spread


def _day_starts(days: Texts, style: str | None, refusals: Refusals) -> Ints:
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
    try:
        return _midnight(datetime.strptime(" ".join(match.groups()), form))
    except ValueError:
        return UNREAD


def _spelled(day: str) -> int:
    """A date that starts with its year or names its month."""
    from dateutil.parser import parse

    try:
        with warnings.catch_warnings(action="error"):
            # The parser fills gaps from `default`, so a whole date is one that comes out the same from two.
            one, other = (parse(day, default=datetime(2000 + n, n, n)) for n in (1, 3))
    except (ValueError, ArithmeticError, Warning):
        return UNREAD
    return _midnight(one) if one == other and not one.tzinfo else UNREAD


def _midnight(day: datetime) -> int:
    return round(day.replace(tzinfo=UTC).timestamp()) * SECOND


def _shown(micros: int) -> str:
    return str(np.datetime64(int(micros), "us").astype("datetime64[s]"))
