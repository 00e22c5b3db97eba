"""Tell the user which rows of a file cannot be accepted, why, and what would mend them."""

import heapq
import logging
from collections.abc import Callable

import numpy as np

from herdless.errors import InputError
from herdless.events.refusals import Reason
from herdless.events.validator import Validator
from herdless_models.arrays import Ints

SHOWN = 10
MAX_REFUSED_PERCENT = 5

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
    scale = validator.rating_rule.advice(validator.rows["rating"], validator.refusals.refused)
    scale += [rescaling] * any(rescaling and " --scale" in remedy for remedy in scale)
    others = [reason.remedy for _, reason in examples if not (scale and reason.cause.startswith("rating "))]
    remedies = scale + list(dict.fromkeys(filter(None, others)))[:3]
    if 100 * count > MAX_REFUSED_PERCENT * total:
        summary = f"{count:,} of {total:,} rows are refused, which is over {MAX_REFUSED_PERCENT}%:"
        raise InputError("\n".join([summary, *details, *(remedies or ["Mend or remove these rows."])]))
    warn("\n".join([f"skipped {count:,} of {total:,} rows:", *details, *remedies]))
