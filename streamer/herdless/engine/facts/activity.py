"""What some users have rated and chosen: the input of everything about recommendations."""

from dataclasses import dataclass

import numpy as np

from herdless.events.details import NO_DETAILS, Details
from herdless_models.arrays import Bools, Ints, Keys, starts_of, take_rows

CHOSEN = -1
"""The `level` of an entry that is a choice."""


@dataclass(frozen=True)
class Activity:
    """Standing ratings and choices, ragged by user (see `models.arrays`), each user's oldest first."""

    users: Keys
    names: list[str]
    starts: Ints
    item: Keys
    time: Ints
    level: Ints
    """int8: the rating's level, or CHOSEN."""
    echoed: Bools
    """Whether the entry is a choice that carried a `recommendation_id`."""
    details: Details = NO_DETAILS

    impressions: Activity | None = None
    """The items that the same users were shown, if any were. Their `level` means nothing."""

    def __post_init__(self) -> None:
        if self.details is NO_DETAILS:
            object.__setattr__(self, "details", Details.of(len(self.item)))

    @classmethod
    def concatenate(cls, parts: list[Activity]) -> Activity:
        columns = zip(*((p.users, p.lengths, p.item, p.time, p.level, p.echoed) for p in parts), strict=True)
        users, lengths, item, time, level, echoed = map(np.concatenate, columns)
        details = Details.concatenate([part.details for part in parts])
        shown = None
        if any(part.impressions is not None for part in parts):
            shown = cls.concatenate([part._shown() for part in parts])
        return cls(
            users,
            [name for part in parts for name in part.names],
            starts_of(lengths),
            item,
            time,
            level,
            echoed,
            details,
            shown,
        )

    def take(self, rows: Ints) -> Activity:
        """The activity of these users alone."""
        index, starts = take_rows(self.starts, rows)
        names = [self.names[row] for row in rows.tolist()]
        entries = self.item[index], self.time[index], self.level[index], self.echoed[index]
        shown = None if self.impressions is None else self.impressions.take(rows)
        return Activity(self.users[rows], names, starts, *entries, self.details[index], shown)

    def _shown(self) -> Activity:
        if self.impressions is not None:
            return self.impressions
        none = self.item[:0], self.time[:0], self.level[:0], self.echoed[:0]
        return Activity(self.users, self.names, np.zeros_like(self.starts), *none)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def __len__(self) -> int:
        return len(self.users)
