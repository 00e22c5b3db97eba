"""The rules for one value. Each reads it in any form that JSON, Avro or a sheet gives, or raises BadValueError."""

import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from herdless.events.cells import comparable, quoted
from herdless.events.limits import MAX_CATEGORIES_PER_EVENT, MAX_CATEGORY_LENGTH, MAX_ITEMS, BadValueError
from herdless.events.spelled_times import read_time

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
TRUE = frozenset(("true", "t", "yes", "y", "1"))
FALSE = frozenset(("false", "f", "no", "n", "0"))
NO_DATE = frozenset(("0000-00-00", "0000-00-00 00:00:00", "0001-01-01 00:00:00", "0001-01-01t00:00:00z"))
"""What MySQL and Go write for a time that was never set."""
NOT_YET = re.compile(r"(0000-00-00|0001-01-01|1900-01-01|1970-01-01|9999-12-31)([t ].*)?|-?infinity")
"""What tables hold as the time of a deletion that has not happened."""
NO_CATEGORY = "(no genres listed)"
UNKNOWN_LIST = "echoed"
"""The `recommendation_id` of a choice that is known to have followed a list, but not which."""
EXACT_FLOATS = 2**53
"""A whole number below this keeps every digit as a float."""


def read_text(value: Any) -> str:
    """An id or a title. The number 42 is the text "42"."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value):
        if isinstance(value, float) and abs(value) >= EXACT_FLOATS:
            raise BadValueError(f"{value} is a float that may have lost digits; write it as text")
        return str(int(value))
    if isinstance(value, int | UUID) and not isinstance(value, bool):
        return str(value)
    raise BadValueError(f"{quoted(value)} is neither text nor a whole number")


def read_number(value: Any) -> float:
    """A finite number, perhaps written as text with a decimal point or comma."""
    number = math.nan
    if type(value) is float:
        number = value
    elif isinstance(value, str):
        plain = unicodedata.normalize("NFKC", value).strip().replace("−", "-")
        number = float(plain.replace(",", ".")) if len(plain) < 100 and NUMBER.fullmatch(plain) else math.nan
    elif isinstance(value, (int, float, Decimal)) and not isinstance(value, bool):
        with suppress(OverflowError):
            number = float(value)
    if not math.isfinite(number):
        raise BadValueError(f"{quoted(value)} is not a number")
    return number


def read_flag(value: Any) -> bool:
    if (word := comparable(value).strip()) in TRUE or word in FALSE:
        return word in TRUE
    raise BadValueError(f"is {quoted(value)}, not true or false")


def is_false(value: Any) -> bool:
    return (word := comparable(value).strip()) in FALSE or bool(NOT_YET.fullmatch(word))


def read_deleted(value: Any) -> bool:
    """A flag, or the time of the deletion."""
    if is_false(value):
        return False
    with suppress(BadValueError):
        if isinstance(value, date) or read_number(value) > 1:
            return True
    for order in ("day-first", "month-first"):
        with suppress(BadValueError):
            read_time(str(value).strip(), order)
            return True
    return read_flag(value)


def read_names(value: Any, separator: str | None = None) -> str:
    """Categories or tags, from a text or nested lists: distinct trimmed names in their order, joined by `|`."""
    if isinstance(value, str):
        return _clean_names(value.replace(separator, "|") if separator else value)
    return _clean_names("|".join(_flattened(value)))


def _clean_names(written: str) -> str:
    names = dict.fromkeys(filter(None, map(str.strip, written.split("|"))))
    names.pop(NO_CATEGORY, None)
    if len(names) > MAX_CATEGORIES_PER_EVENT:
        raise BadValueError(f"has {len(names)} names, over the limit of {MAX_CATEGORIES_PER_EVENT}")
    if len(written) > MAX_CATEGORY_LENGTH and max(map(len, names), default=0) > MAX_CATEGORY_LENGTH:
        raise BadValueError(f"has a name longer than {MAX_CATEGORY_LENGTH} characters")
    return "|".join(names)


def _flattened(value: Any) -> Iterator[str]:
    if isinstance(value, list | tuple):
        for inner in value:
            yield from _flattened(inner)
    elif isinstance(value, dict) and "name" in value:
        yield from _flattened(value["name"])
    elif value is not None:
        yield read_text(value)


def read_moment(value: Any, dates: str | None) -> int | float:
    """A time in microseconds, or as a float the number that counts it in a unit which is yet to be applied."""
    if type(value) is str:
        value = value.strip()
        if not value or value.lower() in NO_DATE:
            return math.nan
        if value[4:5] == "-" or not NUMBER.fullmatch(value):
            return read_time(value, dates)
    elif isinstance(value, date):
        return read_time(value.isoformat())
    number = read_number(value)
    return read_time(comparable(value)) if dates == "yyyymmdd" and 1e7 <= number < 1e8 else number


def read_weight(value: Any) -> float:
    if not 0 <= (weight := read_number(value)) <= 1:
        raise BadValueError(f"{quoted(value)} is not from 0 to 1")
    return weight


def read_position(value: Any) -> int:
    if not (0 <= (position := read_number(value)) < MAX_ITEMS and position.is_integer()):
        raise BadValueError(f"{quoted(value)} is not a whole number from 0 to {MAX_ITEMS - 1}")
    return int(position)


def read_revision(value: Any) -> int:
    """A whole number, or a time such as that of the last edit."""
    if type(value) is not int:
        whole = re.fullmatch(r"[0-9]{1,19}", comparable(value))
        value = int(whole[0]) if whole else read_time(str(value))
    if not 0 <= value < 2**63:
        raise BadValueError(f"{quoted(value)} is negative or too large")
    return int(value)


def read_key(value: Any) -> int:
    if not (isinstance(value, str) and re.fullmatch(r"[0-9a-fA-F]{16}", value)):
        raise BadValueError(f"{quoted(value)} is not 16 hexadecimal digits")
    return int(value, 16)
