"""From bytes to records, and from records to the values at their paths."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import attrgetter, or_
from types import NoneType
from typing import Any

import msgspec
import numpy as np

from herdless.events import limits
from herdless.events.cells import Cells
from herdless_models.arrays import Ints, pick

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What reading bytes that are not the expected JSON can raise."""

_TOO_DEEP = f"the record is nested more than {limits.MAX_NESTING} deep"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class Each(list[Any]):
    """What a path holds in each element of a list that it passes through, such as each product of an order."""

    def __init__(self, values: Iterable[Any], path: str) -> None:
        super().__init__(values)
        self.path = path
        """Of the list."""


def top_keys(path: str) -> list[str]:
    """The keys of a record that a path may start with, longest first: a name may itself have dots."""
    return [path, *(path[:at] for at in range(len(path) - 1, 0, -1) if path[at] == ".")]


def cells_at(path: str, columns: Mapping[str, Cells]) -> Cells | None:
    """The cells at a path, given those under each key. None if no record has a value there."""
    if "." not in path or not any(key in columns for key in top_keys(path)[1:]):
        return columns.get(path)
    values = values_at(path, lambda key: columns[key].values if key in columns else None)
    return Cells(values) if values else None


def values_at(path: str, column: Callable[[str], list[Any] | None], passed: str = "") -> list[Any] | None:
    """Each record's value at a path, given each record's value under a key. Either is None if no record has any."""
    found = None
    for key in top_keys(path):
        values = column(key)
        if values is not None and key != path:
            values = _inside(values, path[len(key) + 1 :], f"{passed}{key}.")
        if values is not None:
            found = values if found is None else [b if a is None else a for a, b in zip(found, values, strict=True)]
    return found


def column_of(records: Sequence[Any], key: str) -> list[Any] | None:
    """Each dict's value under a key; None if none has any."""
    return _if_any([record.get(key) if isinstance(record, dict) else None for record in records])


def _inside(values: list[Any], path: str, passed: str) -> list[Any] | None:
    found = values_at(path, lambda key: column_of(values, key), passed)
    if list not in set(map(type, values)):
        return found
    found = found or [None] * len(values)
    for row, value in enumerate(values):
        if isinstance(value, list) and path.partition(".")[0].isdecimal():
            numbered = {str(number): element for number, element in enumerate(value)}
            found[row] = (_inside([numbered], path, passed) or [None])[0]
        elif isinstance(value, list) and (elements := _inside(value, path, passed)):
            found[row] = Each(elements, passed)
    return found


def _if_any(values: list[Any]) -> list[Any] | None:
    return values if values and (values[0] is not None or values.count(None) < len(values)) else None


class JsonParser:
    """Parses only those keys of JSON objects that some paths may need.

    A site's records are much alike. So it notes which types each key has had, and lets msgspec check those while it
    parses, which spares going over each column again. A batch with anything else is parsed anew, with no checks.
    """

    def __init__(self, paths: Iterable[str], longest: int = limits.MAX_RECORD_BYTES) -> None:
        self._keys, self._longest = list(dict.fromkeys(key for path in paths for key in top_keys(path))), longest
        self._types: dict[str, set[type]] = {key: set() for key in self._keys}
        self._usual: msgspec.json.Decoder[Any] | None = None
        # msgspec cannot name a key with these characters.
        self._nameable = not any(letter in '"\\' or letter < " " for key in self._keys for letter in key)
        self._any = self._decoder(checked=False) if self._nameable else msgspec.json.Decoder(dict)

    def parse(self, values: Sequence[Any]) -> tuple[dict[str, Cells], Ints, dict[int, str]]:
        """The readable records' cells under each key that has any, and the rest as `parse_json` gives it."""
        with suppress(TypeError, *UNREADABLE):
            if self._usual and max(map(len, values), default=0) <= self._longest:
                parsed = list(map(self._usual.decode, values))
                keys = [key for key in self._keys if self._types[key] != {NoneType}]
                cells = {key: Cells(self._column(parsed, key), None, frozenset(self._types[key])) for key in keys}
                if not _too_deep(values):
                    return cells, np.arange(len(values)), {}
        parsed, rows, refused = parse_json(self._any, values, self._longest)
        cells = {key: Cells(self._column(parsed, key)) for key in self._keys}
        if self._nameable and any(not column.types <= self._types[key] for key, column in cells.items()):
            for key, column in cells.items():
                self._types[key] |= column.types
            self._usual = self._decoder(checked=True)
        return {key: column for key, column in cells.items() if column.types - {NoneType}}, rows, refused

    def _column(self, parsed: list[Any], key: str) -> list[Any]:
        if self._nameable:
            return list(map(attrgetter(f"key{self._keys.index(key)}"), parsed))
        return [record.get(key) for record in parsed]

    def _decoder(self, checked: bool) -> msgspec.json.Decoder[Any]:
        fields: list[Any] = []
        for number, (key, types) in enumerate(self._types.items()):
            # Without `int` beside it, `float` would take whole numbers for floats.
            types |= {int} if float in types else set()
            default = None if NoneType in types or not checked else msgspec.NODEFAULT
            kind = reduce(or_, types) if checked else Any
            fields.append((f"key{number}", kind, msgspec.field(default=default, name=key)))
        return msgspec.json.Decoder(msgspec.defstruct("Record", fields, kw_only=True, gc=False))


def parse_json(
    decoder: msgspec.json.Decoder[Any], values: Sequence[Any], longest: int = limits.MAX_RECORD_BYTES
) -> tuple[list[Any], Ints, dict[int, str]]:
    """The records that are readable and within the limits, the number of each, and the reason for each other."""
    refused: dict[int, str] = {}
    try:
        parsed = list(map(decoder.decode, values)) if max(map(len, values), default=0) <= longest else None
    except (TypeError, *UNREADABLE):
        parsed = None
    if parsed is None:
        parsed = []
        for row, value in enumerate(values):
            if value is None:
                refused[row] = "the record has no value; to withdraw a rating, send it with deleted: true"
            elif len(value) > longest:
                refused[row] = f"the record has {len(value)} bytes, over the limit of {longest}"
            else:
                try:
                    parsed.append(decoder.decode(value))
                except UNREADABLE as error:
                    refused[row] = _TOO_DEEP if isinstance(error, RecursionError) else f"unreadable event: {error}"
    rows = np.delete(np.arange(len(values)), list(refused)) if refused else np.arange(len(values))
    if deep := _too_deep(pick(values, rows) if refused else values):
        refused |= dict.fromkeys(rows[deep].tolist(), _TOO_DEEP)
        kept = np.delete(np.arange(len(rows)), deep)
        parsed, rows = pick(parsed, kept), rows[kept]
    return parsed, rows, refused


def _too_deep(values: Sequence[bytes]) -> list[int]:
    """Which of some valid JSON texts are nested too deep. Only one with many brackets can be."""
    # The two opening brackets differ in one bit.
    opens = np.frombuffer(b"".join(values), np.uint8) | 0x20 == ord("{")
    if np.count_nonzero(opens) - len(values) < limits.MAX_NESTING:
        return []
    ends = np.fromiter(map(len, values), np.int64, len(values)).cumsum()
    openings = np.diff(np.flatnonzero(opens).searchsorted(ends), prepend=0)
    outlines = {row: _outline(bytes(values[row])) for row in np.flatnonzero(openings > limits.MAX_NESTING).tolist()}
    deep = {outline for outline in set(outlines.values()) if _depth(outline) > limits.MAX_NESTING}
    return [row for row, outline in outlines.items() if outline in deep]


def _outline(value: bytes) -> bytes:
    """Only the brackets and the quotes around texts, which most records of a topic share."""
    if b"\\" in value:
        value = value.replace(b"\\\\", b"").replace(b'\\"', b"")
    return value.translate(None, _NOT_STRUCTURE)


def _depth(outline: bytes) -> int:
    brackets = np.frombuffer(b"".join(outline.split(b'"')[::2]), np.uint8)
    return int(np.cumsum(np.where(brackets | 0x20 == ord("{"), 1, -1)).max(initial=0))
