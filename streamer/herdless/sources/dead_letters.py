"""A dead letter is a refused record as it was, with headers that say where, when and why."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from herdless.kafka.inflating import CutRecord
from herdless.kafka.producer import Record
from herdless.sources.order import Inbound

MAX_BYTES, CUT_BYTES = 16 << 20, 400_000


@dataclass(frozen=True)
class DeadLetter:
    topic: str
    partition: int
    offset: int
    reason: str = ""
    timestamp: int | None = None
    """The refused record's, in milliseconds. It is not the letter's own, by which Kafka would expire it too soon."""
    position: int | None = None
    """In the log, where that decides between versions."""
    truncated: int | None = None
    """The size that the key or value had, if it has been cut."""
    key: bytes | None = None
    value: bytes | None = None

    @classmethod
    def of(cls, inbound: Inbound, row: int, reason: str) -> Self:
        record, partition = inbound.records[row], int(inbound.partitions[row])
        position = None if inbound.positions is None else int(inbound.positions[row])
        size = record.size if isinstance(record, CutRecord) else None
        timestamp = record.timestamp or 0
        return cls(inbound.topic, partition, record.offset, reason, timestamp, position, size, record.key, record.value)

    def as_record(self, cut: bool = False) -> Record:
        facts, parts = self._facts(), [self.key, self.value]
        if (size := max(len(part or b"") for part in parts)) > (CUT_BYTES if cut else MAX_BYTES):
            parts, facts["truncated"] = [part and part[:CUT_BYTES] for part in parts], self.truncated or size
        return parts[0], parts[1], [(name, str(fact).encode()) for name, fact in facts.items()]

    @classmethod
    def from_record(cls, record: Any) -> Self:
        """Raises ValueError if it is none."""
        facts = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
        return msgspec.convert(facts | {"key": record.key, "value": record.value}, cls, strict=False)

    def as_line(self) -> bytes:
        """JSON for a person to read and mend. What is not text is also given in base64."""
        described = {name: str(fact) for name, fact in self._facts().items()}
        return msgspec.json.encode(described | _shown("key", self.key) | _shown("value", self.value))

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        """Raises ValueError if it is none. A value may have been written out as an object."""
        described = msgspec.json.decode(line, type=dict[str, Any])
        parts = {name: _written(described, name) for name in ("key", "value")}
        return msgspec.convert(described | parts, cls, strict=False)

    def _facts(self) -> dict[str, Any]:
        return {name: fact for name, fact in vars(self).items() if fact is not None and name not in ("key", "value")}


def _shown(name: str, part: bytes | None) -> dict[str, str | None]:
    text = None if part is None else part.decode(errors="backslashreplace")
    if part is None or (text is not None and text.encode() == part and part[:1] != b"\0"):
        return {name: text}
    return {name: text, f"{name}_base64": b64encode(part).decode()}


def _written(described: dict[str, Any], name: str) -> bytes | None:
    """The bytes as they were, unless their text has been changed."""
    text, exact = described.get(name), described.get(f"{name}_base64")
    if isinstance(exact, str) and (name not in described or _shown(name, b64decode(exact))[name] == text):
        return b64decode(exact)
    return text if text is None else text.encode() if isinstance(text, str) else msgspec.json.encode(text)
