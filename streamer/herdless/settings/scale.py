"""The rating scale."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

MAX_LEVELS = 21
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Scale:
    """Ratings run from `low` to `high` by `step`. Level 0 is the lowest."""

    low: float = 1
    high: float = 5
    step: float = 1

    def __post_init__(self) -> None:
        steps = (self.high - self.low) / self.step if self.step > 0 else math.nan
        if not (math.isfinite(steps) and steps > 0.5 and abs(steps - round(steps)) < TOLERANCE):
            raise ValueError(f"{self} is no scale: HIGH must lie a whole number of steps above LOW")
        if self.levels > MAX_LEVELS:
            raise ValueError(f"{self} has {self.levels} levels, and at most {MAX_LEVELS} are supported")

    @classmethod
    def parse(cls, text: str) -> Scale:
        """Read `LOW:HIGH[:STEP]`."""
        try:
            low, high, step = map(float, (f"{text}:1" if text.count(":") == 1 else text).split(":"))
        except ValueError:
            raise ValueError(f"expected LOW:HIGH or LOW:HIGH:STEP, such as 1:5 or 0.5:5:0.5, not {text!r}") from None
        return cls(low, high, step)

    @property
    def levels(self) -> int:
        return round((self.high - self.low) / self.step) + 1

    @property
    def values(self) -> list[float]:
        """The rating at each level."""
        return [round(self.low + level * self.step, 9) for level in range(self.levels)]

    def level_of(self, rating: float) -> int | None:
        """The level of a rating, or None if it is off the scale."""
        if not self.low - TOLERANCE <= rating <= self.high + TOLERANCE:
            return None
        position = (rating - self.low) / self.step
        return round(position) if abs(position - round(position)) < TOLERANCE else None

    def fitted_to(self, ratings: Iterable[float]) -> Scale | None:
        """The coarsest usual scale that holds all these ratings, if there is one."""
        seen = {rating for rating in ratings if math.isfinite(rating)}
        for step in (self.step, 1, 0.5, 0.25, 0.2, 0.1, 5, 10):
            try:
                scale = Scale(min([*seen, self.low]), max([*seen, self.high]), step)
            except ValueError:
                continue
            if all(scale.level_of(rating) is not None for rating in seen):
                return scale
        return None

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}" + ("" if self.step == 1 else f":{self.step:g}")
