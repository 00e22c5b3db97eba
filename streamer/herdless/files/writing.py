"""Write output records to a file, whole or not at all."""

import gzip
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import polars as pl

from herdless.errors import HerdlessError, InputError
from herdless.terminal.progress import counted

SLICE = 5000
STDOUT = ("-", "/dev/stdout")
DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
"""/dev/fd/3 may lead to a regular file, which is the shell's and must not be replaced."""
FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"

_inputs: set[Path] = set()


def protect(path: Path) -> None:
    """Note a file as an input, so that no output of this process replaces it."""
    _inputs.add(path.resolve())


def check_destination(out: Path) -> None:
    """Raise if `out` cannot be written. Call it before long work."""
    if out.is_file() and any(path.exists() and out.samefile(path) for path in _inputs):
        raise InputError(f"{out} is an input of this command; give --out another name")
    if _is_stream(out):
        return
    folder = out.resolve().parent
    if not folder.is_dir():
        raise InputError(f"cannot write {out}: there is no folder {folder}; create it, or change --out")
    if not os.access(folder, os.W_OK) or (out.exists() and not os.access(out, os.W_OK)):
        raise InputError(f"cannot write {out}: permission denied; change --out")


def write_records(records: Iterable[msgspec.Struct], out: Path) -> None:
    """Write JSON lines, or CSV if `out` ends in .csv. A further .gz compresses either."""
    as_csv, encoder = has_suffix(out, ".csv"), msgspec.json.Encoder()
    # On a stream, the records themselves may be going to the terminal.
    parts = slices(records) if _is_stream(out) else counted(slices(records), f"Writing {out.name}")
    with compressing(out) as sink:
        for number, part in enumerate(parts):
            sink.write(_csv(part, header=number == 0) if as_csv else encoder.encode_lines(part))


def has_suffix(out: Path, *suffixes: str) -> bool:
    """Whether the name ends in one of these, before any .gz and in any case."""
    return out.name.lower().removesuffix(".gz").endswith(suffixes)


@contextmanager
def compressing(out: Path) -> Iterator[BinaryIO | gzip.GzipFile]:
    """Like `replacing`, and through gzip if `out` ends in .gz."""
    packed = out.name.lower().endswith(".gz")
    with replacing(out) as file, gzip.open(file, "wb", 3) if packed else nullcontext(file) as sink:
        yield sink


@contextmanager
def replacing(out: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `out` only if the block succeeds. A device or pipe is written directly."""
    check_destination(out)
    try:
        if str(out) in STDOUT:
            yield sys.stdout.buffer
            sys.stdout.flush()
            return
        if _is_stream(out):
            with out.open("ab") as file:
                yield file
            return
        target = out.resolve()
        draft = target.with_name(f".herdless-{secrets.token_hex(6)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise  # A reader such as `head` has seen enough, and click ends quietly.
    except OSError as error:
        raise HerdlessError(f"cannot write {out}: {error.strerror or error}") from None


def slices(records: Iterable[msgspec.Struct]) -> Iterator[list[msgspec.Struct]]:
    remaining = iter(records)
    while part := list(islice(remaining, SLICE)):
        yield part


def _is_stream(out: Path) -> bool:
    return str(out) in STDOUT or out.parent in DESCRIPTORS or (out.exists() and not out.is_file())


def _csv(records: list[msgspec.Struct], header: bool) -> bytes:
    fields = msgspec.structs.fields(records[0])
    columns = {field.encode_name: _cells(list(map(attrgetter(field.name), records))) for field in fields}
    # An apostrophe in front keeps a spreadsheet from running a user's text. A negative number is harmless.
    text = pl.col(pl.String)
    risky = text.str.contains(FORMULA) & ~text.str.contains(r"^-\d+$")
    frame = pl.DataFrame(columns).with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep())
    return frame.write_csv(include_header=header, quote_style="non_numeric").encode()


def _cells(values: list[Any]) -> pl.Series:
    """A list or a record inside a record is one cell of JSON."""
    if any(issubclass(kind, list | tuple | dict | msgspec.Struct) for kind in set(map(type, values))):
        return pl.Series(msgspec.json.Encoder().encode_lines(values).decode().split("\n")[:-1])
    return pl.Series(values, strict=False)
