"""CSV and its relatives. Polars parses every block, and one with irregular quotes is first written regularly."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np
import polars as pl

from herdless.errors import InputError
from herdless.files.columns import Layout
from herdless.files.formats.table import HEAD_ROWS, Batch, Table, find_head, places

COLONS = "\x1f"
"""Stands for MovieLens's `::`, as parsers take one character."""
UNPAIRED = "\x1e"
"""Fills the cells of a row whose quotes do not pair up."""
SEPARATORS = ("\t", COLONS, ";", ",", "|")
MOVIELENS = {"ratings": ("user_id", "item_id", "rating", "timestamp"), "catalog": ("item_id", "title", "category")}
MAX_QUOTED = 131_072
"""The furthest that an open quote can reach."""


def read_delimited(blocks: Iterator[bytes], layout: Layout) -> Table:
    first = next(blocks, b"")
    if not first or first.isspace():
        return Table()
    lines = [line.decode() for line in first.split(b"\n", HEAD_ROWS)[:HEAD_ROWS]]
    if "\0" in lines[0] or b"\0\0\0" in first[:100]:
        raise InputError("this is not text in UTF-8. Save it as CSV or .xlsx, or give --encoding, such as utf-16-le")
    rows = {separator: [_cells(line, separator) for line in lines] for separator in (*SEPARATORS, " ")}
    likely = [each for each in SEPARATORS if max(map(len, rows[each])) > 1] or [","]
    if len(layout.required) > 1 and max(map(len, rows[" "])) >= len(layout.required):
        likely += [" "] * all(2 * sum(len(row) > 1 for row in rows[each]) < sum(map(bool, lines)) for each in likely)
    heads = {separator: find_head(rows[separator], layout) for separator in likely}
    separator = max(heads, key=lambda each: heads[each].evidence)
    head = heads[separator]
    if separator == COLONS and not (layout.order or layout.named or head.evidence[0] > 1):
        layout = replace(layout, order=MOVIELENS.get(layout.kind, ())[: len(head.names)])
        head = find_head(rows[separator], layout)
    names, below = layout.labelled(head.names), b"".join(first.split(b"\n", head.start)[head.start :])
    rest, line = chain([below], blocks), head.start + 1
    return Table(
        names, lambda _, paths: _Parser(separator, len(names), places(names, paths)).batches(rest, line), "line", True
    )


def _count(character: str, text: bytes, end: int | None = None) -> int:
    """Several times faster than `bytes.count`, and other threads run meanwhile."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8)[:end] == ord(character)))


def _end_of_paired_quotes(text: bytes) -> int:
    """The last line end with an even number of quotes before it; 0 if there is none."""
    end, quotes = len(text), _count('"', text)
    while quotes % 2 and len(text) - end < 2 * MAX_QUOTED:
        start = text.rfind(b"\n", 0, end - 1) + 1
        end, quotes = start, quotes - text.count(b'"', start, end)
    return 0 if quotes % 2 else end


def _cells(line: str, separator: str) -> list[str]:
    """Of one line near the top, which may be the header."""
    if separator == COLONS:
        return line.split("::")
    text = line[:MAX_QUOTED].strip(" ")
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))


@dataclass(frozen=True)
class _Parser:
    separator: str
    width: int
    places: dict[str, int]

    def batches(self, blocks: Iterator[bytes], line: int) -> Iterator[Batch]:
        rest = b""
        for block, following in pairwise(chain(blocks, [b""])):
            text = rest + (block.replace(b"::", COLONS.encode()) if self.separator == COLONS else block)
            if self.separator == " " and any(gap in b"\n" + text for gap in (b"  ", b"\n ")):
                text = re.sub(rb'("[^"\n]*")|(?<![^ \n]) +', rb"\1", text)
            more = bool(following)
            parsed = self._parsed(text, more, regular=False) or self._parsed(self._requoted(text, more), more, True)
            if not parsed:
                raise InputError(f"the quotes from line {line} on do not pair up; export the file again")
            cells, lines, left = parsed
            yield self._batch(cells, lines + line)
            rest = b"\n".join(text.rsplit(b"\n", left + 1)[-left - 1 :]) if left else b""
            line += _count("\n", text) - left

    def _parsed(self, text: bytes, more: bool, regular: bool) -> tuple[pl.DataFrame, pl.Series, int] | None:
        """The whole rows, the line of each from 0, and how many lines are left. None if the quotes are in doubt."""
        quoting = self.separator != COLONS and b'"' in text
        end = _end_of_paired_quotes(text) if quoting else len(text)
        doubtful = quoting and not regular
        if (end < len(text) and not more) or (doubtful and (not end or (b"\\" in text and b'\\"' in text))):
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
        if doubtful and cells.select(pl.any_horizontal(pl.all().str.starts_with(' "').any())).item():
            return None
        if quoting and (total := _count("\n", text, end)) != len(cells):
            breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
            if doubtful and (self.separator == "\t" or len(cells) + breaks.sum() != total):
                return None
            lines += breaks.cum_sum() - breaks
        return cells, lines, text.count(b"\n", end)

    def _batch(self, cells: pl.DataFrame, lines: pl.Series) -> Batch:
        surplus, faults = cells.to_series(self.width), {}
        if surplus.count() and (faulty := (surplus.str.strip_chars(" \t") != "").fill_null(False)).any():
            wide = f"it has more than {self.width} cells; a value with the separator in it needs quotes"
            for line, cell in zip(lines.filter(faulty), surplus.filter(faulty), strict=True):
                faults[line] = "its quotes do not pair up" if cell == UNPAIRED else wide
            cells, lines = cells.filter(~faulty), lines.filter(~faulty)
        return Batch({name: cells.to_series(at) for name, at in self.places.items()}, lines.to_numpy(), faults)

    def _requoted(self, text: bytes, more: bool) -> bytes:
        """Quotes as RFC 4180 has them. A quoted cell that may go on in the next block is left open."""
        tabs, s = self.separator == "\t", re.escape(self.separator)
        pad = "" if self.separator == " " else " *"
        # Most files with tabs quote nothing, so a quote that would join lines of cells is just a character.
        inner = r'(?:[^"\n]++|"")*+|(?:[^"\t]++|"")*+' if tabs else r'(?:[^"]++|"")*+'
        forms = [
            rf'{pad}"(?P<escaped>(?:[^"\\]++|\\[^"])*+\\"(?:[^"\\]++|\\.)*+)"{pad}(?=[{s}\n])',
            rf'{pad}"(?P<quoted>{inner})"{pad}(?=[{s}\n])',
            *[rf'{pad}(?P<open>"(?=.{{0,{MAX_QUOTED}}}+\Z)(?:{inner}|(?:[^"\\]++|\\.)*+)\Z)'] * more,
            *[rf'{pad}(?P<unpaired>"[^\n]*+)'] * (not tabs),
            rf'(?P<plain>[^{s}\n"]*+"[^{s}\n]*+)',
        ]
        return re.sub(f"(?s)(?<![^{s}\n])(?:{'|'.join(forms)})".encode(), self._regular, text)

    def _regular(self, match: re.Match[bytes]) -> bytes:
        form = match.lastgroup or ""
        if form == "unpaired":
            return self.separator.join(UNPAIRED * (self.width + 1)).encode()
        if form == "open":
            return b'"' + match[form].replace(b'"', b"")
        cell = re.sub(rb'\\(["\\])', rb"\1", match[form]) if form == "escaped" else match[form]
        return b'"%s"' % (cell if form == "quoted" else cell.replace(b'"', b'""'))
