"""What some users have rated and chosen: the input of everything about recommendations."""

from dataclasses import dataclass

import numpy as np

from herdless.models.arrays import Bools, Ints, Keys, take_rows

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
