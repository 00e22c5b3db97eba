"""From Kafka records' JSON to columns. Every record is either accepted or refused with a reason."""

import re
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from herdless.events import limits
from herdless.events.batches import UNSTATED, WITHDRAWN, Catalog, Choices, Erasures, Events, Ratings
from herdless.events.limits import RefusedError
from herdless.events.schemas import SCHEMAS, UNREADABLE, schema
from herdless.events.texts import Texts
from herdless.events.times import parse_iso
from herdless.settings.fields import NamedValues
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints

SLICE_RECORDS = 3000
"""So few that their parsed objects stay in the processor's cache while they are turned into columns."""

_NUMBER = re.compile(r"\s*[-+]?[0-9]{1,20}(\.[0-9]+)?\s*")
_NOT_BRACKETS = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[^"\[\]{}]++', re.DOTALL)


@dataclass(frozen=True)
class Decoded:
    events: Events
    rows: Ints
    """The record that each event came from."""
    refused: dict[int, str]
    """The reason, by record."""
    off_scale: dict[int, float]
    """The rating, by record, where it was a number off the scale."""


class Decoder:
    def __init__(self, scale: Scale, names: NamedValues = ()) -> None:
        self.scale = scale
        self._parsers = {kind: msgspec.json.Decoder(schema(kind, names)) for kind in SCHEMAS}

    def decode(self, kind: str, values: list[bytes | None], record_times: Ints, now: int) -> Decoded:
        """`record_times` stand in for absent timestamps."""
        slices = [slice(first, first + SLICE_RECORDS) for first in range(0, max(len(values), 1), SLICE_RECORDS)]
        parts = [(some.start, self._decode_slice(kind, values[some], record_times[some], now)) for some in slices]
        events: list[Any] = [part.events for _, part in parts]
        return Decoded(
            events[0].concatenate(events),
            np.concatenate([first + part.rows for first, part in parts]),
            {first + row: reason for first, part in parts for row, reason in part.refused.items()},
            {first + row: rating for first, part in parts for row, rating in part.off_scale.items()},
        )

    def _decode_slice(self, kind: str, values: list[bytes | None], record_times: Ints, now: int) -> Decoded:
        parsed, rows, refused = _parse(self._parsers[kind], values)
        batch = _Batch(parsed)
        time = batch.times(record_times[rows], now)
        events: Events
        if kind == "ratings":
            events = Ratings(batch.ids("user_id"), batch.items(), batch.categories(), time, batch.levels(self.scale))
        elif kind == "choices":
            named = batch.ids("user_id"), batch.items(), batch.categories()
            events = Choices(*named, time, batch.texts("event_id"), batch.texts("recommendation_id").stated)
        elif kind == "catalog":
            available = np.array([UNSTATED if flag is None else flag for flag in batch.column("available")], np.int8)
            events = Catalog(batch.items(), batch.categories(), time, batch.texts("title"), available)
        else:
            events = batch.erasures(time)
        off_scale = {int(rows[row]): rating for row, rating in batch.off_scale.items()}
        if batch.refused:
            refused |= {int(rows[row]): reason for row, reason in batch.refused.items()}
            kept = np.delete(np.arange(len(rows)), list(batch.refused))
            events, rows = events.take(kept), rows[kept]
        return Decoded(events, rows, refused, off_scale)


def _parse(parser: "msgspec.json.Decoder[Any]", values: list[Any]) -> tuple[list[Any], Ints, dict[int, str]]:
    try:
        if max(map(len, values), default=0) <= limits.MAX_RECORD_BYTES and not _may_be_too_deep(values):
            return list(map(parser.decode, values)), np.arange(len(values)), {}
    except (TypeError, *UNREADABLE):
        pass
    refused: dict[int, str] = {}
    parsed, rows, decode = [], [], parser.decode
    for row, value in enumerate(values):
        if value is None:
            refused[row] = "the record has no value; to withdraw a rating, send it with deleted: true"
        elif len(value) > limits.MAX_RECORD_BYTES:
            refused[row] = f"the record has {len(value)} bytes, over the limit of {limits.MAX_RECORD_BYTES}"
        else:
            try:
                parsed.append(decode(value))
                rows.append(row)
            except UNREADABLE as error:
                refused[row] = _TOO_DEEP if isinstance(error, RecursionError) else f"unreadable event: {error}"
    if _may_be_too_deep([values[row] for row in rows]):
        refused |= {row: _TOO_DEEP for row in rows if _too_deep(values[row])}
        parsed = [event for event, row in zip(parsed, rows, strict=True) if row not in refused]
        rows = [row for row in rows if row not in refused]
    return parsed, np.array(rows, np.int64), refused


_TOO_DEEP = f"the record is nested more than {limits.MAX_NESTING} deep"


def _openings(text: bytes) -> int:
    # The two brackets differ in one bit.
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) | 0x20 == ord("{")))


def _may_be_too_deep(values: list[bytes]) -> bool:
    """Each valid record has one brace, so a batch with few beyond those needs no closer look."""
    return _openings(b"".join(values)) - len(values) >= limits.MAX_NESTING


def _too_deep(value: bytes) -> bool:
    if _openings(value) <= limits.MAX_NESTING:
        return False
    opens = np.isin(np.frombuffer(_NOT_BRACKETS.sub(b"", value), np.uint8), list(b"{["))
    return bool(np.cumsum(np.where(opens, 1, -1)).max() > limits.MAX_NESTING)


class _Batch:
    """Parsed events, turned into columns. A refused row holds a placeholder, and its first reason is kept."""

    def __init__(self, parsed: list[Any]) -> None:
        self.parsed = parsed
        self.refused: dict[int, str] = {}
        self.off_scale: dict[int, float] = {}

    def column(self, field: str) -> list[Any]:
        return list(map(attrgetter(field), self.parsed))

    def refuse(self, rows: Ints, reason: str) -> None:
        for row in rows.tolist():
            self.refused.setdefault(row, reason)

    def ids(self, field: str) -> Texts:
        ids = self.column(field)
        if int in set(map(type, ids)):
            ids = list(map(str, ids))
            too_long = np.fromiter(map(len, ids), int, len(ids)) > limits.MAX_ID_LENGTH
            self.refuse(np.flatnonzero(too_long), f"{field} is longer than {limits.MAX_ID_LENGTH} characters")
        return Texts.of(ids)

    def items(self) -> Texts:
        """Each id once, since a few items get most events."""
        distinct, codes = _factorised(self.ids("item_id").values)
        return Texts(codes, distinct)

    def texts(self, field: str) -> Texts:
        return Texts.of(["" if text is None else str(text) for text in self.column(field)])

    def categories(self) -> Texts:
        written = self.column("category")
        if list in set(map(type, written)):
            written = ["|".join(map(str, names)) if type(names) is list else names for names in written]
        distinct, codes = _factorised(written)
        cleaned, reasons = [], {}
        for code, names in enumerate(distinct):
            try:
                cleaned.append("" if names is None else limits.clean_category(str(names)))
            except RefusedError as error:
                cleaned.append("")
                reasons[code] = str(error)
        self._refuse_codes(codes, reasons)
        return Texts(codes, cleaned)

    def levels(self, scale: Scale) -> Ints:
        distinct, codes = _factorised(self.column("rating"))
        numbers = [float(r) if isinstance(r, str) and _NUMBER.fullmatch(r) else r for r in distinct]
        levels = [scale.level_of(number) if isinstance(number, float) else None for number in numbers]
        level = np.array([-1 if found is None else found for found in levels], np.int16)[codes]
        level[np.array(self.column("deleted"), bool)] = WITHDRAWN
        for row in np.flatnonzero(level < 0).tolist():
            rating = numbers[codes[row]]
            if isinstance(rating, float):
                self.off_scale[row] = rating
                self.refused.setdefault(row, f"rating {rating:.15g} is not on the scale {scale}")
            else:
                self.refused.setdefault(row, "rating is missing" if rating is None else "rating is not a number")
        return level.astype(np.uint8)

    def times(self, record_times: Ints, now: int) -> Ints:
        stamps, written = self.column("timestamp"), {}
        if str in set(map(type, stamps)):
            for row, stamp in enumerate(stamps):
                if type(stamp) is str:
                    stamps[row] = float(stamp) if _NUMBER.fullmatch(stamp) else None
                    if stamps[row] is None and stamp.strip():
                        written[row] = self._written_time(row, stamp.strip())
        numbers = np.array(stamps, float)
        time = np.where(np.isnan(numbers), record_times, limits.epoch_times(np.nan_to_num(numbers)))
        time[list(written)] = list(written.values())
        self.refuse(np.flatnonzero(time > now + limits.MAX_FUTURE), "timestamp is more than a day in the future")
        self.refuse(np.flatnonzero(time < limits.EARLIEST), "timestamp is before 1900")
        return time

    def erasures(self, time: Ints) -> Erasures:
        user, hashed = self.texts("user_id"), self.texts("user_hash")
        self.refuse(np.flatnonzero(~user.stated & ~hashed.stated), "user_id is missing")
        keys = np.array([int(digits or "0", 16) for digits in hashed.values], np.uint64)
        return Erasures(user, np.where(user.stated, user.keys, keys), time)

    def _written_time(self, row: int, text: str) -> int:
        try:
            return parse_iso(text)
        except ValueError:
            self.refused[row] = "timestamp is neither ISO 8601 nor an epoch number"
            return 0

    def _refuse_codes(self, codes: Ints, reasons: dict[int, str]) -> None:
        for row in np.flatnonzero(np.isin(codes, list(reasons))).tolist():
            self.refused.setdefault(row, reasons[codes[row]])


def _factorised(values: list[Any]) -> tuple[list[Any], Ints]:
    """The distinct values, and the place of each value among them."""
    first_rows: dict[Any, int] = {}
    first_row = np.fromiter(map(first_rows.setdefault, values, range(len(values))), np.int64, len(values))
    places = np.cumsum(first_row == np.arange(len(values)), dtype=np.int32) - 1
    return list(first_rows), places[first_row]
