"""Accepted events in columns, one class per kind. Every `time` is int64 microseconds since 1970."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from herdless.events.texts import Texts
from herdless_models.arrays import Bools, Ints, Keys

WITHDRAWN = 255
"""The `level` of a withdrawal. It is above every real level, so that it wins a tie."""
UNSTATED = -1
"""The `available` of a catalogue event that does not say."""


@dataclass(frozen=True)
class Columns:
    """Columns of equal length, each an array or `Texts`. Every attribute counts as one, so cache no property here."""

    def columns(self) -> list[Any]:
        return list(vars(self).values())

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(*(column[rows] for column in self.columns()))

    def trimmed(self) -> Self:
        """The same rows, holding on to no text that they do not use."""
        return type(self)(*(column.trimmed() if isinstance(column, Texts) else column for column in self.columns()))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        stacks = zip(*(part.columns() for part in parts), strict=True)
        return cls(*(Texts.concatenate(s) if isinstance(s[0], Texts) else np.concatenate(s) for s in stacks))

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))


@dataclass(frozen=True)
class Ratings(Columns):
    user: Texts
    item: Texts
    category: Texts
    """As `clean_category` gives it."""
    time: Ints
    level: Ints
    """uint8: from 0 at the bottom of the scale, or WITHDRAWN."""


@dataclass(frozen=True)
class Choices(Columns):
    user: Texts
    item: Texts
    category: Texts
    time: Ints
    event_id: Texts
    echoed: Bools
    """Whether the choice carried a `recommendation_id`."""


@dataclass(frozen=True)
class Catalog(Columns):
    item: Texts
    category: Texts
    time: Ints
    title: Texts
    available: Ints
    """int8: 1, 0 or UNSTATED."""


@dataclass(frozen=True)
class Erasures(Columns):
    user: Texts
    """Absent in an exported marker, which has only the key."""
    key: Keys
    time: Ints


Events = Ratings | Choices | Catalog | Erasures


def kind_of(events: Events) -> str:
    return type(events).__name__.lower()
