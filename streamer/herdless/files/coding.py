"""Number the distinct texts of a long column.

A Categorical does the same, but it waits for memory on each row, which with a million ids takes several times longer.
"""

import numpy as np
import polars as pl

from herdless_models.arrays import Ints

PIECE = 1 << 17
"""Rows whose temporaries fit the processor's cache."""


class Coder:
    """Takes a column in pieces. Texts are numbered as they first appear, after "", which also stands for null."""

    def __init__(self) -> None:
        self._values = pl.Series([""])
        self._waiting: list[tuple[int, pl.Series]] = []
        self._waiting_rows = 0
        self._coded: list[tuple[int, Ints]] = []

    def add(self, row: int, texts: pl.Series) -> None:
        """The texts from this row on. Rows that are never given hold ""."""
        self._waiting.append((row, texts.fill_null("") if texts.has_nulls() else texts))
        self._waiting_rows += len(texts)
        # Each round goes over the known values again, so it waits for enough rows to be worth that.
        if self._waiting_rows >= 2 * len(self._values):
            self._code_waiting()

    def finish(self, rows: int) -> tuple[Ints, pl.Series]:
        """The code of each of so many rows, and the text of each code."""
        if self._waiting:
            self._code_waiting()
        codes = np.zeros(rows, np.int32)
        while self._coded:
            row, piece = self._coded.pop()
            codes[row : row + len(piece)] = piece
        return codes, self._values

    def _code_waiting(self) -> None:
        texts = pl.concat([self._values, *(piece for _, piece in self._waiting)], rechunk=True)
        lengths = [(row, len(piece)) for row, piece in self._waiting]
        self._waiting, self._waiting_rows = [], 0
        first = _first_rows(texts)
        new = first == np.arange(len(first), dtype=first.dtype)
        code = np.cumsum(new, dtype=np.min_scalar_type(np.count_nonzero(new)))
        code -= 1
        at = len(self._values)
        for row, length in lengths:
            self._coded.append((row, code.take(first[at : at + length])))
            at += length
        # Adding "" copies the texts, which would otherwise keep earlier buffers alive.
        self._values = texts.filter(new) + ""


def _first_rows(texts: pl.Series, seed: int = 0) -> Ints:
    """For each row, the first one with its text. A hash only proposes that row; the texts are then compared."""
    bits = len(texts).bit_length()
    pieces = [slice(at, min(at + PIECE, len(texts))) for at in range(0, len(texts), PIECE)]
    first, table = np.empty(len(texts), np.uint32), np.empty(1 << bits, np.uint32)
    # Of several assignments to one slot the last holds, so they go backwards.
    for rows in reversed(pieces):
        first[rows] = slots = (texts[rows].hash(seed).to_numpy() >> np.uint64(64 - bits)).view(np.int64)
        table[slots[::-1]] = np.arange(rows.stop - 1, rows.start - 1, -1, dtype=np.uint32)
    differs = np.empty(len(texts), bool)
    for rows in pieces:
        first[rows] = table.take(first[rows])
        differs[rows] = (texts.gather(first[rows]) != texts[rows]).to_numpy()
    if len(clashes := np.flatnonzero(differs)):
        first[clashes] = clashes[_first_rows(texts.gather(clashes), seed + 1)]
    return first
