"""Columns of strings, and the 64-bit keys that stand for ids everywhere inside."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from xxhash import xxh3_64_intdigest

from herdless_models.arrays import Bools, Ints, Keys, distinct, pick, present

EXPORTED_ID = "herdless-key:"
"""Of some ids only the key is stored, so an export writes this and the key in hex, which reads back as the key."""
_EXPORTED, _LIST_ID = re.compile(EXPORTED_ID + "([0-9a-f]{16})"), re.compile("([0-9a-f]{16})")


def keys_of(texts: Sequence[str]) -> Keys:
    """The stable key of each id or category name."""
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))


@dataclass(frozen=True)
class Texts:
    """Row `r` holds `values[codes[r]]`. Values may repeat or go unused, and "" means absent."""

    codes: Ints
    values: list[str]

    @classmethod
    def of(cls, rows: list[str]) -> Texts:
        return cls(np.arange(len(rows), dtype=np.int32), rows)

    @classmethod
    def absent(cls, rows: int) -> Texts:
        return cls(np.zeros(rows, np.int32), [""])

    @classmethod
    def concatenate(cls, parts: Sequence[Texts]) -> Texts:
        values: list[str] = []
        codes = []
        for part in parts:
            codes.append(part.codes + len(values))
            values += part.values
        return cls(np.concatenate(codes), values)

    @cached_property
    def value_keys(self) -> Keys:
        return keys_of(self.values)

    @property
    def keys(self) -> Keys:
        """The key of each row."""
        texts = self if len(self.values) <= len(self) else self.trimmed()
        return texts.value_keys[texts.codes]

    @property
    def stated(self) -> Bools:
        """Whether each row is not absent."""
        return present(self.values)[self.codes]

    def distinct(self) -> tuple[Keys, list[str], Ints]:
        """The sorted keys of the distinct texts in use, those texts, and each row's place among them."""
        texts = self.trimmed()
        keys, first, place = np.unique(texts.value_keys, return_index=True, return_inverse=True)
        return keys, pick(texts.values, first), place.astype(np.int32)[texts.codes]

    def compact(self) -> Texts:
        """The same rows, with each value once and in order of key."""
        _, values, codes = self.distinct()
        return Texts(codes, values)

    def trimmed(self) -> Texts:
        """The same rows without unused values."""
        used, codes = distinct(self.codes, len(self.values))
        return self if len(used) == len(self.values) else Texts(codes.astype(np.int32), pick(self.values, used))

    def replaced(self, rows: Ints, texts: list[str]) -> Texts:
        """With other texts in these rows."""
        codes = self.codes.astype(np.int32)
        codes[rows] = len(self.values) + np.arange(len(rows))
        return Texts(codes, self.values + texts)

    def tolist(self) -> list[str]:
        return pick(self.values, self.codes)

    def __getitem__(self, rows: Ints | slice) -> Texts:
        return Texts(self.codes[rows], self.values)

    def __len__(self) -> int:
        return len(self.codes)


def id_keys(ids: Texts) -> Keys:
    """The key of each event id or review id, or 0 where there is none."""
    # Inverted, so that an event id spelled like an item id is not taken for a rating of that item.
    return _keys(ids, _EXPORTED if EXPORTED_ID in "".join(ids.values) else None)


def exported_ids(keys: Keys) -> Texts:
    """The texts that `id_keys` reads back as these keys."""
    return Texts.of([f"{EXPORTED_ID}{key:016x}" if key else "" for key in keys.tolist()])


def list_ids(ids: Texts) -> Keys:
    """Each `recommendation_id` as a number: its value if it is 16 hexadecimal digits, as ours are. 0 if absent."""
    return _keys(ids, _LIST_ID)


def _keys(ids: Texts, written_out: re.Pattern[str] | None) -> Keys:
    stated = np.flatnonzero(present(ids.values))
    keys, texts = np.zeros(len(ids.values), np.uint64), pick(ids.values, stated)
    keys[stated] = ~keys_of(texts)
    if written_out:
        for row, match in zip(stated.tolist(), map(written_out.fullmatch, texts), strict=True):
            if match:
                keys[row] = int(match[1], 16)
    return keys[ids.codes]
