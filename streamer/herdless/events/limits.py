"""The limits on one event."""

MAX_RECORD_BYTES = 256 * 1024
MAX_NESTING = 32
MAX_ID_LENGTH = 256
MAX_TITLE_LENGTH = 1024
MAX_CATEGORY_LENGTH = 256
MAX_CATEGORIES_PER_EVENT = 32
MAX_ITEMS = 1000
"""In one record, such as an order or an impression."""

SECOND = 1_000_000
"""Times are microseconds since 1970."""
DAY = 86_400 * SECOND
MAX_FUTURE = DAY
EARLIEST = -2_208_988_800 * SECOND
"""The start of 1900."""
LATEST = 7_258_118_400 * SECOND
"""The start of 2200."""
UNTIMED = 3_600 * SECOND
"""Row `n` of a file without times is stamped `n` microseconds, so a time from 0 up to this gives only an order."""

DEFAULT_CATEGORY = "default"


class BadValueError(ValueError):
    """A value cannot be accepted. The arguments are why, then perhaps the key and value of a setting that mends it."""
