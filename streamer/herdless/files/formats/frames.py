"""Tables that are already in columns: Parquet, Excel workbooks, and polars and pandas frames."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from herdless.errors import InputError
from herdless.events.cells import quoted
from herdless.files.columns import Layout
from herdless.files.formats.table import (
    BATCH_ROWS,
    HEAD_ROWS,
    SAMPLE,
    Batch,
    Table,
    find_head,
    in_polars,
    leaves,
    places,
)
from herdless.files.report import notices


def read_parquet(data: Path | bytes, layout: Layout) -> Table:
    scan = pl.scan_parquet(data, glob=False)
    return _polars_table(scan, layout.labelled(scan.collect_schema().names()), first=1)


def read_workbook(data: bytes, source: str, layout: Layout) -> Table:
    """The first sheet with the best header."""
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError:
        raise InputError("this is an archive or a damaged workbook; unpack it, or save it as CSV or .xlsx") from None
    heads = {
        name: find_head(list(map(list, sheet.head(HEAD_ROWS).fill_null("").rows())), layout)
        for name, sheet in sheets.items()
        if len(sheet)
    }
    if not heads:
        return Table()
    name = max(heads, key=lambda each: heads[each].evidence[0])
    if len(heads) > 1:
        notices.warning(f"{source} has {len(heads)} sheets; only {quoted(name)} is read.")
    head = heads[name]
    return _polars_table(sheets[name][head.start :].lazy(), layout.labelled(head.names), head.start + 1, untyped=True)


def read_frame(frame: Any, layout: Layout) -> Table:
    """A polars or pandas frame. Rows are counted from 0, as both libraries do."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _polars_table(frame.lazy(), layout.labelled(frame.collect_schema().names()), first=0)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    names = layout.labelled(list(map(str, frame.columns)))

    def batches(_: object, paths: list[str]) -> Iterator[Batch]:
        columns = {name: _from_pandas(frame.iloc[:, at]) for name, at in places(names, paths).items()}
        yield Batch(columns, np.arange(len(frame)), {})

    samples: list[list[Any]] = [
        frame.iloc[:SAMPLE, at].tolist() if kind == np.dtype("O") else [] for at, kind in enumerate(frame.dtypes)
    ]
    return Table(_paths(names, samples), batches)


def _polars_table(frame: pl.LazyFrame, names: list[str], first: int, untyped: bool = False) -> Table:
    def batches(_: object, paths: list[str]) -> Iterator[Batch]:
        chosen = frame.select(**{name: pl.nth(at) for name, at in places(names, paths).items()})
        line = first
        for part in chosen.collect_batches(chunk_size=BATCH_ROWS):
            yield Batch(dict(part.to_dict()), np.arange(line, line := line + len(part)), {})

    samples = [
        frame.select(pl.nth(at)).head(SAMPLE).collect().to_series().to_list() if kind.is_nested() else []
        for at, kind in enumerate(frame.collect_schema().dtypes())
    ]
    return Table(_paths(names, samples), batches, untyped=untyped)


def _paths(names: list[str], samples: list[list[Any]]) -> list[str]:
    inner = (
        (path for value in sample for path in leaves(value, name)) for name, sample in zip(names, samples, strict=True)
    )
    return [path for name, paths in zip(names, inner, strict=True) for path in dict.fromkeys(paths) or [name]]


def _from_pandas(column: Any) -> pl.Series | list[Any]:
    """`polars.from_pandas` would need pyarrow, and fails on a column of mixed types."""
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    values = in_polars(column.astype(object).where(column.notna(), None).tolist())
    if isinstance(values, pl.Series):
        return values
    values = [value.tolist() if isinstance(value, np.ndarray | np.generic) else value for value in values]
    return [value.decode(errors="backslashreplace") if isinstance(value, bytes) else value for value in values]
