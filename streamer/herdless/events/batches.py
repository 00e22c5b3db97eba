"""Accepted events in columns, one class per kind. Every `time` is int64 microseconds since 1970."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, partial
from typing import Any, ClassVar, Self, cast

import numpy as np

from herdless.events.details import Details
from herdless.events.texts import Texts
from herdless_models.arrays import Bools, Ints, Keys

WITHDRAWN = 255
"""The `level` of a withdrawal. It is above every real level, so that it wins a tie."""
UNSTATED = -1
"""The `available` or `deleted` of a catalogue event that does not say."""
NO_TAGS = "|"
"""The `tags` of a catalogue event that clears them."""
VERDICTS = ("undo", "genuine", "fake")
UNDO, GENUINE, FAKE = range(len(VERDICTS))


def optional[T](absent: Callable[[int], T]) -> T:
    """A column that may be left out, and is then `absent(rows)`."""
    return cast(T, field(default=None, metadata={"absent": absent}))


def filled(value: int, dtype: type[np.generic]) -> Callable[[int], Any]:
    return partial(np.full, fill_value=value, dtype=dtype)


@dataclass(frozen=True)
class Columns:
    """Columns of equal length: arrays, `Texts` or `Details`. Every attribute counts as one, so cache no property here.

    A stored column is known by its place, and not its name. So in a class that is stored, only append `optional` ones.
    """

    TAG: ClassVar[int] = 0
    """Tells apart the classes that share an internal topic."""

    @classmethod
    @cache
    def optional_columns(cls) -> dict[str, Callable[[int], Any]]:
        return {column.name: column.metadata["absent"] for column in fields(cls) if "absent" in column.metadata}

    @classmethod
    @cache
    def absent_values(cls) -> list[Any]:
        """What a row holds in each optional column that was left out."""
        return [absent(1).tolist()[0] for absent in cls.optional_columns().values()]

    def __post_init__(self) -> None:
        for name, absent in self.optional_columns().items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, absent(len(self)))

    def columns(self) -> list[Any]:
        return list(vars(self).values())

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(*(column[rows] for column in self.columns()))

    def trimmed(self) -> Self:
        """The same rows, holding on to no text or field that they do not use."""
        return type(self)(
            *(column if isinstance(column, np.ndarray) else column.trimmed() for column in self.columns())
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        stacks = zip(*(part.columns() for part in parts), strict=True)
        return cls(
            *((np if isinstance(stack[0], np.ndarray) else type(stack[0])).concatenate(stack) for stack in stacks)
        )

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
    details: Details = optional(Details.of)
    """`weight`, `blind`, `shown`, `review` and `revision`. A review's withdrawal needs neither user nor item."""


@dataclass(frozen=True)
class Choices(Columns):
    user: Texts
    item: Texts
    category: Texts
    time: Ints
    event_id: Texts
    echoed: Bools
    """Whether the choice carried a `recommendation_id`."""
    kind: Texts = optional(Texts.absent)
    ahead: Ints = optional(filled(0, np.int64))
    """By how much the stated time was later than `time`. The stated time is what identifies a repeat."""
    details: Details = optional(Details.of)
    """`list_id`."""


@dataclass(frozen=True)
class Impressions(Columns):
    """One row for each item of each list that was shown."""

    user: Texts
    item: Texts
    time: Ints
    details: Details
    """`list_id` and `position`."""


@dataclass(frozen=True)
class Catalog(Columns):
    item: Texts
    category: Texts
    time: Ints
    title: Texts
    available: Ints
    """int8: 1, 0 or UNSTATED."""
    tags: Texts = optional(Texts.absent)
    """Joined by `|`, or NO_TAGS."""
    deleted: Ints = optional(filled(UNSTATED, np.int8))
    """As `available`."""


@dataclass(frozen=True)
class Verdicts(Columns):
    """A moderator's word on an item's campaign from `start` to `end`, both included."""

    item: Texts
    time: Ints
    start: Ints
    end: Ints
    verdict: Ints
    """int8: UNDO, GENUINE or FAKE."""


@dataclass(frozen=True)
class Erasures(Columns):
    TAG = 1

    user: Texts
    """Absent in an exported marker, which has only the key."""
    key: Keys
    time: Ints


Events = Ratings | Choices | Impressions | Catalog | Verdicts | Erasures


def kind_of(events: Events) -> str:
    return type(events).__name__.lower()
