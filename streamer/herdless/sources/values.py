"""The values of some records, as far as they can be read without knowing which source wants them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from herdless.registry.framing import HEADER_BYTES, is_framed
from herdless.registry.reading import FramedReader
from herdless_models.arrays import Ints, pick


@dataclass(frozen=True)
class Values:
    present: list[Any]
    """Bytes of JSON, or dicts if they are `parsed`."""
    records: Ints
    """The record that each came from."""
    tombstones: Ints
    """The records that have no value."""
    refused: dict[int, str]
    parsed: bool = False

    @classmethod
    def of(cls, records: list[Any]) -> Self:
        values = [record.value for record in records]
        if all(values):
            return cls(values, np.arange(len(values)), np.empty(0, np.int64), {})
        absent = np.array([value is None for value in values])
        return cls(pick(values, np.flatnonzero(~absent)), np.flatnonzero(~absent), np.flatnonzero(absent), {})

    def unframed(self) -> Values:
        """JSON needs no schema, so the id of one is only cut off."""
        bare = [value[HEADER_BYTES:] if value[:1] == b"\0" and is_framed(value) else value for value in self.present]
        return Values(bare, self.records, self.tombstones, self.refused)

    def read_by(self, reader: FramedReader) -> Values:
        parsed, places, refused = reader.read(self.present)
        if set(map(type, parsed)) - {dict}:
            refused |= {
                at: "its schema is not a record's" for at, x in zip(places, parsed, strict=True) if type(x) is not dict
            }
            parsed, places = [x for x in parsed if type(x) is dict], [at for at in places if at not in refused]
        reasons = {int(self.records[at]): why for at, why in refused.items()}
        return Values(parsed, self.records[places], self.tombstones, reasons, parsed=True)
