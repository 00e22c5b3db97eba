"""Tell the user which rows of a file cannot be accepted, why, and what would mend them."""

import heapq
import logging
from collections.abc import Callable

import numpy as np

from herdless.errors import InputError
from herdless.events.ratings import NO_RATING
from herdless.events.refusals import Reason
from herdless.events.validator import Validator
from herdless_models.arrays import Ints

SHOWN = 10
MAX_REFUSED_PERCENT = 5
RARE = 0.001

notices = logging.getLogger("herdless.files")
"""Unless logging is set up, its warnings go to stderr as they are."""


def report_refused(
    validator: Validator, lines: Ints, faults: dict[int, str], unit: str, rescaling: str, warn: Callable[[str], None]
) -> None:
    """Warn of refused rows, or raise if they are too many. `lines` are those of the validator's rows."""
    rows = np.flatnonzero(validator.refusals.refused)
    count, total = len(rows) + len(faults), len(lines) + len(faults) + validator.rows.unrated
    if not count:
        return
    examples = [(int(lines[row]), validator.refusals.reason(row)) for row in rows[:SHOWN].tolist()]
    examples = sorted(examples + [(line, Reason(faults[line])) for line in heapq.nsmallest(SHOWN, faults)])[:SHOWN]
    details = [f"  {unit} {line}: {reason.cause}" for line, reason in examples]
    details += [f"  and {count - SHOWN:,} more"] * (count > SHOWN)
    scale = _scale_advice(validator, rescaling) if validator.mapping.kind == "ratings" else []
    others = [reason.remedy for _, reason in examples if not (scale and reason.cause.startswith("rating "))]
    remedies = scale + list(dict.fromkeys(filter(None, others)))[:3]
    if 100 * count > MAX_REFUSED_PERCENT * total:
        summary = f"{count:,} of {total:,} rows are refused, which is over {MAX_REFUSED_PERCENT}%:"
        raise InputError("\n".join([summary, *details, *(remedies or ["Mend or remove these rows."])]))
    warn("\n".join([f"skipped {count:,} of {total:,} rows:", *details, *remedies]))


def _scale_advice(validator: Validator, rescaling: str) -> list[str]:
    """All the ratings together show whether the scale is wrong, or a number means "no rating", or both."""
    rule, cells = validator.rating_rule, validator.rows["rating"].distinct()
    scale, numbers = rule.scale, np.array(list(map(rule.number, cells.values)), float)
    counts = np.bincount(cells.places, minlength=len(numbers)) * np.isfinite(numbers)
    refused = np.bincount(cells.places[validator.refusals.refused], minlength=len(numbers)) * counts > 0
    off = {number for number in numbers[refused].tolist() if scale.level_of(number) is None}
    if not off:
        return []
    # A few stray values should not hide the scale that the rest are on.
    for among in (counts > 0, counts > RARE * len(cells)):
        seen = numbers[among].tolist()
        if (fitted := scale.fitted_to(seen)) is None or (fitted == scale and off.isdisjoint(NO_RATING)):
            continue
        advice = f"Ratings are never rounded. If the scale is wrong, --scale{' ='[fitted.low < 0]}{fitted} fits."
        marks = [mark for mark in NO_RATING if mark in off]
        if not marks or not (rest := scale.fitted_to(set(seen) - set(marks))) or rest.low <= max(marks):
            return [advice, *filter(None, [rescaling])]
        flags = rule.mapping.spelled("unrated", "|".join(map(str, marks))) + f" --scale {rest}" * (rest != scale)
        unrated = f'If {" or ".join(map(str, marks))} means "no rating", give {flags}.'
        if rest == scale and max(seen) > scale.low:
            return [f"{unrated} Widen the scale only if it is the worst rating."]
        # The lowest rating of a real scale is seldom as frequent as a mark for none.
        frequent = counts[np.isin(numbers, marks)].sum() > 2 * counts[numbers == rest.low].sum() and max(seen) > 1
        return [*([unrated, advice] if frequent else [advice, unrated]), *filter(None, [rescaling])]
    seen = numbers[counts > 0].tolist()
    return [f"The ratings run from {min(seen):g} to {max(seen):g} and fit no usual --scale."]
