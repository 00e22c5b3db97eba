"""Items' ratings in the order that raters saw them."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.rules import NEVER, code_of, time_of
from herdless.engine.ordering import order_by, run_starts
from herdless.events.details import Details
from herdless.events.times import is_timed
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Ints, Keys, owners, starts_of, take_rows
from herdless_models.herding.histories import Histories


@dataclass(frozen=True)
class Logs:
    """Ragged by item, in order of time and then of the user's key."""

    starts: Ints
    user: Keys
    stamp: Ints
    earlier: Ints
    """uint8: how many standing ratings the rater has that are older, up to EXPERIENCED. 0 is a newcomer's first."""
    details: Details
    """`weight`, `blind` and `shown`."""

    @classmethod
    def replayed(cls, entries: Logs, removed: Bools) -> Logs:
        """From each item's additions and removals in the order of their arrival. A rater's last word stands."""
        item, time = owners(entries.starts), entries.times
        order = order_by(item, time, entries.user, np.arange(len(item)))
        last = np.roll(run_starts(item[order], time[order], entries.user[order]), -1)
        order = order[last & ~removed[order]]
        return entries.at(order, starts_of(np.bincount(item[order], minlength=len(entries.counts))))

    @classmethod
    def concatenate(cls, parts: list[Logs]) -> Logs:
        columns = zip(*((part.counts, part.user, part.stamp, part.earlier) for part in parts), strict=True)
        counts, *entries = map(np.concatenate, columns)
        user, stamp, earlier = entries
        return cls(starts_of(counts), user, stamp, earlier, Details.concatenate([part.details for part in parts]))

    def take(self, rows: Ints, first: int | None = None) -> Logs:
        """These items' logs, or only the `first` ratings of each."""
        return self.at(*take_rows(self.starts, rows, first))

    def at(self, index: Ints, starts: Ints) -> Logs:
        """These flat entries, as rows with these `starts`."""
        return Logs(starts, self.user[index], self.stamp[index], self.earlier[index], self.details[index])

    def histories(self, levels: int) -> Histories:
        times = self.times
        known = {"time": times, "timed": is_timed(times), "rater": self.user, "newcomer": self.earlier == 0}
        if "weight" in self.details.used:
            known["weight"] = self.details.weight
        return Histories(code_of(self.stamp), self.starts, levels, known)

    def as_seen(self, scale: Scale) -> Histories:
        """With what the site says that each rater saw."""
        histories, used = self.histories(scale.levels), self.details.used
        if "shown" in used:
            histories = histories.having(shown=((used["shown"] - scale.low) / scale.step).clip(0, scale.levels - 1))
        return histories.having(blind=used["blind"]) if "blind" in used else histories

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
