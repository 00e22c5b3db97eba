"""Means over events, with errors that allow for one user's events being alike."""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints


@dataclass(frozen=True)
class Mean:
    value: float | None
    """None if there were no events."""
    error: float | None
    """The standard error; None with fewer than two users."""

    @classmethod
    def of_totals(cls, totals: Floats, events: Ints | Floats) -> Mean:
        """From each user's total and number of events."""
        users, count = np.count_nonzero(events), events.sum()
        if not users:
            return cls(None, None)
        value = float(totals.sum() / count)
        scatter = ((totals - value * events) ** 2).sum()
        return cls(value, float(np.sqrt(scatter * users / (users - 1)) / count) if users > 1 else None)

    @classmethod
    def of(cls, values: Floats, user: Ints) -> Mean:
        return cls.of_totals(np.bincount(user, values).astype(float), np.bincount(user))

    def shown(self, factor: float = 1, decimals: int = 3) -> str:
        """As text, with `factor` applied."""
        return " ± ".join(f"{factor * part:z.{decimals}f}" for part in (self.value, self.error) if part is not None)
