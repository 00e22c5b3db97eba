"""What some users have rated and chosen: the input of everything about recommendations."""

from dataclasses import dataclass

import numpy as np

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

    @classmethod
    def concatenate(cls, parts: list["Activity"]) -> "Activity":
        columns = zip(*((p.users, p.lengths, p.item, p.time, p.level, p.echoed) for p in parts), strict=True)
        users, lengths, *entries = map(np.concatenate, columns)
        return cls(users, [name for part in parts for name in part.names], starts_of(lengths), *entries)

    def take(self, rows: Ints) -> "Activity":
        """The activity of these users alone."""
        index, starts = take_rows(self.starts, rows)
        names = [self.names[row] for row in rows.tolist()]
        return Activity(
            self.users[rows], names, starts, self.item[index], self.time[index], self.level[index], self.echoed[index]
        )

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def __len__(self) -> int:
        return len(self.users)
