"""Times as files spell them. Each batch is parsed as it comes; what needs the whole column waits for the end."""

from itertools import islice

import numpy as np
import polars as pl

from herdless.errors import InputError
from herdless.events.limits import DAY, EARLIEST, MAX_FUTURE, SECOND, epoch_times
from herdless.events.texts import Texts
from herdless.events.times import now
from herdless.files.days import UNREAD, day_starts
from herdless.files.refusals import Refusals, quoted
from herdless_models.arrays import Bools, Ints

ISO = [f"%Y-%m-%d{gap}%H:%M:%S%.f{zone}" for gap in "T " for zone in ("%#z", "")] + ["%Y-%m-%d"]
PLAIN_ISO = ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"]
"""Special cases of those, which Polars parses several times faster."""
CLOCK = (
    r"(?i)(?:^|T|,?\s+(?:at\s+)?)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:[.,]\d+)?))?"
    r"(?:\s*(?<half>[ap])\.?m\.?)?(?:\s*(?:Z|UTC|GMT))?(?:\s*(?<sign>[+-])(?<hours>[01]\d):?(?<minutes>[0-5]\d)?)?"
    r"(?:\s|$)"
)
SERIAL_OF_1970 = 25_569
"""Spreadsheets count days from the end of 1899."""
LAST_SERIAL = 100_000
LIKELY_SERIALS = (30_000, 55_000)
"""From 1982 to 2050; as epoch seconds, a few hours of 1 January 1970."""


def split_times(written: pl.Series) -> pl.DataFrame:
    """`time` in microseconds, whether it was `numeric`, and the `day` still to be added, if it is not in ISO form."""
    if written.dtype in (pl.Datetime, pl.Date):
        return _parts(written.dt.epoch("us"))
    numbers = written.cast(pl.Float64, strict=False)
    numeric = numbers.is_finite().fill_null(False)
    if numeric.all():
        return _parts(pl.Series(epoch_times(numbers.to_numpy())), numeric)
    times = pl.Series(epoch_times(np.nan_to_num(numbers.to_numpy()))).set(~numeric, None)
    if times.null_count() == written.null_count():
        return _parts(times, numeric)
    rest = written.cast(pl.String).set(numeric, None)
    # Polars would take the 01 of 01-02-03 for a year.
    iso = rest.set(rest.str.slice(4, 1).fill_null("") != "-", None)
    # A form that does not fit is as slow to try as one that does, so that of the first time goes first.
    example = iso.drop_nulls().head(1)
    likely = islice((form for form in PLAIN_ISO + ISO if len(example) and _parsed(example, form).count()), 1)
    for form in dict.fromkeys([*likely, *ISO]):
        if iso.count():
            parsed = _parsed(iso, form)
            times, iso = times.fill_null(parsed), iso.set(parsed.is_not_null(), None)
    rest = rest.set(times.is_not_null(), None)
    if not rest.count():
        return _parts(times, numeric)
    day = rest.str.replace(CLOCK, " ").str.strip_chars()
    return _parts(times.fill_null(_clock_times(rest)), numeric, day.set(day.fill_null("-") == "", None).fill_null(rest))


def finish_times(parts: pl.DataFrame, days: Texts | None, style: str | None, refusals: Refusals) -> tuple[Ints, Bools]:
    """Each row's time, and whether it has one."""
    times = parts["time"].fill_null(0).to_numpy(writable=True)
    stated, numeric = parts["time"].is_not_null().to_numpy(), parts["numeric"].to_numpy()
    if numeric.any() and style != "epoch":
        _renumber(times, numeric, style, refusals)
    if days is not None and any(days.values):
        starts = day_starts(days, style, refusals)[days.codes]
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


def _parsed(written: pl.Series, form: str) -> pl.Series:
    return written.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False, cache=False).dt.epoch()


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
        serial = numeric & (np.abs(times) < LAST_SERIAL * SECOND)
        seconds = (times[serial] / SECOND - SERIAL_OF_1970) * (DAY // SECOND)
        times[serial] = np.rint(seconds).astype(np.int64) * SECOND
    elif LIKELY_SERIALS[0] <= low <= high <= LIKELY_SERIALS[1]:
        row = int(numeric.argmax())
        raise InputError(
            f"the time {times[row] / SECOND:g} ({refusals.place(row)}) may count days, as spreadsheets do, or "
            "seconds since 1970; say which with --dates spreadsheet or --dates epoch"
        )
    elif 19_000_101 <= low <= high <= 20_991_231:
        dates = pl.Series(times[numeric] // SECOND).cast(pl.String).str.to_date("%Y%m%d", strict=False)
        if 2 * dates.null_count() < len(dates):
            impossible = numeric.copy()
            impossible[numeric] = dates.is_null().to_numpy()
            refusals.refuse(impossible, lambda row: f"cannot read the date {times[row] // SECOND}")
            times[numeric] = dates.dt.epoch("us").fill_null(0).to_numpy()


def _shown(micros: int) -> str:
    return str(np.datetime64(int(micros), "us").astype("datetime64[s]"))
