"""A column of values as a site wrote them, before any rule has judged them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import not_
from types import NoneType
from typing import Any

import numpy as np

from herdless_models.arrays import Bools, Ints, pick

FEW = 12
"""Judging so many values is quicker than finding which of them repeat."""
_WHOLE = re.compile(r"(-?\d+)\.0+")


@dataclass(frozen=True)
class Cells:
    """Row `r` holds `values[codes[r]]`, or `values[r]` if there are no codes. None and "" are blank."""

    values: list[Any]
    codes: Ints | None = None
    known_types: frozenset[type] | None = None

    @classmethod
    def filled(cls, value: Any, rows: int) -> Cells:
        return cls([value], np.zeros(rows, np.int32))

    @cached_property
    def types(self) -> frozenset[type]:
        """No value has any other type."""
        return self.known_types or frozenset(map(type, self.values))

    @property
    def places(self) -> Ints:
        """Each row's place among the values."""
        return np.arange(len(self.values), dtype=np.int32) if self.codes is None else self.codes

    def spread(self, by_value: Any) -> Any:
        """From an array with an entry for each value, one with an entry for each row."""
        return by_value if self.codes is None else by_value[self.codes]

    def distinct(self) -> Cells:
        """The same rows with each value once unless they are few, so that a rule judges it once."""
        if len(self.values) < FEW:
            return self
        keys = self.values
        # Lists cannot be keys, and True would be taken for 1.
        if not (self.types <= {str, int, float, NoneType} or self.types <= {str, bool, NoneType}):
            keys = [value if value is None or type(value) is str else (repr(value),) for value in keys]
        values, codes = factorised(keys)
        if keys is not self.values:
            values = pick(self.values, np.unique(codes, return_index=True)[1])
        return Cells(values, self.spread(codes), self.types)

    def where(self, condition: Callable[[Any], object]) -> Bools:
        """The rows whose value meets a condition."""
        meets = np.fromiter(map(condition, self.values), bool, len(self.values))
        rows: Bools = self.spread(meets) if meets.any() else np.zeros(len(self), bool)
        return rows

    @property
    def blank(self) -> Bools:
        if self.types <= {str, list, NoneType}:
            return self.where(not_)
        return self.where(is_blank)

    def among(self, texts: Sequence[str]) -> Bools:
        """The rows that hold one of these, or a list with one of them."""
        wanted = set(map(comparable, texts))
        return self.distinct().where(
            lambda value: not wanted.isdisjoint(map(comparable, value if isinstance(value, list) else [value]))
        )

    def replaced(self, rows: Bools, other: Cells) -> Cells:
        """These cells, with the other's in some rows."""
        if not rows.any():
            return self
        return Cells(self.values + other.values, np.where(rows, other.places + len(self.values), self.places))

    def tolist(self) -> list[Any]:
        return self.values if self.codes is None else pick(self.values, self.codes)

    def at(self, row: int) -> Any:
        return self.values[row if self.codes is None else self.codes[row]]

    def __getitem__(self, rows: Ints) -> Cells:
        if self.codes is None:
            return Cells(pick(self.values, rows), None, self.known_types)
        return Cells(self.values, self.codes[rows], self.known_types)

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)


def factorised(values: list[Any]) -> tuple[list[Any], Ints]:
    """The distinct values, and the place of each value among them."""
    first_rows: dict[Any, int] = {}
    first_row = np.fromiter(map(first_rows.setdefault, values, range(len(values)), strict=True), np.int64, len(values))
    places = np.cumsum(first_row == np.arange(len(values)), dtype=np.int32) - 1
    return list(first_rows), places[first_row]


def is_blank(value: Any) -> bool:
    return value is None or value in ("", [])


def comparable(value: Any) -> str:
    """The form in which a value is compared with a setting: `true` is `True`, and `0` is `0.0`."""
    text = "" if value is None else str(value).casefold()
    return whole[1] if "." in text and (whole := _WHOLE.fullmatch(text)) else text


def quoted(value: Any, longest: int = 60) -> str:
    """A user's value for a message: as it was written, but short and with no control characters."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return repr(text[:longest]) + ("..." if len(text) > longest else "")


@lru_cache(4096)
def plain_name(name: str) -> str:
    """`userId`, `User ID` and `user_id` are one name."""
    return "".join(filter(str.isalnum, name[:100].casefold()))


def listed(names: Sequence[str], most: int = 20) -> str:
    return (", ".join(map(quoted, names[:most])) or "none") + (", ..." if len(names) > most else "")
