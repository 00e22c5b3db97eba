"""What was on show when each rating was given."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from herdless_models.arrays import Bools, Floats, Ints, Keys, owners, ranks, sums_before
from herdless_models.herding.histories import Histories

RECENT_RATINGS = 8


class Steps(NamedTuple):
    """The display shows the raw mean, rounded to `origin` plus a multiple of `step`. Both are in levels."""

    step: float
    origin: float = 0.0


@dataclass(frozen=True)
class Exposures:
    """One row for each rating, by item and in order of time. Rating units are levels.

    A rater saw the ratings with earlier times. Where times are whole days, that leaves out those of the same day.
    """

    item: Ints
    group: Ints
    rater: Keys
    time: Ints
    level: Floats
    weight: Floats
    """0 for a rating that tells nothing here: one without a time, or in a campaign."""
    blind: Bools
    newcomer: Bools
    shown: Floats
    """The average that the rater saw, or NaN if the site did not say."""
    count: Floats
    """Of the earlier ratings."""
    mean: Floats
    recent: Floats
    """The means of all earlier ratings, and of the last few. 0 if there are none."""

    @classmethod
    def of(cls, histories: Histories, counted: Bools, group: Ints) -> Exposures:
        """Of items in these groups."""
        item, level = owners(histories.starts), histories.levels.astype(np.float32)
        time = histories.column("time") if "time" in histories.known else ranks(histories.lengths)
        new = np.ones(len(item), bool)
        new[1:] = (item[1:] != item[:-1]) | (time[1:] != time[:-1])
        first_at_time, first = np.maximum.accumulate(np.arange(len(item)) * new), histories.starts[item]
        total, since = np.append(0, level.cumsum(dtype=np.float64)), np.maximum(first_at_time - RECENT_RATINGS, first)
        count = first_at_time - first + histories.column("skipped")
        return cls(
            item=item.astype(np.int32),
            group=group.astype(np.int32)[item],
            rater=histories.known.get("rater", np.arange(len(item), dtype=np.uint64)),
            time=time,
            level=level,
            weight=histories.column("weight") * (histories.column("timed") & counted),
            blind=histories.column("blind"),
            newcomer=histories.column("newcomer"),
            shown=histories.column("shown"),
            count=count.astype(np.float32),
            mean=(total[first_at_time] - total[first] + histories.column("skipped_levels")) / np.maximum(count, 1),
            recent=((total[first_at_time] - total[since]) / np.maximum(first_at_time - since, 1)).astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.item)

    def where(self, kept: Bools) -> Exposures:
        return Exposures(*(getattr(self, field.name)[kept] for field in fields(self)))

    def before(self, values: Floats | Bools) -> Floats:
        """For each rating, the sum of these values over its item's earlier rows."""
        return sums_before(values.astype(np.float64), np.append(0, np.bincount(self.item).cumsum()))

    def after(self, values: Floats | Bools) -> Floats:
        """Likewise, over its later rows."""
        sums: Floats = np.bincount(self.item, values)[self.item] - self.before(values) - values
        return sums


def rounded(means: Floats, step: float, origin: float = 0.0) -> Floats:
    """To the nearest `origin` plus a multiple of `step`, and upward from halfway."""
    nearest: Floats = origin + step * np.floor((means - origin) / step + 0.5 + 1e-9)
    return nearest
