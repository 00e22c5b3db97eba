"""Gather a table's batches into compact columns: each text once, and a code per row."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from herdless.errors import InputError
from herdless.events.texts import Texts
from herdless.files.coding import Coder
from herdless.files.formats.table import Table
from herdless.files.times import split_times
from herdless.threads import mapped
from herdless_models.arrays import Bools, Ints

MISSING = ["", "NULL", "\\N", "#N/A"]
"""How databases and spreadsheets write an empty cell."""
TIME_PARTS = {"time": pl.Int64(), "numeric": pl.Boolean()}


@dataclass(frozen=True)
class Column:
    """Row `r` holds `values[codes[r]]`. The first value is "", for absent."""

    codes: Ints
    values: pl.Series

    def where(self, condition: pl.Series) -> Bools:
        """The rows whose value meets a condition on `values`."""
        meets: Bools = condition.to_numpy()
        if meets[1:].any() and not meets[1:].all():
            return meets[self.codes]
        # All values but "" are alike, which spares a look-up for each row.
        return np.full(len(self.codes), meets[0]) if meets[0] == meets[-1] else (self.codes == 0) == meets[0]

    def at(self, row: int) -> str:
        return str(self.values[int(self.codes[row])])

    def texts(self) -> Texts:
        return Texts(self.codes, self.values.to_list())


@dataclass(frozen=True)
class Cells:
    """A file's rows, less the blank ones."""

    lines: pl.Series
    columns: dict[str, Column]
    """The fields other than `timestamp`, then `fault`, and the `day` of `split_times`."""
    times: pl.DataFrame

    def __getitem__(self, name: str) -> Column:
        return self.columns.get(name) or Column(np.zeros(len(self.lines), np.int32), pl.Series([""]))


def gather(table: Table) -> Cells:
    coders: defaultdict[str, Coder] = defaultdict(Coder)
    rows = 0

    def code(split: tuple[pl.DataFrame, list[pl.Series]]) -> pl.DataFrame:
        nonlocal rows
        part, texts = split
        for column in texts:
            coders[column.name].add(rows, column)
        rows += len(part)
        return part

    # One thread codes the batches in turn, while this one reads on.
    parts = mapped(code, map(_split, table.batches), threads=1, ahead=16)
    frame = pl.concat([pl.DataFrame(schema={"line": pl.UInt32(), **TIME_PARTS}), *parts])
    finished = mapped(lambda coder: _column(*coder.finish(rows), table.untyped), coders.values(), threads=2)
    columns = dict(zip(coders, finished, strict=True))
    if table.untyped and frame["time"].has_nulls():
        filled = frame["time"].is_not_null().to_numpy(writable=True)
        for column in columns.values():
            filled |= column.where(column.values != "")
        if not filled.all():
            frame = frame.filter(filled)
            columns = {name: Column(column.codes[filled], column.values) for name, column in columns.items()}
    return Cells(frame.drop_in_place("line"), columns, frame)


def _split(batch: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.Series]]:
    """The rows' lines and times, and each other column that has any text."""
    written = batch.get_column("timestamp", default=pl.repeat(None, len(batch), dtype=pl.Int64, eager=True))
    times = split_times(_as_time(written))
    texts = [_as_text(column) for column in (*batch, times["day"]) if column.name not in ("line", "timestamp")]
    part = pl.DataFrame([batch["line"].cast(pl.UInt32), *(times[name] for name in TIME_PARTS)])
    return part, [column for column in texts if column.null_count() < len(column)]


def _as_time(column: pl.Series) -> pl.Series:
    """Datetimes, numbers, or tidy text."""
    if column.dtype.is_numeric() or column.dtype in (pl.Datetime, pl.Date):
        return column
    written = _as_text(column)
    # Whole numbers parse in half the time.
    for number in (pl.Int64, pl.Float64):
        if not written.head(1).drop_nulls().cast(number, strict=False).has_nulls():
            numbers = written.cast(number, strict=False)
            if numbers.null_count() == written.null_count():
                return numbers
    return _tidy(written)


def _tidy(written: pl.Series) -> pl.Series:
    trimmed = written.str.strip_chars().str.replace_all("\xa0", " ", literal=True)
    return trimmed.set(trimmed.is_in(MISSING).fill_null(False), None)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float() and column.name != "rating":
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        column = column.fill_nan(None)
        exact = 2 ** (53 if column.dtype == pl.Float64 else 24)
        if not ((column == column.round()) & (column.abs() < exact)).all():
            raise InputError(f"{column.name} holds floats that may have lost digits; load that column as text")
        column = column.cast(pl.Int64)
    if column.name == "category" and column.dtype == pl.List and not column.explode().dtype.is_nested():
        return column.cast(pl.List(pl.String)).list.join("|")
    if not column.dtype.is_nested():
        with suppress(pl.exceptions.PolarsError):
            return column.cast(pl.String)
    raise InputError(f"{column.name} has the type {column.dtype}; make it text or a number")


def _column(codes: Ints, values: pl.Series, untyped: bool) -> Column:
    return Column(codes, _tidy(values).fill_null("") if untyped else values)
