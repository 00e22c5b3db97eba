"""A framed record is a zero byte, its schema's id in four bytes, and then the data."""

MAGIC = b"\0"
HEADER_BYTES = 5


def header(schema_id: int) -> bytes:
    return MAGIC + schema_id.to_bytes(4)


def is_framed(value: bytes | None) -> bool:
    return value is not None and len(value) >= HEADER_BYTES and value[0] == 0


def schema_id(value: bytes) -> int:
    return int.from_bytes(value[1:HEADER_BYTES])
