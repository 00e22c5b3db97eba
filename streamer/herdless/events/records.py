"""From bytes to records, and from records to the values at their paths."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from herdless.events import limits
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
    """Parses only those keys of a JSON object that some paths may need."""

    def __init__(self, paths: Iterable[str]) -> None:
        keys = dict.fromkeys(key for path in paths for key in top_keys(path))
        self._slots = {key: f"slot{number}" for number, key in enumerate(keys)}
        # msgspec cannot name a key with these characters.
        if any(character in '"\\' or character < " " for key in keys for character in key):
            self._slots, self.decoder = {}, msgspec.json.Decoder(dict)
            return
        fields: list[Any] = [(slot, Any, msgspec.field(default=None, name=key)) for key, slot in self._slots.items()]
        self.decoder = msgspec.json.Decoder(msgspec.defstruct("Record", fields, gc=False))

    def column(self, parsed: list[Any], key: str) -> list[Any] | None:
        if not self._slots:
            return column_of(parsed, key)
        return _if_any(list(map(attrgetter(self._slots[key]), parsed)))


def parse_json(
    decoder: "msgspec.json.Decoder[Any]", values: Sequence[Any], longest: int = limits.MAX_RECORD_BYTES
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
