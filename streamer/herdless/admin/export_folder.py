"""An export on disk: one file of JSON lines for each kind of event, and a manifest that is written last."""

from contextlib import ExitStack
from pathlib import Path

import msgspec

from herdless.admin.exporting import export_events
from herdless.admin.gaps import Coverage
from herdless.errors import InputError
from herdless.events.batches import kind_of
from herdless.events.encoding import encode
from herdless.settings.scale import Scale
from herdless.settings.service import INPUTS
from herdless.tables.reader import TableReader

MANIFEST = "export.json"


class Manifest(msgspec.Struct):
    scale: Scale
    events: dict[str, int]
    """By kind."""
    covers: list[tuple[str, int, int]]
    """Topic, partition and offset: every record before it has had its effect on the export."""
    topic_ids: dict[str, str] = {}

    @property
    def coverage(self) -> Coverage:
        return Coverage({(topic, partition): offset for topic, partition, offset in self.covers}, self.topic_ids)


def events_file(folder: Path, kind: str) -> Path:
    return folder / f"{kind}.jsonl"


def write_export(tables: TableReader, folder: Path, covered: Coverage) -> Manifest:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; export into a new folder")
    covers = [(*place, offset) for place, offset in sorted(covered.offsets.items())]
    manifest = Manifest(tables.scale, dict.fromkeys(INPUTS, 0), covers, covered.ids)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            files = {kind: stack.enter_context(events_file(folder, kind).open("wb")) for kind in INPUTS}
            for events in export_events(tables):
                files[kind_of(events)].writelines(value + b"\n" for value in encode(events, tables.scale))
                manifest.events[kind_of(events)] += len(events)
        (folder / MANIFEST).write_bytes(msgspec.json.encode(manifest))
    except OSError as error:
        raise InputError(f"cannot write the export to {folder}: {error.strerror}") from None
    return manifest


def read_manifest(folder: Path) -> Manifest:
    try:
        return msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except OSError, msgspec.DecodeError:
        raise InputError(f"{folder} is not a finished export: it has no readable {MANIFEST}") from None
