"""JSON objects, one per line or all in one array. They may be Debezium's change events."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from herdless.errors import InputError
from herdless.events.cells import Cells
from herdless.events.envelopes import Debezium, is_change
from herdless.events.records import UNREADABLE, JsonParser, column_of, parse_json, top_keys
from herdless.files.columns import Layout
from herdless.files.formats.table import BATCH_ROWS, SAMPLE, Batch, Table, in_polars, leaves
from herdless.files.formats.text import MAX_LINE
from herdless.settings.mapping import Mapping
from herdless_models.arrays import pick

Records = Sequence[Any]
Envelope = Callable[[Mapping], Debezium] | None


def read_json_lines(blocks: Iterator[bytes], layout: Layout, envelope: Envelope) -> Table:
    return _table((block.split(b"\n")[:-1] for block in blocks), "line", layout, envelope)


def read_json_array(text: bytes, layout: Layout, envelope: Envelope) -> Table:
    try:
        records = msgspec.json.decode(text, type=list[msgspec.Raw])
    except UNREADABLE as error:
        raise InputError(f"this is not one JSON array ({error}); write one JSON object per line") from None
    blocks = (list(map(bytes, records[at : at + BATCH_ROWS])) for at in range(0, len(records), BATCH_ROWS))
    return _table(blocks, "record", layout, envelope)


def _table(blocks: Iterator[Records], unit: str, layout: Layout, envelope: Envelope) -> Table:
    if layout.order:
        raise InputError(f"JSON has no column order; give {layout.flag} as pairs, such as item_id=sku")
    if not (first := next(blocks, [])):
        return Table()
    sample, _, refused = parse_json(msgspec.json.Decoder(dict), first[:SAMPLE], MAX_LINE)
    if not sample:
        raise InputError(f"this starts like JSON, but holds no events ({refused[0]}); write one whole object per line")
    if envelope:
        sample = envelope(Mapping(layout.kind, changes=True)).unwrap(first[:SAMPLE]).rows
    elif not layout.named and any("__deleted" not in record and is_change(record) for record in sample):
        raise InputError("its records are Debezium's change events; add --envelope debezium")
    names = list(dict.fromkeys(leaves(sample)))
    return Table(names, partial(_batches, chain([first], blocks), envelope), unit, json=True)


def _batches(blocks: Iterator[Records], envelope: Envelope, mapping: Mapping, paths: list[str]) -> Iterator[Batch]:
    parser, changes, line = JsonParser(paths, MAX_LINE), envelope and envelope(mapping), 1
    for block in blocks:
        lines = np.arange(len(block))
        if min(map(len, block)) < 10:
            # A tombstone is of no use without its key, and follows a delete anyway.
            lines = np.flatnonzero([record.strip() not in (b"", b"null" * bool(changes)) for record in block])
        records = block if len(lines) == len(block) else pick(block, lines)
        if changes:
            found = changes.unwrap(records)
            cells = {key: Cells(column_of(found.rows, key) or []) for path in paths for key in top_keys(path)}
            readable, refused = found.records, found.refused
        else:
            cells, readable, refused = parser.parse(records)
        columns = {key: in_polars(column.values, column.types) for key, column in cells.items() if column}
        yield Batch(columns, line + lines[readable], {line + int(lines[at]): why for at, why in refused.items()})
        line += len(block)
