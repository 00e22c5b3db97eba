"""Tables that are already in columns: Parquet, Excel workbooks, and polars and pandas frames."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from herdless.errors import InputError
from herdless.files.columns import Layout
from herdless.files.formats.table import BATCH_ROWS, HEAD_ROWS, Table, find_head, unused
from herdless.files.refusals import notices, quoted


def read_parquet(data: Path | bytes, layout: Layout) -> Table:
    scan = pl.scan_parquet(data, glob=False)
    names = scan.collect_schema().names()
    places = layout.locate(names)
    batches = _fields(scan, places).collect_batches(chunk_size=BATCH_ROWS)
    return Table(_numbered(batches), "row", unused(names, places, layout))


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
        return Table([], "row")
    name = max(heads, key=lambda each: heads[each].evidence[0])
    if len(heads) > 1:
        notices.warning(f"{source} has {len(heads)} sheets; only {quoted(name)} is read.")
    head = heads[name]
    places = layout.locate(head.names)
    batches = _numbered([_fields(sheets[name].lazy(), places).collect()[head.start :]], head.start + 1)
    return Table(batches, "row", unused(head.names, places, layout), untyped=True)


def read_frame(frame: Any, layout: Layout) -> Table:
    """A polars or pandas frame. Rows are counted from 0, as both libraries do."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        names = frame.collect_schema().names()
        places = layout.locate(names)
        fields = _fields(frame.lazy(), places).collect()
    else:
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()
        names = list(map(str, frame.columns))
        places = layout.locate(names)
        fields = pl.DataFrame({name: _from_pandas(frame.iloc[:, at]) for name, at in places.items()})
    return Table(_numbered(fields.iter_slices(BATCH_ROWS), 0), "row", unused(names, places, layout))


def column_of(values: list[Any]) -> pl.Series:
    """Python values of any mixture of types, as text, unless they are all floats."""
    types = set(map(type, values)) - {type(None)}
    if types == {float}:
        return pl.Series(values, dtype=pl.Float64)
    if types - {str}:
        values = [value if value is None or type(value) is str else _text(value) for value in values]
    return pl.Series(values, dtype=pl.String)


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(_text(name) for name in value if name is not None)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def _from_pandas(column: Any) -> pl.Series:
    """`polars.from_pandas` would need pyarrow, and fails on a column of mixed types."""
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    return column_of(column.astype(object).where(column.notna(), None).tolist())


def _fields(frame: pl.LazyFrame, places: dict[str, int]) -> pl.LazyFrame:
    return frame.select(**{name: pl.nth(at) for name, at in places.items()})


def _numbered(batches: Iterable[pl.DataFrame], first: int = 1) -> Iterator[pl.DataFrame]:
    for batch in batches:
        yield batch.with_columns(line=pl.int_range(first, first + len(batch)))
        first += len(batch)
