"""Open a file by what it holds, whatever its name."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from herdless.errors import InputError
from herdless.files.columns import Layout
from herdless.files.formats.delimited import read_delimited
from herdless.files.formats.frames import read_parquet, read_workbook
from herdless.files.formats.jsonlines import Envelope, read_json_array, read_json_lines
from herdless.files.formats.table import Table
from herdless.files.formats.text import blocks, marked_encoding, or_windows_1252
from herdless.files.writing import protect
from herdless.terminal.progress import watched

PACKED: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
BUFFER = 2**16
FREE_BYTES, MAX_GROWTH = 32 * 2**20, 150
"""Past so many bytes, a file may unpack to so many times its size. Real tables grow 4 to 30 times."""
JSON_ARRAY = re.compile(r"\s*\[\s*(\{|\]\s*$)")
JSON_LINES = re.compile(r"""\s*\{\s*["'}]|(.*\n){1,3}\{".*\}\s*\n""")
"""An object comes first, or after a few damaged lines."""


class _Counted(io.RawIOBase):
    """Counts the bytes that are read, and checks them against the packed ones that they came from."""

    def __init__(self, stream: Any, packed: _Counted | None = None) -> None:
        self.count, self._stream, self._packed = 0, stream, packed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(memoryview(buffer)[: None if self._packed else BUFFER // 8])
        self.count += size
        if self._packed:
            _check_growth(self._packed.count, self.count)
        return size


@contextmanager
def open_table(path: Path, layout: Layout, encoding: str | None, envelope: Envelope) -> Iterator[Table]:
    """The table in a file or pipe. Its batches must be read inside the `with` block."""
    protect(path)
    try:
        with path.open("rb") as file, watched(file, f"Reading {path.name}") as followed:
            stream: Any = io.BufferedReader(followed, BUFFER)
            unpack = next((opener for magic, opener in PACKED.items() if stream.peek().startswith(magic)), None)
            if unpack:
                stream = io.BufferedReader(_Counted(unpack(packed := _Counted(stream)), packed), BUFFER)
            if stream.peek().startswith(b"PAR1"):
                yield read_parquet(path if path.is_file() and not unpack else stream.read(), layout)
            elif stream.peek().startswith(WORKBOOKS):
                data = stream.read()
                with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
                    _check_growth(len(data), sum(member.file_size for member in archive.infolist()))
                yield read_workbook(data, str(path), layout)
            else:
                yield _read_text(stream, str(path), layout, encoding, envelope)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, pl.exceptions.PolarsError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"cannot be read: {reason}") from None
        raise InputError(f"the file is damaged or cut short ({error}); copy or export it again") from None


def _read_text(
    stream: io.BufferedReader, source: str, layout: Layout, encoding: str | None, envelope: Envelope
) -> Table:
    marked = marked_encoding(stream)
    start = stream.peek().decode(marked or "utf-8", "replace")
    if JSON_ARRAY.match(start):
        return read_json_array(b"".join(blocks(stream, marked, longest=None)), layout, envelope)
    if JSON_LINES.match(start):
        return read_json_lines(blocks(stream, marked), layout, envelope)
    return read_delimited(or_windows_1252(blocks(stream, marked or encoding), source), layout)


def _check_growth(packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_BYTES, MAX_GROWTH * packed):
        raise InputError(f"it unpacks to over {MAX_GROWTH} times its size; if it truly is a table, unpack it first")
