"""The limits on one event, and the rules for ids, categories and times that files and streams share."""

import numpy as np

from herdless_models.arrays import Floats, Ints

MAX_RECORD_BYTES = 256 * 1024
MAX_NESTING = 32
MAX_ID_LENGTH = 256
MAX_TITLE_LENGTH = 1024
MAX_CATEGORY_LENGTH = 256
MAX_CATEGORIES_PER_EVENT = 32

SECOND = 1_000_000
"""Times are microseconds since 1970."""
DAY = 86_400 * SECOND
MAX_FUTURE = DAY
EARLIEST = -2_208_988_800 * SECOND
"""The start of 1900."""
UNTIMED = 3_600 * SECOND
"""Row `n` of a file without times is stamped `n` microseconds, so a time from 0 up to this gives only an order."""
MILLISECONDS_FROM = 1e11
"""An epoch number this large is in milliseconds: in seconds it would lie beyond the year 5000."""

DEFAULT_CATEGORY = "default"


class RefusedError(ValueError):
    """One event cannot be accepted. The message is the reason."""


def epoch_times(numbers: Floats) -> Ints:
    """Times from finite epoch seconds or milliseconds. Absurd ones stay out of range instead of overflowing."""
    bounded = np.clip(numbers, -1e15, 1e15)
    return np.rint(bounded * np.where(np.abs(bounded) < MILLISECONDS_FROM, SECOND, 1000)).astype(np.int64)


def clean_category(written: str) -> str:
    """Distinct trimmed names in their order, joined by `|`. Empty if there are none."""
    names = dict.fromkeys(filter(None, map(str.strip, written.split("|"))))
    if len(names) > MAX_CATEGORIES_PER_EVENT:
        raise RefusedError(f"category has {len(names)} names, over the limit of {MAX_CATEGORIES_PER_EVENT}")
    if any(len(name) > MAX_CATEGORY_LENGTH for name in names):
        raise RefusedError(f"a category name is longer than {MAX_CATEGORY_LENGTH} characters")
    return "|".join(names)
