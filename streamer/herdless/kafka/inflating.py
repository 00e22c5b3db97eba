"""Reading a compressed batch of records in pieces of bounded size, however far it inflates.

A batch is a header and then its records, each behind its length: https://kafka.apache.org/documentation/#recordbatch
"""

import gzip
import io
import struct
from collections.abc import Callable, Iterator
from compression import zstd
from typing import IO, Any, NamedTuple

import lz4.frame
from aiokafka.codec import snappy_decode

PIECE_BYTES = 1 << 20
KEPT_BYTES = (16 << 20) + 1
"""Of a record's key, and of its value. It is one more than a dead letter holds, and far more than an event may have."""

_HEADER = struct.Struct(">qiibIhiqqqhii")
HEADER_BYTES = _HEADER.size
_CODEC_BITS, _BROKERS_TIME = 0b0111, 0b1000
_MOST_VARINT_BYTES = 10

_OPENERS: dict[int, Callable[[IO[bytes]], Any]] = {
    1: gzip.open,
    # Snappy inflates at most 22 times.
    2: lambda packed: io.BytesIO(snappy_decode(packed.read())),
    3: lz4.frame.open,
    4: zstd.open,
}


class _Header(NamedTuple):
    offset: int
    length: int
    leader_epoch: int
    magic: int
    crc: int
    attributes: int
    last_offset_delta: int
    timestamp: int
    max_timestamp: int
    producer_id: int
    producer_epoch: int
    sequence: int
    records: int

    def before(self, body: bytes | bytearray, records: int) -> bytes:
        """An uncompressed batch of some of this one's records. Its checksum is not made again."""
        plain = self.attributes & ~_CODEC_BITS
        return (
            _HEADER.pack(*self._replace(length=HEADER_BYTES - 12 + len(body), attributes=plain, records=records)) + body
        )


class CutRecord(NamedTuple):
    """A record too large to hold, without its headers and the ends of its key and value."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    size: int
    """Of the larger of the two, as it was."""
    headers: tuple[()] = ()


def pieces(batch: bytes) -> Iterator[bytes | CutRecord]:
    """The records of a batch in format 2, as uncompressed batches of about PIECE_BYTES."""
    header = _Header(*_HEADER.unpack_from(batch))
    if not (codec := header.attributes & _CODEC_BITS) or not header.records:
        yield batch
        return
    stream = _Stream(_OPENERS[codec](io.BytesIO(batch[HEADER_BYTES:])))
    if stream.fill(PIECE_BYTES) < PIECE_BYTES:
        yield header.before(stream.held, header.records)
        return
    while stream.fill(PIECE_BYTES):
        size = count = 0
        while size < PIECE_BYTES and stream.fill(size + _MOST_VARINT_BYTES) > size:
            length, start = _varint(stream.held, size)
            if length > KEPT_BYTES:
                break
            size, count = start + length, count + 1
        yield header.before(stream.take(size), count) if count else _cut(stream, header)


class _Stream:
    def __init__(self, source: IO[bytes]) -> None:
        self._source, self.held = source, bytearray()
        self.taken = 0

    def fill(self, size: int) -> int:
        """Hold at least so many bytes, if there are as many. Gives how many are held."""
        while len(self.held) < size and (more := self._source.read(PIECE_BYTES // 8)):
            self.held += more
        return len(self.held)

    def take(self, size: int) -> bytearray:
        self.fill(size)
        taken = self.held[:size]
        del self.held[:size]
        self.taken += size
        return taken

    def skip(self, size: int) -> None:
        for done in range(0, size, PIECE_BYTES):
            self.take(min(PIECE_BYTES, size - done))

    def number(self) -> int:
        self.fill(_MOST_VARINT_BYTES)
        number, size = _varint(self.held, 0)
        self.take(size)
        return number

    def start_of_field(self) -> tuple[bytes | None, int]:
        """The first KEPT_BYTES of a key or value, and its whole size."""
        if (size := self.number()) < 0:
            return None, 0
        start = bytes(self.take(min(size, KEPT_BYTES)))
        self.skip(size - len(start))
        return start, size


def _cut(stream: _Stream, header: _Header) -> CutRecord:
    length = stream.number()
    end = stream.taken + length
    stream.skip(1)  # The record's attributes.
    timestamp, offset = header.timestamp + stream.number(), header.offset + stream.number()
    (key, key_size), (value, value_size) = stream.start_of_field(), stream.start_of_field()
    stream.skip(end - stream.taken)
    timestamp = header.max_timestamp if header.attributes & _BROKERS_TIME else timestamp
    return CutRecord(offset, timestamp, key, value, max(key_size, value_size))


def _varint(data: bytearray, at: int) -> tuple[int, int]:
    """A zigzag-coded number, and where it ends."""
    number = shift = 0
    while True:
        byte, at = data[at], at + 1
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return (number >> 1) ^ -(number & 1), at
