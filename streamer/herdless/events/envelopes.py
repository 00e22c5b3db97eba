"""Debezium's change events, in each of their forms, as the plain rows that a mapping reads.

A change event holds its row in `after`, or is the row itself if the connector flattens it. Kafka Connect's JSON
converter may wrap either as the `payload` beside a `schema`. A deleted row gets `__deleted`, and an updated
one `__before` if the event says what it was.
"""

import binascii
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import msgspec
import numpy as np

from herdless.events.records import UNREADABLE, parse_json, top_keys
from herdless.settings.mapping import FIELDS, Mapping
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints, pick

_UNAVAILABLE = "__debezium_unavailable_value", ["__debezium_unavailable_value"]
"""Stands for a long value that an update did not change."""
MOST_DAYS = 100_000
"""A smaller time is a `date` column's count of days. In seconds it would lie in the first two days of 1970."""

Row = dict[str, Any]
Places = dict[str, int]
"""The decimal places of each `numeric` column, whose values are integers in base64."""

_TRUNCATED = "the change event names no row; a TRUNCATE withdraws nothing, so DELETE the rows instead"
_ANY = msgspec.json.Decoder()
_SCHEMA_START = re.compile(rb'\s*\{\s*"schema"\s*:\s*(?=\{)')
_PAYLOAD_START = re.compile(rb',\s*"payload"\s*:')
_PADDED_BASE64 = re.compile(r"[A-Za-z0-9+/]{2,22}==?")


class _Envelope(msgspec.Struct, gc=False):
    """Most of a change event says where it came from, and is quicker to pass over than to parse."""

    op: Literal["c", "u", "r", "d"]
    after: Row | None
    before: Row | None = None


_ENVELOPE = msgspec.json.Decoder(_Envelope)


@dataclass(frozen=True)
class Unwrapped:
    rows: list[Row]
    records: Ints
    """The record that each row came from. A record that is neither here nor refused says nothing about any row."""
    refused: dict[int, str]


def is_change(document: Any) -> bool:
    """Whether this looks like a change event, for advice to those who did not say so."""
    return _is_wrapper(document) or (
        isinstance(document, dict) and ("__deleted" in document or document.keys() >= {"op", "after"})
    )


class ConnectJson:
    """Parses what Kafka Connect's JSON converter writes. A schema is most of its record, so each is parsed once."""

    def __init__(self, usual: msgspec.json.Decoder[Any] = _ANY) -> None:
        """`usual` is tried first on each batch, and used if it can read every payload."""
        self._usual = usual
        self._head: bytes | None = None
        self._places: Places | None = None

    def parse(self, values: Sequence[bytes]) -> tuple[list[Any], list[Places | None], Ints, dict[int, str]]:
        """Each readable record's payload, its schema's places if it has one, and its number; the others' reasons."""
        places: Sequence[Places | None]
        if b'"schema"' not in b"".join([value[:32] for value in values]):
            bodies, places = values, [None] * len(values)
        else:
            bodies, places = zip(*map(self._split, values), strict=True)
        with suppress(*UNREADABLE):
            if self._usual is not _ANY and bodies and self._usual.decode(bodies[0]):
                documents, records, refused = parse_json(self._usual, bodies)
                if not refused:
                    return documents, list(places), records, refused
        documents, records, refused = parse_json(_ANY, bodies)
        found: list[Places | None] = pick(places, records) if refused else list(places)
        for row, document in enumerate(documents):
            if found[row] is None and type(document) is dict and "payload" in document and _is_wrapper(document):
                documents[row], found[row] = document["payload"], _decimal_places(document["schema"])
        return documents, found, records, refused

    def _split(self, value: bytes) -> tuple[bytes, Places | None]:
        if not (self._head and value.startswith(self._head)):
            start = _SCHEMA_START.match(value)
            end = start and _PAYLOAD_START.search(value)
            if not (start and end) or (places := _places_in(value[start.end() : end.start()])) is None:
                return value, None
            self._head, self._places = value[: end.end()], places
        return value[len(self._head) :].rstrip().removesuffix(b"}"), self._places


class Debezium:
    """For one mapping, since only the columns that it reads are converted."""

    def __init__(self, mapping: Mapping, scale: Scale) -> None:
        self._mapping, self._json = mapping, ConnectJson(_ENVELOPE)
        self._times = self._columns("timestamp", "start", "end") if mapping.dates is None else []
        self._texts = self._columns("title", "category", "tags")
        self._numbers = self._columns("rating", "weight", "shown")
        self._ratings = self._columns("rating")
        self._read = {key for path in mapping.paths for key in top_keys(path)}
        self._entered = list(self._read - set(mapping.paths))
        self._levels_by_digits = _levels_by_digits(scale)

    def unwrap(self, values: Sequence[bytes | None]) -> Unwrapped:
        """From JSON. A null value is a tombstone, which deletes the row that its key names."""
        parsed, found, records, refused = self._json.parse([value for value in values if value is not None])
        if len(parsed) == len(values):
            return self.flatten(parsed, found)
        present = [number for number, value in enumerate(values) if value is not None]
        documents: list[Any] = [None] * len(values)
        places: list[Places | None] = [None] * len(values)
        for record, document, its_places in zip(records.tolist(), parsed, found, strict=True):
            documents[present[record]], places[present[record]] = document, its_places
        return self.flatten(documents, places, {present[record]: why for record, why in refused.items()})

    def flatten(
        self,
        documents: list[Any],
        places: Sequence[Places | None] | None = None,
        refused: dict[int, str] | None = None,
    ) -> Unwrapped:
        """From parsed payloads, which become the rows. Without `places`, decimals have been read already."""
        found: list[Any] = list(map(_row_of, documents))
        refused, records = dict(refused or {}), np.arange(len(found))
        if refused or set(map(type, found)) - {dict}:
            refused = {number: why for number, why in enumerate(found) if type(why) is str} | refused
            records = np.flatnonzero([type(row) is dict and at not in refused for at, row in enumerate(found)])
        rows = pick(found, records)
        present = self._read & set().union(*rows)
        self._convert(rows, present)
        if places is not None and (reasons := self._read_decimals(rows, pick(places, records), present)):
            refused |= {int(records[at]): why for at, why in reasons.items()}
            kept = np.delete(np.arange(len(rows)), list(reasons))
            rows, records = pick(rows, kept), records[kept]
        return Unwrapped(rows, records, refused)

    def _columns(self, *fields: str) -> list[str]:
        mapping = self._mapping
        return [path for field in fields if field in FIELDS[mapping.kind] for path in mapping.paths_of(field)]

    def _convert(self, rows: list[Row], present: set[str]) -> None:
        for column in present.intersection(self._times):
            for row in rows:
                if type(days := row.get(column)) is int and -MOST_DAYS < days < MOST_DAYS:
                    row[column] = days * 86_400
        for column in present.intersection([*self._texts, *self._entered]):
            for row in rows:
                if row.get(column) in _UNAVAILABLE:
                    del row[column]
        for column in present.intersection(self._entered):  # A `json` column is sent as text.
            for row in rows:
                if type(text := row.get(column)) is str:
                    with suppress(*UNREADABLE):
                        row[column] = _ANY.decode(text)
        for column in present.intersection(self._numbers):  # A `numeric` column may give each value its own scale.
            for row in rows:
                if type(cell := row.get(column)) is dict and type(cell.get("scale")) is int:
                    row[column] = _decimal(cell.get("value"), cell["scale"])

    def _read_decimals(self, rows: list[Row], places: list[Places | None], present: set[str]) -> dict[int, str]:
        """Gives the reason for each row whose decimal cannot be told."""
        reasons, stated = {}, self._mapping.decimals
        for column in present & set(self._numbers).union(stated, *filter(None, places)):
            for number, row in enumerate(rows):
                if type(cell := row.get(column)) is not str:
                    continue
                own = places[number]
                if (count := (stated if own is None else own).get(column)) is not None:
                    row[column] = _decimal(cell, count)
                elif own is None and column in self._numbers and _PADDED_BASE64.fullmatch(cell):
                    digits = str(_decimal(cell, 0)).rstrip("0")
                    if column in self._ratings and digits in self._levels_by_digits:
                        row[column] = self._levels_by_digits[digits]
                    elif row.get("__deleted") is not True:
                        reasons[number] = (
                            f'{column} is "{cell}", a decimal with no schema to place its point; '
                            f"for a column of numeric(2,1), set decimals = {{ {column} = 1 }}"
                        )
        return reasons


def _row_of(document: Any) -> Row | str | None:
    """The row; or why there is none that we can use; or None if the event is not about a row."""
    if type(document) is _Envelope:
        return _changed(document.op, document.before, document.after)
    if document is None:
        return {"__deleted": True}
    if type(document) is not dict:
        return "the change event is not an object"
    if "after" in document and ("op" in document or document.keys() == {"before", "after"}):
        return _changed(document.get("op"), document.get("before"), document["after"])
    if "source" in document and document.get("op") in ("d", "t", "m"):
        return {"d": _deleted(document.get("before")), "t": _TRUNCATED, "m": None}[document["op"]]
    if document.get("__deleted") in ("true", True) or document.get("__op") == "d":
        return _deleted(document)
    return document


def _changed(operation: Any, before: Any, after: Any) -> Row | str:
    if type(after) is dict and operation != "d":
        if before:
            after["__before"] = _deleted(before)
        return after
    if operation == "d" or (operation is None and after is None and before):
        return _deleted(before)
    return "the change event has no row in `after`" if operation in ("c", "u", "r") else _TRUNCATED


def _deleted(before: Any) -> Row:
    """Unless the table's replica identity is full, Debezium fills the columns outside the key with 0 and ""."""
    stated = {column: cell for column, cell in before.items() if cell} if type(before) is dict else {}
    return stated | {"__deleted": True}


def _is_wrapper(document: Any) -> bool:
    return (
        type(document) is dict
        and len(document) == 2
        and "payload" in document
        and isinstance(document.get("schema", 0), dict | None)
    )


@lru_cache(64)
def _places_in(schema: bytes) -> Places | None:
    try:
        parsed = _ANY.decode(schema)
    except UNREADABLE:
        return None
    return _decimal_places(parsed) if "type" in parsed else None


def _decimal_places(schema: Any) -> Places | None:
    """None if the schema does not describe its columns."""
    try:
        fields = {field["field"]: field for field in schema["fields"]}
        if "fields" in fields.get("after", ()) and "op" in fields:
            fields = {field["field"]: field for field in fields["after"]["fields"]}
        decimals = [name for name, field in fields.items() if field.get("name", "").endswith(".data.Decimal")]
        return {name: int(fields[name]["parameters"]["scale"]) for name in decimals}
    except KeyError, TypeError, ValueError, AttributeError:
        return None


@lru_cache(1024)
def _decoded(text: str) -> bytes | None:
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        return None


def _decimal(cell: Any, places: int) -> Any:
    """The cell as it is, if it is no decimal."""
    data = _decoded(cell) if type(cell) is str and len(cell) <= 64 else cell
    if type(data) is not bytes or not 0 < len(data) <= 48 or abs(places) > 38:
        return cell
    unscaled = int.from_bytes(data, signed=True)
    return unscaled / 10**places if places > 0 else unscaled * 10**-places


def _levels_by_digits(scale: Scale) -> dict[str, float]:
    """Each level by its digits without the point and outer zeros. Empty if two share them, as 0.5 and 5 do."""
    digits = [re.sub(r"^(-?)0*|0*$", r"\1", f"{value:f}".replace(".", "")) for value in scale.values]
    return dict(zip(digits, scale.values, strict=True)) if len(set(digits)) == len(digits) else {}
