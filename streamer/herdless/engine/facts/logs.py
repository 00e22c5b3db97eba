"""Items' ratings in the order that raters saw them."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.rules import code_of, time_of
from herdless.engine.facts.users import NEVER
from herdless.engine.ordering import order_by
from herdless_models.arrays import Bools, Ints, Keys, starts_of, take_rows
from herdless_models.herding.histories import Histories


@dataclass(frozen=True)
class Logs:
    """Ragged by item, in order of time and then of the user's key."""

    starts: Ints
    user: Keys
    stamp: Ints

    @classmethod
    def ordered(cls, items: int, item: Ints, user: Keys, stamp: Ints, removed: Bools | None = None) -> "Logs":
        """Sort ratings, each of an item's row. An entry marked `removed` cancels its unmarked twin."""
        if removed is None:
            order = order_by(item, time_of(stamp), user)
        else:
            order = order_by(item, time_of(stamp), user, stamp, removed.view(np.uint8))
            cancels = removed[order]
            order = order[~(cancels | np.roll(cancels, -1))]
        return cls(starts_of(np.bincount(item[order], minlength=items)), user[order], stamp[order])

    def take(self, rows: Ints, first: int | None = None) -> "Logs":
        """These items' logs, or only the `first` ratings of each."""
        index, starts = take_rows(self.starts, rows, first)
        return Logs(starts, self.user[index], self.stamp[index])

    def histories(self, levels: int) -> Histories:
        return Histories(code_of(self.stamp), self.starts, levels)

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    @property
    def times(self) -> Ints:
        return time_of(self.stamp)

    @property
    def latest(self) -> Ints:
        """The time of each item's newest rating."""
        latest = np.full(len(self.counts), NEVER)
        latest[self.counts > 0] = time_of(self.stamp[self.starts[1:][self.counts > 0] - 1])
        return latest
