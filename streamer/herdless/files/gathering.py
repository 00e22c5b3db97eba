"""Gather a table's batches into compact columns: each text once, and a code per row."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from herdless.errors import InputError
from herdless.events.cells import Cells
from herdless.events.records import top_keys, values_at
from herdless.events.spelled_times import NO_TIME
from herdless.files.formats.table import Batch, Table, in_polars
from herdless.files.numbering import Numbering
from herdless.files.times import plain_times
from herdless.settings.mapping import Mapping
from herdless.threads import mapped
from herdless_models.arrays import Ints

MISSING = ["", "NULL", "\\N", "#N/A"]
"""How databases and spreadsheets write an empty cell."""


@dataclass(frozen=True)
class Gathered:
    """A file's readable rows, less the blank ones."""

    columns: dict[str, Cells]
    """By path."""
    lines: Ints
    times: Ints
    """The timestamps that were plain, whose cells are left blank; elsewhere NO_TIME."""
    faults: dict[int, str]


class Column:
    """Takes one column in pieces. Its texts are numbered from zero, and any other values below zero."""

    def __init__(self) -> None:
        self._numbering = Numbering()
        self._texts: list[pl.Series] = []
        self._coded: list[tuple[int, Ints]] = []
        self._others: list[Any] = []
        self._code(pl.Series([""]))

    def add(self, row: int, piece: pl.Series | list[Any]) -> None:
        """The cells from this row on. Rows that are never given are blank."""
        if isinstance(piece, list):
            cells = Cells(piece).distinct()
            self._coded.append((row, ~(cells.places + len(self._others))))
            self._others += cells.values
            return
        self._coded.append((row, self._code(piece.fill_null(""))))

    def finish(self, rows: int, untyped: bool) -> Cells:
        codes = np.zeros(rows, np.int32)
        while self._coded:
            row, piece = self._coded.pop()
            codes[row : row + len(piece)] = piece
        written = pl.concat(self._texts, rechunk=True)
        texts = (_tidy(written).fill_null("") if untyped else written).to_list()
        if not self._others:
            return Cells(texts, codes, frozenset([str]))
        return Cells(texts + self._others, np.where(codes < 0, len(texts) + ~codes, codes)).distinct()

    def _code(self, piece: pl.Series) -> Ints:
        """Texts are told apart by 64 bits of hash, as ids are everywhere."""
        codes, firsts = self._numbering.number(piece.hash().to_numpy())
        if len(firsts):
            # Adding "" copies the texts, which would otherwise keep the batch's buffers alive.
            self._texts.append(piece.gather(firsts) + "")
        return codes


def gather(table: Table, mapping: Mapping, paths: list[str]) -> Gathered:
    columns: defaultdict[str, Column] = defaultdict(Column)
    faults: dict[int, str] = {}
    rows = 0

    def code(split: tuple[Batch, Ints]) -> tuple[Ints, Ints]:
        nonlocal rows
        batch, times = split
        for path, piece in batch.columns.items():
            columns[path].add(rows, piece)
        faults.update(batch.faults)
        rows += len(times)
        return batch.lines.astype(np.uint32), times

    # One thread codes the batches in turn, while this one reads on.
    split = map(partial(_split, mapping, paths), table.batches(mapping, paths))
    parts = [(np.zeros(0, np.uint32), np.zeros(0, np.int64)), *mapped(code, split, threads=1, ahead=16)]
    lines, times = map(np.concatenate, zip(*parts, strict=True))
    finished = mapped(lambda column: column.finish(rows, table.untyped), columns.values(), threads=2)
    cells = dict(zip(columns, finished, strict=True))
    if table.untyped and not (filled := times != NO_TIME).all():
        for column in cells.values():
            filled |= column.where(bool)
        if len(kept := np.flatnonzero(filled)) < rows:
            return Gathered({path: column[kept] for path, column in cells.items()}, lines[kept], times[kept], faults)
    return Gathered(cells, lines, times, faults)


def _split(mapping: Mapping, paths: list[str], batch: Batch) -> tuple[Batch, Ints]:
    """The batch's columns by path, and its plain times."""
    columns: dict[str, pl.Series | list[Any]] = {}
    times = np.full(len(batch.lines), NO_TIME)
    for path in paths:
        column, uses = _at(path, batch), [name for name, own in mapping.all_fields.items() if path in own]
        alone = mapping.all_fields["timestamp"] == (path,) and path not in mapping.where and not mapping.values
        if column is not None and uses == ["timestamp"] and alone:
            times, column = plain_times(column, mapping.dates)
        if isinstance(column, list):
            columns[path] = column
        elif column is not None and column.null_count() < len(column):
            columns[path] = _as_text(column, uses[0] if uses else path)
    return batch._replace(columns=columns), times


def _at(path: str, batch: Batch) -> Any:
    keys = [key for key in top_keys(path) if key in batch.columns]
    if keys == [path]:
        return batch.columns[path]
    return in_polars(values_at(path, {key: _listed(batch.columns[key]) for key in keys}.get))


def _listed(column: pl.Series | list[Any]) -> list[Any]:
    return column if isinstance(column, list) else column.to_list()


def _tidy(written: pl.Series) -> pl.Series:
    trimmed = written.str.strip_chars().str.replace_all("\xa0", " ", literal=True)
    return trimmed.set(trimmed.is_in(MISSING).fill_null(False), None)


def _as_text(column: pl.Series, field: str) -> pl.Series | list[Any]:
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if column.dtype.is_float() and field.endswith("_id"):
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        exact = 2 ** (53 if column.dtype == pl.Float64 else 24)
        if not ((column == column.round()) & (column.abs() < exact)).all():
            raise InputError(f"{field} holds floats that may have lost digits; load that column as text")
        column = column.cast(pl.Int64)
    if field in ("category", "tags") and column.dtype == pl.List(pl.String):
        # The mark in front shows that the names are already apart.
        return ("|" + column.list.join("|")).set(column.list.len() == 0, None)
    if column.dtype.is_nested():
        return column.to_list()
    with suppress(pl.exceptions.PolarsError):
        return column.cast(pl.String)
    raise InputError(f"{field} has the type {column.dtype}; make it text or a number")
