"""From framed records to Python values, with each schema fetched once."""

import importlib
import time
from collections.abc import Callable, Iterable, Set
from typing import Any

from herdless.events.limits import MAX_RECORD_BYTES
from herdless.registry.client import Registry, SchemaError
from herdless.registry.framing import HEADER_BYTES, is_framed, schema_id

MISSING_SECONDS = 60.0
"""For how long we take the registry's word that it has no such schema."""


class FramedReader:
    """Reads the fields whose names are `wanted`, at any depth, or all if that is None."""

    def __init__(self, registry: Registry, format: str, wanted: Set[str] | None) -> None:
        self._registry, self._format, self._wanted = registry, format, wanted
        self._readers: dict[bytes, Callable[[bytes], Any]] = {}
        self._unusable: dict[bytes, tuple[str, float]] = {}
        """The reason and its time. Both dicts are by the records' header."""

    def unknown(self, values: Iterable[bytes | None]) -> set[bytes]:
        """The headers that must be fetched before these values are read."""
        oldest = time.monotonic() - MISSING_SECONDS
        self._unusable = {header: (why, at) for header, (why, at) in list(self._unusable.items()) if at > oldest}
        headers = {value[:HEADER_BYTES] for value in values if value}
        return {h for h in headers if h not in self._readers and h not in self._unusable and is_framed(h)}

    def fetch(self, headers: Iterable[bytes]) -> None:
        """Waits for the registry, and raises UnreachableError in an outage."""
        module = importlib.import_module(f"herdless.registry.{self._format}")
        for header in headers:
            try:
                schema = self._registry.schema(schema_id(header))
                if schema.format != self._format:
                    raise SchemaError(f'its schema is not {self._format}; set format = "{schema.format}"')
                self._readers[header] = module.reader(schema, self._wanted)
            except SchemaError as error:
                self._unusable[header] = str(error), time.monotonic()

    def read(self, values: list[bytes]) -> tuple[list[Any], list[int], dict[int, str]]:
        """The values that can be read, the place of each, and by place why the others cannot."""
        parsed, places, refused, readers = [], [], {}, self._readers
        for place, value in enumerate(values):
            read = readers.get(value[:HEADER_BYTES])
            if len(value) > MAX_RECORD_BYTES:
                refused[place] = f"the record has {len(value)} bytes, over the limit of {MAX_RECORD_BYTES}"
            elif read is None:
                refused[place] = self._why_unreadable(value)
            else:
                try:
                    parsed.append(read(value))
                    places.append(place)
                except Exception as error:  # Bad bytes make the libraries raise whatever they run into.
                    refused[place] = f"unreadable {self._format}: {str(error) or type(error).__name__}"
        return parsed, places, refused

    def _why_unreadable(self, value: bytes) -> str:
        if is_framed(value):
            return self._unusable[value[:HEADER_BYTES]][0]
        advice = '; if the topic holds JSON, set format = "json"' if value.lstrip().startswith(b"{") else ""
        return f"the record does not start with the id of a schema{advice}"
