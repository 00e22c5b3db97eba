"""From a file's bytes to blocks of whole lines in UTF-8."""

import codecs
import io
from collections.abc import Iterator

from herdless.errors import InputError
from herdless.files.report import notices

BLOCK = 4 * 2**20
"""Bytes of text in a batch."""
MAX_LINE = 16 * 2**20
BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8-sig",
}
WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)}
"""The character for each byte that `surrogateescape` has set aside."""


def marked_encoding(stream: io.BufferedReader) -> str | None:
    return next((name for marks, name in BYTE_ORDER_MARKS.items() if stream.peek(4).startswith(marks)), None)


def blocks(stream: io.BufferedReader, encoding: str | None, longest: int | None = MAX_LINE) -> Iterator[bytes]:
    """Each ends with a line feed. Without an encoding the bytes stay as they are."""
    try:
        # Latin-1 lets any bytes through unchanged, and far faster than decoding them and encoding them again.
        with io.TextIOWrapper(stream, encoding or "latin-1") as text:
            while start := text.read(BLOCK):
                end = text.readline(longest or -1)
                if len(end) == longest:
                    raise InputError(f"it has a line of over {MAX_LINE >> 20} MB, so it is no table of events")
                yield (start + (end + "\n" * ((end or start)[-1] != "\n"))).encode("utf-8" if encoding else "latin-1")
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}; give --encoding a name such as cp1251") from None
    except UnicodeError as error:
        raise InputError(f"the text is not {encoding} ({error}); check --encoding, or export it again") from None


def or_windows_1252(texts: Iterator[bytes], source: str) -> Iterator[bytes]:
    """What is not UTF-8 is taken as Excel saves it in the West."""
    told = False
    for block in texts:
        try:
            _ = block.isascii() or block.decode()
        except UnicodeDecodeError:
            if not told:
                notices.warning(f"{source} is not UTF-8, so it is read as Windows-1252; --encoding names another.")
            block, told = block.decode(errors="surrogateescape").translate(WINDOWS_1252).encode(), True
        yield block
