"""Columns as bytes: whole, for the internal topics, or row by row, for Redis hashes. All is little-endian."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from herdless.events.batches import Columns
from herdless.events.details import FIELDS, Details
from herdless.events.texts import Texts
from herdless_models.arrays import Bools, Floats, Ints, Keys, owners, pick, starts_of, take_rows

_DTYPES: dict[Any, DTypeLike] = {Keys: np.uint64, Ints: np.int64, Floats: np.float64, Bools: np.bool_}
FEW_TEXTS = 32
"""Looking for repeats among so few would cost more than they do."""
_NAMES, _PLAIN = list(FIELDS), bytes(2)
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode


def pack(batch: Columns) -> bytes:
    return pack_parts(batch, [np.arange(len(batch))])[0]


def pack_parts(batch: Columns, parts: Sequence[Ints]) -> list[bytes]:
    """Each part's rows as a batch of their own. Optional columns at the end that no row uses are left out.

    A column that equals the one before it is packed as nil, and so are the codes 0, 1, 2... of a column of texts.
    A column with one value throughout holds that value once.
    """
    columns = _used_columns(batch)
    packed = [_pack_column(column, parts, before) for column, before in zip(columns, [None, *columns], strict=False)]
    return [_encode([batch.TAG, *part]) for part in zip(*packed, strict=True)]


def _used_columns(batch: Columns) -> list[Any]:
    columns = batch.columns()
    for absent in reversed(batch.absent_values()):
        last = columns[-1]
        if isinstance(last, Details | Texts):
            if last.used if isinstance(last, Details) else any(last.values) and last.stated.any():
                break
        elif (last != absent).any():
            break
        columns.pop()
    return columns


def unpack[C: Columns](packed: bytes, *kinds: type[C]) -> C:
    """A batch that is of one of these kinds."""
    tag, *columns = _decode(packed)
    kind = {kind.TAG: kind for kind in kinds}[tag]
    return kind(*accumulate(columns[1:], _unpack_column, initial=_unpack_column(None, columns[0])))


def _pack_column(column: Any, parts: Sequence[Ints], before: Any = None) -> list[Any]:
    if isinstance(column, Details):
        used = {_NAMES.index(name): _pack_column(each, parts) for name, each in column.trimmed().used.items()}
        return [{-1: len(rows)} | {field: own[at] for field, own in used.items()} for at, rows in enumerate(parts)]
    if isinstance(column, Texts):
        return [_pack_texts(column[rows]) for rows in parts]
    if isinstance(before, np.ndarray) and before.dtype == column.dtype and np.array_equal(before, column):
        return [None] * len(parts)
    if len(column) and (column == column[0]).all():
        return [[column.dtype.str, column[:1].tobytes(), len(rows)] for rows in parts]
    return [[column.dtype.str, column[rows].tobytes(), 1] for rows in parts]


def _pack_texts(texts: Texts) -> list[Any]:
    if len(texts) <= FEW_TEXTS:
        return [None, texts.tolist()]
    texts = texts.trimmed()
    if len(texts.values) == len(texts):
        return [None, texts.tolist()]
    return [*_pack_column(texts.codes, [np.arange(len(texts))]), texts.values]


def _unpack_column(before: Any, packed: Any) -> Any:
    if packed is None:
        return before
    if isinstance(packed, dict):
        return Details(packed.pop(-1), {_NAMES[number]: _unpack_column(None, used) for number, used in packed.items()})
    if isinstance(packed[1], list):
        return Texts(_unpack_column(np.arange(len(packed[1]), dtype=np.int32), packed[0]), packed[1])
    dtype, data, repeats = packed
    return np.frombuffer(data * repeats, dtype)


def pack_rows(batch: Columns) -> list[bytes]:
    """Optional columns at the end that no row uses are left out."""
    columns = [column.tolist() for column in _used_columns(batch)]
    return list(map(_encode, zip(*columns, strict=True)))


def unpack_rows[C: Columns](kind: type[C], blobs: Iterable[bytes | None]) -> C:
    """The rows that exist."""
    rows, width, absent = list(map(_decode, filter(None, blobs))), len(fields(kind)), kind.absent_values()
    if len(set(map(len, rows))) > 1:
        rows = [row + absent[len(row) - width :] if len(row) < width else row for row in rows]
    columns = list(zip(*rows, strict=True)) or [()] * width
    return kind(
        *(
            Texts.of(list(column)) if field.type is Texts else np.array(column, _DTYPES[field.type])
            for field, column in zip(fields(kind)[: len(columns)], columns, strict=True)
        )
    )


def pack_entries(table: NDArray[np.void], details: Details, starts: Ints) -> list[bytes]:
    """Each ragged row as two bytes that say which details it uses, then its records with those details appended."""
    if not details.used:
        return [_PLAIN + row for row in pack_ragged(table, starts)]
    owner, masks = owners(starts), np.zeros(len(starts) - 1, np.int64)
    for name in details.used:
        masks[owner[details.stated(name)]] |= 1 << _NAMES.index(name)
    blobs = [b""] * len(masks)
    for mask in np.unique(masks).tolist():
        rows, dtype, header = np.flatnonzero(masks == mask), _widened(table.dtype, mask), mask.to_bytes(2, "little")
        index, own_starts = take_rows(starts, rows)
        columns = [(details.column(name) if name in FIELDS else table[name])[index] for name in dtype.names or ()]
        for row, blob in zip(rows.tolist(), pack_ragged(records(dtype, *columns), own_starts), strict=True):
            blobs[row] = header + blob
    return blobs


def unpack_entries(blobs: Sequence[bytes], dtype: np.dtype[np.void]) -> tuple[NDArray[np.void], Details, Ints]:
    """The records, their details and the rows' starts."""
    masks, bodies = np.frombuffer(b"".join([blob[:2] for blob in blobs]), "<u2"), [blob[2:] for blob in blobs]
    if not masks.any():
        table, starts = unpack_ragged(bodies, dtype)
        return table, Details.of(len(table)), starts
    parts, lengths = [], np.empty(len(blobs), np.int64)
    for mask in np.unique(masks).tolist():
        rows = np.flatnonzero(masks == mask)
        part, starts = unpack_ragged(pick(bodies, rows), _widened(dtype, mask))
        lengths[rows] = np.diff(starts)
        parts.append((rows, part))
    starts = starts_of(lengths)
    table, plain = np.empty(starts[-1], dtype), Details.of(int(starts[-1]))
    used = {name: plain.column(name) for name in _names_in(int(np.bitwise_or.reduce(masks)))}
    for rows, part in parts:
        index = take_rows(starts, rows)[0]
        for name in part.dtype.names or ():
            (used[name] if name in used else table[name])[index] = part[name]
    return table, Details(len(table), used), starts


def _names_in(mask: int) -> list[str]:
    return [_NAMES[number] for number in range(mask.bit_length()) if mask >> number & 1]


@cache
def _widened(dtype: np.dtype[np.void], mask: int) -> np.dtype[np.void]:
    return np.dtype([*dtype.descr, *((name, FIELDS[name].dtype) for name in _names_in(mask))])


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
