"""The rule for a rating, and what to advise where ratings break it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from herdless.events.batches import WITHDRAWN
from herdless.events.cells import comparable, quoted
from herdless.events.limits import BadValueError
from herdless.events.refusals import Reason
from herdless.events.values import read_number
from herdless.settings.mapping import Mapping
from herdless.settings.scale import Scale

THUMBS = dict.fromkeys(("false", "f", "no", "n"), 0) | dict.fromkeys(("true", "t", "yes", "y"), 1)
"""The levels of a scale that has two."""
NO_RATING = (0, -1)
"""Numbers that sites write for a review without a rating."""


@dataclass(frozen=True)
class RatingRule:
    mapping: Mapping
    scale: Scale

    def number(self, value: Any) -> float | None:
        with suppress(BadValueError):
            return read_number(value)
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

    def shown(self, value: Any) -> float:
        """The average that a rater saw. Sites write 0 where there was none yet."""
        number = read_number(value)
        if self.scale.low <= number <= self.scale.high:
            return number
        if number:
            raise BadValueError(f"{quoted(value)} is off the scale {self.scale}")
        return float("nan")
