"""CSV and its relatives: any usual separator, line end and encoding."""

import codecs
import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
import polars as pl

from herdless.errors import InputError
from herdless.files.columns import Layout
from herdless.files.formats.table import BLOCK, HEAD_ROWS, Table, find_head, unused
from herdless.files.refusals import notices

COLONS = "\x1f"
"""Stands for MovieLens's `::`, as parsers take one character."""
SEPARATORS = ("\t", COLONS, ";", ",", "|")
MOVIELENS = {"ratings": ("user_id", "item_id", "rating", "timestamp"), "catalog": ("item_id", "title", "category")}
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 256)}
"""The character for each byte that `surrogateescape` has set aside."""
MAX_QUOTED = 131_072
"""The csv module's limit on a cell, and so the furthest that an open quote can reach."""


def marked_encoding(start: bytes) -> str | None:
    return next((name for mark, name in MARKS.items() if start.startswith(mark)), None)


def read_delimited(stream: io.BufferedReader, source: str, layout: Layout, encoding: str | None) -> Table:
    blocks = _blocks(stream, source, marked_encoding(stream.peek(4)) or encoding)
    first = next(blocks, b"").decode()
    if not first.strip():
        return Table([], "line")
    lines = first.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    if "\0" in lines[0] or "\0\0\0" in first[:100]:
        raise InputError("this is not text in UTF-8. Save it as CSV or .xlsx, or give --encoding, such as utf-16-le")
    heads = {
        separator: find_head([_cells(line, separator) for line in lines], layout)
        for separator in [each for each in SEPARATORS if len(max((_cells(x, each) for x in lines), key=len)) > 1] or ","
    }
    separator = max(heads, key=lambda each: heads[each].evidence)
    head = heads[separator]
    if separator == COLONS and not (layout.order or layout.named or head.evidence[0] > 1):
        layout = replace(layout, order=MOVIELENS.get(layout.kind, ())[: len(head.names)])
        head = find_head([_cells(line, separator) for line in lines], layout)
    places = layout.locate(head.names)
    below = "".join(first.split("\n", head.start)[head.start :]).encode()
    batches = _Parser(separator, len(head.names), places).batches(chain([below], blocks), head.start + 1)
    return Table(batches, "line", unused(head.names, places, layout), untyped=True)


def _blocks(stream: io.BufferedReader, source: str, encoding: str | None) -> Iterator[bytes]:
    """Whole lines in UTF-8, each ended by a line feed."""
    mended = False
    try:
        # Latin-1 lets any bytes through unchanged, and far faster than decoding them and encoding them again.
        with io.TextIOWrapper(stream, encoding or "latin-1") as text:
            while block := (text.read(BLOCK) + text.readline()).encode("utf-8" if encoding else "latin-1"):
                if not (encoding or block.isascii() or _is_utf8(block)):
                    if not mended:
                        notices.warning(
                            f"{source} is not UTF-8, so it is read as Windows-1252; --encoding names another."
                        )
                    block, mended = block.decode(errors="surrogateescape").translate(WINDOWS_1252).encode(), True
                yield block if block.endswith(b"\n") else block + b"\n"
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}; give --encoding a name such as cp1251") from None
    except UnicodeError as error:
        raise InputError(f"the text is not {encoding} ({error}); check --encoding, or export it again") from None


def _is_utf8(block: bytes) -> bool:
    try:
        block.decode()
    except UnicodeDecodeError:
        return False
    return True


def _count(character: str, text: bytes, end: int | None = None) -> int:
    """Several times faster than `bytes.count`, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8)[:end] == ord(character)))


def _end_of_paired_quotes(text: bytes) -> int:
    """The last line end with an even number of quotes before it; 0 if there is none within a cell's reach."""
    end, quotes = len(text), _count('"', text)
    while quotes % 2 and len(text) - end < MAX_QUOTED:
        start = text.rfind(b"\n", 0, end - 1) + 1
        end, quotes = start, quotes - text.count(b'"', start, end)
    return 0 if quotes % 2 else end


def _cells(line: str, separator: str) -> list[str]:
    if separator == COLONS:
        return line.split("::")
    return next(csv.reader([line[:MAX_QUOTED]], delimiter=separator, skipinitialspace=True))


@dataclass(frozen=True)
class _Parser:
    separator: str
    width: int
    places: dict[str, int]

    def batches(self, blocks: Iterator[bytes], line: int) -> Iterator[pl.DataFrame]:
        """Polars reads well-formed blocks. It gives up on a stray quote, and then the csv module goes row by row."""
        rest = b""
        for block, following in pairwise(chain(blocks, [b""])):
            text = rest + (block.replace(b"::", COLONS.encode()) if self.separator == COLONS else block)
            frame, rest = self._at_once(text, bool(following)) or self._row_by_row(text, bool(following))
            yield frame.with_columns(pl.col("line") + line)
            line += _count("\n", text, len(text) - len(rest))

    def _at_once(self, text: bytes, more: bool) -> tuple[pl.DataFrame, bytes] | None:
        """As `_row_by_row`, or None unless the quotes are beyond doubt."""
        quoting = self.separator != COLONS and b'"' in text
        end = _end_of_paired_quotes(text) if quoting else len(text)
        if not end or (end < len(text) and not more):
            return None
        try:
            # The line of separators in front makes room for one cell too many, and keeps leading blank lines.
            cells = pl.read_csv(
                (self.separator * self.width + "\n").encode() + text[:end],
                has_header=False,
                infer_schema=False,
                separator=self.separator,
                quote_char='"' if quoting else None,
                truncate_ragged_lines=True,
            )[1:]
        except pl.exceptions.ComputeError:
            return None
        lines = pl.int_range(len(cells), eager=True)
        padded = quoting and cells.select(pl.any_horizontal(pl.all().str.starts_with(' "').any())).item()
        if padded and f'{self.separator} "'.encode() in text:
            return None
        if quoting and (total := _count("\n", text, end)) != len(cells):
            breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
            if self.separator == "\t" or len(cells) + breaks.sum() != total:
                return None
            lines += breaks.cum_sum() - breaks
        fault = pl.when(pl.nth(self.width).str.strip_chars() != "").then(pl.lit(self._too_wide))
        fields = {name: pl.nth(at) for name, at in self.places.items()}
        return cells.select(**fields, line=lines, fault=fault), text[end:]

    def _row_by_row(self, text: bytes, more: bool) -> tuple[pl.DataFrame, bytes]:
        """The rows, and the text of a last one that goes on in the next block."""
        lines = io.StringIO(text.decode()).readlines()
        columns: dict[str, list[str]] = {name: [] for name in self.places}
        starts, faults, at = [], [], 0
        while at < len(lines):
            cells, taken, fault = self._row(lines, at)
            if fault and more and at + taken == len(lines):
                break
            cells += [""] * (self.width - len(cells))
            for name, place in self.places.items():
                columns[name].append(cells[place])
            starts.append(at)
            faults.append(fault or (self._too_wide if "".join(cells[self.width :]).strip() else None))
            at += 1 if fault else taken
        schema = {**dict.fromkeys(columns, pl.String()), "line": pl.Int64(), "fault": pl.String()}
        return pl.DataFrame({**columns, "line": starts, "fault": faults}, schema), "".join(lines[at:]).encode()

    def _row(self, lines: list[str], at: int) -> tuple[list[str], int, str | None]:
        """The cells of the row that starts at a line, the lines that it takes, and what is wrong with it."""
        literal = lines[at][:-1].split(self.separator)
        if '"' not in lines[at]:
            return literal, 1, None
        following = map(lines.__getitem__, range(at, len(lines)))
        reader = csv.reader(following, delimiter=self.separator, skipinitialspace=True, strict=True)
        # Most files with tabs quote nothing, so a quote that spoils a complete line is just a character.
        complete = self.separator == "\t" and len(literal) == self.width
        try:
            cells = next(reader)
        except csv.Error as error:
            return (literal, 1, None) if complete else ([], reader.line_num, f"its quotes do not pair up ({error})")
        if complete and any(line.count("\t") == self.width - 1 for line in lines[at + 1 : at + reader.line_num]):
            return literal, 1, None
        return cells, reader.line_num, None

    @property
    def _too_wide(self) -> str:
        return f"it has more than {self.width} cells; a value with the separator in it needs quotes"
