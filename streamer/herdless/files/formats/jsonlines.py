"""JSON objects, one per line or all in one array."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from herdless.errors import InputError
from herdless.events.schemas import SCHEMAS, UNREADABLE
from herdless.files.columns import Layout
from herdless.files.formats.frames import column_of
from herdless.files.formats.table import BATCH_ROWS, BLOCK, Table, unused

Records = Sequence[bytes | msgspec.Raw]
SAMPLE = 1000
"""Records whose keys say what the file calls each field."""
SELDOM = ("deleted", "available", "event_id", "recommendation_id")
"""Fields that the sample may well lack. For any other, a key that `--columns` names must be in it."""


def read_json_lines(stream: io.BufferedReader, layout: Layout) -> Table:
    return _table(iter(lambda: stream.readlines(BLOCK), []), "line", layout)


def read_json_array(stream: io.BufferedReader, layout: Layout) -> Table:
    try:
        records = msgspec.json.decode(stream.read(), type=list[msgspec.Raw])
    except UNREADABLE as error:
        raise InputError(f"this is not one JSON array ({error}); write one JSON object per line") from None
    return _table((records[at : at + BATCH_ROWS] for at in range(0, len(records), BATCH_ROWS)), "record", layout)


def _table(blocks: Iterator[Records], unit: str, layout: Layout) -> Table:
    if layout.order:
        raise InputError(f"JSON has no column order; give {layout.flag} as pairs, such as item_id=sku")
    first = next(blocks, [])
    keys: dict[str, Any] = {}
    for record in first[:SAMPLE]:
        with suppress(*UNREADABLE):
            keys |= msgspec.json.decode(record, type=dict[str, msgspec.Raw])
    if first and not keys:
        raise InputError("this starts like JSON, but its lines are not objects; write one whole object per line")
    if not first:
        return Table([], unit)
    names = list(keys | {key: None for name, key in layout.named.items() if key and name in SELDOM})
    places = layout.locate(names)
    # An optional field, such as `deleted`, may first turn up after the sample.
    found = {name: names[at] for name, at in places.items()}
    late = {name: name for name in layout.fields if name not in (*found, *found.values(), *layout.named)}
    return Table(
        _batches(chain([first], blocks), found | late, layout.kind), unit, unused(names, places, layout), dates="epoch"
    )


def _batches(blocks: Iterator[Records], keys: dict[str, str], kind: str) -> Iterator[pl.DataFrame]:
    types = {field.name: field.type for field in msgspec.structs.fields(SCHEMAS[kind])}
    # Two fields may share a key, as when each item is its own category.
    slots = {key: name for name, key in reversed(keys.items())}
    fields = [(name, types[name] | None, msgspec.field(default=None, name=key)) for key, name in slots.items()]
    row_type = msgspec.defstruct("Row", fields, gc=False)
    decode, line = msgspec.json.Decoder(row_type).decode, 1
    for block in blocks:
        rows: list[Any] = []
        faults: list[str | None] = [None] * len(block)
        blank = []
        for record in block:
            try:
                rows.append(decode(record))
            except UNREADABLE as error:
                if bytes(record).isspace():
                    blank.append(line + len(rows))
                faults[len(rows)] = str(error)
                rows.append(row_type())
        columns = {name: column_of(list(map(attrgetter(slots[key]), rows))) for name, key in keys.items()}
        frame = pl.DataFrame(columns).with_columns(
            line=pl.int_range(line, line + len(rows)), fault=pl.Series(faults, dtype=pl.String)
        )
        yield frame.filter(~pl.col("line").is_in(blank))
        line += len(rows)
