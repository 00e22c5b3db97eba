"""Events that a rebuild takes from elsewhere than the inputs: from an export on disk, or from other tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from herdless.admin.export_folder import events_file, read_manifest
from herdless.admin.exporting import export_events
from herdless.admin.gaps import Coverage
from herdless.errors import InputError
from herdless.events.batches import kind_of
from herdless.events.encoding import encode
from herdless.settings.scale import Scale
from herdless.tables.reader import TableReader

BATCH_LINES = 24_000


@dataclass(frozen=True)
class Export:
    scale: Scale
    coverage: Coverage
    batches: Iterator[tuple[str, list[bytes]]]
    """Each is a kind and some of its events as JSON, which can be read on another scale."""

    @classmethod
    def in_folder(cls, folder: Path) -> Export:
        manifest = read_manifest(folder)
        return cls(manifest.scale, manifest.coverage, _read(folder, manifest.events))

    @classmethod
    def of(cls, tables: TableReader) -> Export:
        batches = ((kind_of(events), encode(events, tables.scale)) for events in filter(len, export_events(tables)))
        return cls(tables.scale, Coverage.of(tables), batches)


def _read(folder: Path, counts: dict[str, int]) -> Iterator[tuple[str, list[bytes]]]:
    for kind in filter(counts.get, counts):
        path, found = events_file(folder, kind), 0
        try:
            with path.open("rb") as file:
                while lines := list(islice(filter(bytes.strip, file), BATCH_LINES)):
                    found += len(lines)
                    yield kind, lines
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        if found < counts[kind]:
            raise InputError(f"{path} has been cut short: it has {found:,} of its {counts[kind]:,} events")
