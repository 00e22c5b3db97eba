"""Columns as bytes: whole, for the internal topics, or row by row, for Redis hashes. All is little-endian."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from herdless.events.batches import Columns
from herdless.events.texts import Texts
from herdless_models.arrays import Bools, Floats, Ints, Keys, starts_of

C = TypeVar("C", bound=Columns)
_DTYPES: dict[Any, DTypeLike] = {Keys: np.uint64, Ints: np.int64, Floats: np.float64, Bools: np.bool_}
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode


def pack(batch: Columns) -> bytes:
    """A column that equals the one before it is packed as nil, and so are the codes 0, 1, 2... of a column of texts.

    A column with one value throughout holds that value once.
    """
    columns = batch.trimmed().columns()
    return _encode([type(batch).__name__, *map(_pack_column, columns, [None, *columns])])


def unpack(packed: bytes, *kinds: type[C]) -> C:
    """A batch that is of one of these kinds."""
    name, *columns = _decode(packed)
    kind = next(kind for kind in kinds if kind.__name__ == name)
    return kind(*accumulate(columns[1:], _unpack_column, initial=_unpack_column(None, columns[0])))


def _pack_column(column: Any, before: Any = None) -> list[Any] | None:
    if isinstance(column, Texts):
        return [_pack_column(column.codes, np.arange(len(column.values), dtype=np.int32)), column.values]
    if isinstance(before, np.ndarray) and before.dtype == column.dtype and np.array_equal(before, column):
        return None
    repeats = len(column) if len(column) and (column == column[0]).all() else 1
    return [column.dtype.str, column[: len(column) // repeats].tobytes(), repeats]


def _unpack_column(before: Any, packed: list[Any] | None) -> Any:
    if packed is None:
        return before
    if isinstance(packed[1], list):
        return Texts(_unpack_column(np.arange(len(packed[1]), dtype=np.int32), packed[0]), packed[1])
    dtype, data, repeats = packed
    return np.frombuffer(data * repeats, dtype)


def pack_rows(batch: Columns) -> list[bytes]:
    return list(map(_encode, zip(*(column.tolist() for column in batch.columns()), strict=True)))


def unpack_rows(kind: type[C], blobs: Iterable[bytes | None]) -> C:
    """The rows that exist."""
    columns = list(zip(*map(_decode, filter(None, blobs)), strict=True)) or [()] * len(fields(kind))
    return kind(
        *(
            Texts.of(list(column)) if field.type is Texts else np.array(column, _DTYPES[field.type])
            for field, column in zip(fields(kind), columns, strict=True)
        )
    )


def pack_ragged(flat: NDArray[Any], starts: Ints) -> list[bytes]:
    """The bytes of each ragged row."""
    data, width = flat.tobytes(), flat[:1].nbytes
    return [data[first:stop] for first, stop in pairwise((starts * width).tolist())]


def unpack_ragged(blobs: Sequence[bytes], dtype: DTypeLike) -> tuple[NDArray[Any], Ints]:
    lengths = np.fromiter(map(len, blobs), np.int64, len(blobs)) // np.dtype(dtype).itemsize
    return np.frombuffer(b"".join(blobs), dtype), starts_of(lengths)


def records(dtype: DTypeLike, *columns: NDArray[Any]) -> NDArray[Any]:
    """Columns side by side in a structured array."""
    table = np.empty(len(columns[0]), dtype)
    for name, column in zip(table.dtype.names or (), columns, strict=True):
        table[name] = column
    return table


def fields_of(keys: Keys) -> list[bytes]:
    """Keys as the fields of a Redis hash or the members of a set."""
    packed: list[bytes] = np.ascontiguousarray(keys, "<u8").view("V8").tolist()
    return packed


def keys_from(packed: Iterable[bytes]) -> Keys:
    return np.frombuffer(b"".join(packed), "<u8")
