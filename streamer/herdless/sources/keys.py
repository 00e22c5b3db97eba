"""The keys of records that are a table's rows: what they say of the row, and the id that they give it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
from xxhash import xxh3_128_hexdigest

from herdless.events.envelopes import ConnectJson
from herdless.registry.framing import HEADER_BYTES, is_framed
from herdless.registry.reading import FramedReader

Key = dict[str, Any] | str | None
"""The key's columns, or its text if it has none."""

LONGEST_ID = 200
_STRUCT = re.compile(r"Struct\{(\w+)=([^,]*)\}")
"""How Kafka Connect's StringConverter writes a key of one column."""
_JSON_STARTS = b"{", b'"'


class KeyReader:
    """A key is often in another form than its value, so each is read as what it looks like."""

    def __init__(self, framed: FramedReader | None) -> None:
        self._framed, self._json = framed, ConnectJson()

    def read(self, keys: Sequence[bytes | None]) -> list[Key]:
        with suppress(TypeError):  # A key may be missing.
            if len(usual := self._usual(keys)) == len(keys) and set(map(type, usual)) == {dict}:
                return usual
        found: list[Any] = [None] * len(keys)
        texts = {row: key for row, key in enumerate(keys) if key}
        if framed := {row: key for row, key in texts.items() if key[0] == 0 and is_framed(key)}:
            if self._framed:
                parsed, places, _ = self._framed.read(list(framed.values()))
                _fill(found, list(framed), places, parsed)
            else:
                texts |= {
                    row: key[HEADER_BYTES:] for row, key in framed.items() if key[HEADER_BYTES:][:1] in _JSON_STARTS
                }
        if written := {row: key for row, key in texts.items() if key[:1] in _JSON_STARTS}:
            parsed, _, numbers, _ = self._json.parse(list(written.values()))
            _fill(found, list(written), numbers.tolist(), parsed)
        for row, key in texts.items():
            if type(found[row]) is not dict:
                found[row] = _plain(key) if found[row] is None else str(found[row])
        return found

    def _usual(self, keys: Any) -> list[Any]:
        """As many as can be read in the way of the first."""
        if keys and is_framed(keys[0]):
            return self._framed.read(keys)[0] if self._framed else []
        return self._json.parse(keys)[0] if keys and keys[0][:1] == b"{" else []


def row_ids(table: str, keys: list[Key]) -> list[str | None]:
    """The same for a row whichever converter wrote its key, so that changing the converter counts nothing twice."""
    ids: list[Any]
    if set(map(type, keys)) == {dict} and set(map(len, keys)) == {1}:  # type: ignore[arg-type]
        ids = [f"{table}/{cell}" for cell in chain.from_iterable(map(dict.values, keys))]  # type: ignore[arg-type]
    else:
        ids = [f"{table}/{_text(key)}" if key else None for key in keys]
    return [id_ if not id_ or len(id_) <= LONGEST_ID else xxh3_128_hexdigest(id_.encode()) for id_ in ids]


def _text(key: dict[str, Any] | str) -> Any:
    if isinstance(key, str):
        return key
    return next(iter(key.values())) if len(key) == 1 else msgspec.json.encode(key, order="sorted").decode()


def _fill(found: list[Any], rows: list[int], places: list[int], parsed: list[Any]) -> None:
    for place, key in zip(places, parsed, strict=True):
        found[rows[place]] = key


def _plain(key: bytes) -> Key:
    text = key.decode(errors="backslashreplace")
    return {match[1]: match[2]} if (match := _STRUCT.fullmatch(text)) else text
