"""What users have drawn from each option: the only thing that a policy knows of them."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from herdless_models.arrays import Bools, Floats, Ints, owners, starts_of, take_rows


@dataclass(frozen=True)
class Tallies:
    """Weighted sums, ragged by user over the options that they touched. A reward X lies in (0, 1]."""

    options: int
    """How many options there are."""
    starts: Ints
    option: Ints
    choices: Floats
    ratings: Floats
    reward: Floats
    """Σ X."""
    loss: Floats
    """Σ ℓ, where ℓ = −log X."""
    loss_squares: Floats
    """Σ ℓ²."""
    taste: Floats
    """Σ y, where y is X less the effect of the item that was rated."""
    taste_squares: Floats
    """Σ y²."""

    @classmethod
    def nobody(cls, options: int = 0) -> Tallies:
        return cls(options, np.zeros(1, np.int64), np.zeros(0, np.int64), *np.zeros((7, 0)))

    @cached_property
    def user(self) -> Ints:
        return owners(self.starts)

    def table(self, values: Floats) -> Floats:
        """One value per entry, spread out as (users, options) with zeros elsewhere."""
        table = np.zeros((len(self), self.options), values.dtype)
        table[self.user, self.option] = values
        return table

    def by_user(self, values: Floats) -> Floats:
        return sums(self.user, values, len(self))

    def by_option(self, values: Floats) -> Floats:
        return sums(self.option, values, self.options)

    def take(self, users: Ints) -> Tallies:
        index, starts = take_rows(self.starts, users)
        return Tallies(self.options, starts, self.option[index], *self._sums(index))

    def renumbered(self, places: Ints, options: int) -> Tallies:
        """The same users with option `k` moved to `places[k]`, or dropped where that is -1."""
        option = places[self.option]
        if option.min(initial=0) >= 0:
            return replace(self, options=options, option=option)
        kept = np.flatnonzero(option >= 0)
        starts = starts_of(np.bincount(self.user[kept], minlength=len(self)))
        return Tallies(options, starts, option[kept], *self._sums(kept))

    def _sums(self, index: Ints) -> list[Floats]:
        return [getattr(self, field.name)[index] for field in fields(self)[3:]]

    def __len__(self) -> int:
        return len(self.starts) - 1


def sums(group: Ints, values: Floats | Bools, groups: int) -> Floats:
    """The sum of the values in each group. Always floats, which `bincount` is not when there are no values."""
    return np.bincount(group, values, groups).astype(np.float64, copy=False)


def ratio(total: Floats, count: Floats | Ints, otherwise: float | Floats) -> Floats:
    """`total / count`, or `otherwise` where the count is zero."""
    some = count > 0
    return np.where(some, total / np.where(some, count, 1), otherwise)


def reward_of(level: Ints, levels: int) -> Floats:
    """X for levels counted from 0. It stays below 1, or the top rating would say nothing about distortion."""
    return (level + 1.0) / (levels + 1)
