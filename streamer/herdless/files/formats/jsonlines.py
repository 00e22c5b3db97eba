"""JSON objects, one per line or all in one array. They may be Debezium's change events."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from herdless.errors import InputError
from herdless.events.envelopes import Debezium, is_change
from herdless.events.records import UNREADABLE, JsonParser, column_of, parse_json, top_keys
from herdless.files.columns import Layout
from herdless.files.formats.table import BATCH_ROWS, SAMPLE, Batch, Table, leaves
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
    sample = parse_json(msgspec.json.Decoder(dict), first[:SAMPLE], MAX_LINE)[0]
    if not sample:
        raise InputError("this starts like JSON, but its lines are not objects; write one whole object per line")
    if envelope:
        sample = envelope(Mapping(layout.kind, changes=True)).flatten(sample).rows
    elif not layout.named and any("__deleted" not in record and is_change(record) for record in sample):
        raise InputError("its records are Debezium's change events; add --envelope debezium")
    names = list(dict.fromkeys(leaves(sample)))
    return Table(names, partial(_batches, chain([first], blocks), envelope), unit, json=True)


def _batches(blocks: Iterator[Records], envelope: Envelope, mapping: Mapping, paths: list[str]) -> Iterator[Batch]:
    parser, changes, line = JsonParser(paths), envelope and envelope(mapping), 1
    keys = {key for path in paths for key in top_keys(path)}
    for block in blocks:
        # A tombstone is of no use without its key, and follows a delete anyway.
        empty = (b"", b"null") if changes else (b"",)
        lines = np.flatnonzero([len(record) > 9 or record.strip() not in empty for record in block])
        records = block if len(lines) == len(block) else pick(block, lines)
        if changes:
            unwrapped = changes.unwrap(records)
            columns = {key: column_of(unwrapped.rows, key) for key in keys}
            readable, refused = unwrapped.records, unwrapped.refused
        else:
            parsed, readable, refused = parse_json(parser.decoder, records, MAX_LINE)
            columns = {key: parser.column(parsed, key) for key in keys}
        faults = {line + int(lines[record]): reason for record, reason in refused.items()}
        yield Batch({key: values for key, values in columns.items() if values}, line + lines[readable], faults)
        line += len(block)
