"""Output records as data frames."""

import importlib
from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl
from msgspec import inspect

from herdless.files.writing import slices

SCALARS: dict[type[inspect.Type], pl.DataType] = {
    inspect.StrType: pl.String(),
    inspect.IntType: pl.Int64(),
    inspect.FloatType: pl.Float64(),
    inspect.BoolType: pl.Boolean(),
}


def to_polars(records: Iterable[msgspec.Struct], kind: type[msgspec.Struct]) -> pl.DataFrame:
    """One column per field. The types follow `kind`, so they hold even where no row has a value."""
    schema = _dtype(inspect.type_info(kind)).to_schema()
    encoder = msgspec.json.Encoder()
    parts = [pl.read_ndjson(encoder.encode_lines(part), schema=schema) for part in slices(records)]
    return pl.concat([pl.DataFrame(schema=schema), *parts], rechunk=True)


def to_pandas(frame: pl.DataFrame) -> Any:
    """`DataFrame.to_pandas` would need pyarrow."""
    columns = {column.name: column.to_numpy() if column.dtype.is_numeric() else column.to_list() for column in frame}
    return importlib.import_module("pandas").DataFrame(columns)


def _dtype(kind: inspect.Type) -> Any:
    if isinstance(kind, inspect.StructType):
        return pl.Struct({field.encode_name: _dtype(field.type) for field in kind.fields})
    if isinstance(kind, inspect.ListType):
        return pl.List(_dtype(kind.item_type))
    if isinstance(kind, inspect.UnionType):
        return _dtype(next(each for each in kind.types if not isinstance(each, inspect.NoneType)))
    return SCALARS[type(kind)]
