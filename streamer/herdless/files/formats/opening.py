"""Open a file by what it holds, whatever its name."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from herdless.errors import InputError
from herdless.files.columns import Layout
from herdless.files.formats.delimited import marked_encoding, read_delimited
from herdless.files.formats.frames import read_parquet, read_workbook
from herdless.files.formats.jsonlines import read_json_array, read_json_lines
from herdless.files.formats.table import Table
from herdless.files.writing import protect
from herdless.terminal.progress import watched

PACKED: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
BUFFER = 2**16
JSON_ARRAY = re.compile(r"\s*\[\s*(\{|\]\s*$)")
JSON_LINES = re.compile(r"""\s*\{\s*["'}]|(.*\n){1,3}\{".*\}\s*\n""")
"""An object comes first, or after a few damaged lines."""


@contextmanager
def open_table(path: Path, layout: Layout, encoding: str | None) -> Iterator[Table]:
    """The table in a file or pipe. Its batches must be read inside the `with` block."""
    protect(path)
    try:
        with path.open("rb") as file, watched(file, f"Reading {path.name}") as followed:
            stream = io.BufferedReader(followed, BUFFER)
            unpack = next((opener for magic, opener in PACKED.items() if stream.peek().startswith(magic)), None)
            if unpack:
                stream = io.BufferedReader(unpack(stream), BUFFER)
            if stream.peek().startswith(b"PAR1"):
                yield read_parquet(path if path.is_file() and not unpack else stream.read(), layout)
            elif stream.peek().startswith(WORKBOOKS):
                yield read_workbook(stream.read(), str(path), layout)
            else:
                yield _read_text(stream, str(path), layout, encoding)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, pl.exceptions.PolarsError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"cannot be read: {reason}") from None
        raise InputError(f"the file is damaged or cut short ({error}); copy or export it again") from None


def _read_text(stream: io.BufferedReader, source: str, layout: Layout, encoding: str | None) -> Table:
    marked = marked_encoding(stream.peek())
    start = stream.peek().decode(marked or "utf-8", "replace")
    array = JSON_ARRAY.match(start)
    if not (array or JSON_LINES.match(start)):
        return read_delimited(stream, source, layout, encoding)
    if marked == "utf-8-sig":
        stream.read(len(codecs.BOM_UTF8))
    elif marked:
        stream = io.BufferedReader(io.BytesIO(stream.read().decode(marked, "replace").encode()))
    return read_json_array(stream, layout) if array else read_json_lines(stream, layout)
