"""The rule for a rating, and what to advise where ratings break it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from herdless.events.batches import WITHDRAWN
from herdless.events.cells import Cells, comparable, quoted
from herdless.events.limits import BadValueError
from herdless.events.refusals import Reason
from herdless.events.values import read_number
from herdless.settings.mapping import Mapping
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools

THUMBS = dict.fromkeys(("false", "f", "no", "n"), 0) | dict.fromkeys(("true", "t", "yes", "y"), 1)
"""The levels of a scale that has two."""
NO_RATING = (0, -1)
"""Numbers that sites write for a review without a rating."""
RARE = 0.001
"""A rating with a smaller share says nothing about the scale."""


@dataclass(frozen=True)
class RatingRule:
    mapping: Mapping
    scale: Scale

    def number(self, value: Any) -> float | None:
        try:
            return read_number(value)
        except BadValueError:
            return None

    def level(self, value: Any) -> int:
        """WITHDRAWN if the value is no rating."""
        if (number := self.number(value)) is None:
            return THUMBS.get(comparable(value), WITHDRAWN) if self.scale.levels == 2 else WITHDRAWN
        level = self.scale.level_of(number)
        return WITHDRAWN if level is None else level

    def reason(self, value: Any) -> Reason:
        """Why a value is no rating."""
        spelled, number, top = self.mapping.spelled, self.number(value), f"{self.scale.high:g}"
        if number is not None:
            written = f"{number:.15g}" if isinstance(value, float) else str(value).strip()[:60]
            unrated = f'If {number:g} means "no rating", give {spelled("unrated", f"{number:g}")}.'
            return Reason(f"rating {written} is off the scale {self.scale}", unrated * (number in NO_RATING))
        remedy = ""
        if comparable(value) in THUMBS:
            remedy = "For thumbs up and down, give --scale 0:1."
        elif isinstance(value, str) and len(value) < 30 and value.isprintable():
            remedy = f"If it means no rating, give {spelled('unrated', value)}; if a rating, such as "
            remedy += f"{spelled('values', f'rating:{value}={top}')}."
        return Reason(f"rating {quoted(value)} is not a number", remedy)

    def advice(self, cells: Cells, refused: Bools) -> list[str]:
        """Many ratings together show whether the scale is wrong, or a number means "no rating", or both."""
        cells, scale = cells.distinct(), self.scale
        numbers = np.array(list(map(self.number, cells.values)), float)
        counts = np.bincount(cells.places, minlength=len(numbers)) * np.isfinite(numbers)
        suspect = np.bincount(cells.places[refused], minlength=len(numbers)) * counts > 0
        if not (off := {number for number in numbers[suspect].tolist() if scale.level_of(number) is None}):
            return []
        marks = [mark for mark in NO_RATING if mark in off]
        # A few stray values should not hide the scale that the rest are on.
        for among in (counts > 0, counts > RARE * len(cells)):
            seen = numbers[among].tolist()
            if (fitted := scale.fitted_to(seen)) is None or (fitted == scale and not marks):
                continue
            rescale = f"Ratings are never rounded. If the scale is wrong, --scale{' ='[fitted.low < 0]}{fitted} fits."
            if not marks or not (rest := scale.fitted_to(set(seen) - set(marks))) or rest.low <= max(marks):
                return [rescale]
            flags = self.mapping.spelled("unrated", "|".join(map(str, marks))) + f" --scale {rest}" * (rest != scale)
            unrated = f'If {" or ".join(map(str, marks))} means "no rating", give {flags}'
            if max(seen) <= scale.low:
                return [rescale, unrated]  # These are thumbs.
            if rest == scale:
                return [f"{unrated}\nWiden the scale only if that is the worst rating."]
            # The lowest rating of a real scale is seldom as frequent as a mark for none.
            frequent = counts[np.isin(numbers, marks)].sum() > 2 * counts[numbers == rest.low].sum()
            return [unrated, rescale] if frequent else [rescale, unrated]
        seen = numbers[counts > 0].tolist()
        return [f"The ratings run from {min(seen):g} to {max(seen):g} and fit no usual --scale."]

    def shown(self, value: Any) -> float:
        """The average that a rater saw. Sites write 0 where there was none yet."""
        number = read_number(value)
        if self.scale.low <= number <= self.scale.high:
            return number
        if number:
            raise BadValueError(f"{quoted(value)} is off the scale {self.scale}")
        return float("nan")
