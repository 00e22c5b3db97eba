"""From Kafka records to events. Each record is accepted whole, skipped as unwanted, or refused with a reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from herdless.events.batches import Events
from herdless.events.cells import Cells
from herdless.events.records import JsonParser, cells_at, top_keys
from herdless.events.rows import mapped_rows
from herdless.events.texts import keys_of
from herdless.events.validator import Arrival, Validator
from herdless.settings.mapping import Mapping
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints, Keys

SLICE_RECORDS = 3000
"""So few that their parsed objects stay in the processor's cache while they are turned into columns."""

Parsed = tuple[dict[str, Cells], Ints, dict[int, str]]
"""The readable records' cells under each key, the number of each such record, and the reason for each other."""


@dataclass(frozen=True)
class Decoded:
    events: Events
    rows: Ints
    """The record that each event came from."""
    refused: dict[int, str]
    """The reason, by record."""
    off_scale: dict[int, float]
    """The rating, by record, where it was a number off the scale."""
    skipped: Ints
    """The records that the mapping does not want."""


class Decoder:
    """`record_times` are the records' own, in microseconds: they stand in for absent timestamps, and bound the others.

    `origins` tell apart records that have users of their own. By default a record's content and time do.
    """

    def __init__(self, mapping: Mapping, scale: Scale) -> None:
        self.mapping, self.scale = mapping, scale
        self._paths = mapping.paths
        self._parser = JsonParser(self._paths)

    def decode(self, values: Sequence[bytes | None], record_times: Ints, origins: Keys | None = None) -> Decoded:
        """From JSON."""
        return self._in_slices(self._parser.parse, values, record_times, origins)

    def convert(self, records: Sequence[dict[str, Any]], record_times: Ints, origins: Keys | None = None) -> Decoded:
        """From records that are already parsed."""

        def parse(some: Sequence[Any]) -> Parsed:
            keys = {key for path in self._paths for key in top_keys(path)} & set().union(*some)
            return {key: Cells([record.get(key) for record in some]) for key in keys}, np.arange(len(some)), {}

        return self._in_slices(parse, records, record_times, origins)

    def _in_slices(
        self, parse: Callable[[Sequence[Any]], Parsed], records: Sequence[Any], times: Ints, origins: Keys | None
    ) -> Decoded:
        firsts = range(0, max(len(records), 1), SLICE_RECORDS)
        parts = []
        for some in (slice(first, first + SLICE_RECORDS) for first in firsts):
            keys = partial(_origins, records[some], times[some], None if origins is None else origins[some])
            parts.append(self._validated(*parse(records[some]), times[some], keys))
        if len(parts) == 1:
            return parts[0]
        events: list[Any] = [part.events for part in parts]
        placed = list(zip(firsts, parts, strict=True))
        return Decoded(
            events[0].concatenate(events),
            np.concatenate([first + part.rows for first, part in placed]),
            {first + row: reason for first, part in placed for row, reason in part.refused.items()},
            {first + row: rating for first, part in placed for row, rating in part.off_scale.items()},
            np.concatenate([first + part.skipped for first, part in placed]),
        )

    def _validated(
        self,
        by_key: dict[str, Cells],
        readable: Ints,
        refused: dict[int, str],
        times: Ints,
        origins: Callable[[], Keys],
    ) -> Decoded:
        columns = {path: cells for path in self._paths if (cells := cells_at(path, by_key))}
        rows = mapped_rows(self.mapping, columns, len(readable))
        records = readable[rows.record]
        validator = Validator(self.mapping, self.scale, rows, Arrival(times[records], lambda: origins()[records]))
        events = validator.events()
        wanted = np.zeros(len(readable), bool)
        wanted[rows.record] = True
        off_scale = {int(records[row]): rating for row, rating in validator.off_scale.items()}
        if validator.refusals:
            for row in np.flatnonzero(validator.refusals.refused).tolist():
                if (record := int(records[row])) not in refused:
                    refused[record] = ". ".join(filter(None, validator.refusals.reason(row)))
            kept = np.flatnonzero(~np.isin(records, list(refused)))
            return Decoded(events.take(kept), records[kept], refused, off_scale, readable[~wanted])
        return Decoded(events, records, refused, off_scale, readable[~wanted])


def _origins(records: Sequence[Any], times: Ints, given: Keys | None) -> Keys:
    if given is not None:
        return given
    return keys_of([ascii(pair) for pair in zip(records, times.tolist(), strict=True)])
