"""What only a whole file shows: that rows which each pass the rules would add up to a wrong answer."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from herdless.errors import InputError
from herdless.events.batches import WITHDRAWN, Catalog, Ratings
from herdless.events.cells import Cells, comparable, quoted
from herdless.events.limits import MAX_CATEGORIES_PER_EVENT
from herdless.events.refusals import Reason
from herdless.events.texts import Texts
from herdless.events.validator import Validator
from herdless.events.values import FALSE, TRUE
from herdless.files.columns import listed, plain
from herdless.files.report import MAX_REFUSED_PERCENT
from herdless.settings.mapping import Mapping
from herdless_models.arrays import Bools

ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d\d")
"""What a spreadsheet makes of a long number, such as an ISBN. Many ids would become one."""
NOBODY = re.compile(
    r"[-0]+|-1|null|none|nan|n/a|undefined|unknown|\W?deleted\W?|(\w+ ){0,2}(guest|anon\w*|customer|user)"
)
DISPLAY_NAME = re.compile(r".*(name|author|reviewer)")
REMOVED = {
    "rejected",
    "declined",
    "spam",
    "trash",
    "deleted",
    "removed",
    "hidden",
    "pending",
    "unpublished",
    "unapproved",
}
STATUSES = {
    r"(review|moderation|approval)?(status|state)": REMOVED,
    r"(is|comment)?(approved|published|visible)": REMOVED | FALSE,
    r"(is)?(hidden|spam|rejected)": TRUE,
}
"""For the plain name of a column, the values by which it says that a review is not shown."""


def status_columns(names: Sequence[str], mapping: Mapping) -> dict[str, Set[str]]:
    """Those about which the user has said nothing."""
    unused = [name for name in names if name not in mapping.paths and mapping.kind == "ratings" and not mapping.where]
    return {name: bad for name in unused for pattern, bad in STATUSES.items() if re.fullmatch(pattern, plain(name))}


def check_status(name: str, cells: Cells, removing: Set[str], mapping: Mapping) -> None:
    values = sorted({comparable(cells.values[code]) for code in np.flatnonzero(np.bincount(cells.places))})
    if removed := [value for value in values if value in removing]:
        kept = "|".join(value for value in values if value not in removing)
        raise InputError(
            f"{quoted(name)} is {listed(removed)} in some rows, so those reviews may be removed ones. To count only "
            f"the others, give {mapping.spelled('where', f'{name}={kept}')}; name more values there to count them too."
        )


def refuse_rounded_ids(validator: Validator, name: str) -> None:
    cells, why = validator.rows[name], "was rounded by a spreadsheet; export that column as text"
    texts = cells.values if cells.types == {str} else [str(value) for value in cells.values]
    if "+" in "".join(texts):
        rounded = Cells(texts, cells.codes).where(ROUNDED_ID.fullmatch)
        validator.refuse(rounded, lambda row: Reason(f"{name} {cells.at(row)} {why}"))


def check_shared_users(
    ratings: Ratings, column: str, mapping: Mapping, settled: bool, warn: Callable[[str], None]
) -> None:
    """A user has one rating of an item, so an id that stands for many people would cost most of their ratings."""
    rated, items = ratings.level != WITHDRAWN, len(ratings.item.values)
    pairs = np.sort((ratings.user.codes.astype(np.int64) * items + ratings.item.codes)[rated])
    losses = [(0, ""), (0, "")]
    for code, _ in Counter((pairs[1:][pairs[1:] == pairs[:-1]] // items).tolist()).most_common(5):
        own = ratings.take(np.flatnonzero(rated & (ratings.user.codes == code)))
        # A repeated row loses nothing, and nor does an earlier version of one review.
        version = np.where(own.details.review > 0, own.details.review.view(np.int64), own.time * 256 + own.level)
        lost = len(set(zip(own.item.codes.tolist(), version.tolist(), strict=True))) - len(np.unique(own.item.codes))
        losses.append((lost, ratings.user.values[code]))
    (most, user), (second, _) = sorted(losses, reverse=True)[:2]
    nobody, named = NOBODY.fullmatch(user.casefold()), DISPLAY_NAME.fullmatch(plain(column))
    if most < (1 if nobody or named else 2) or settled:
        return
    shared = "|".join([*mapping.anonymous, user])
    message = (
        f"rows of the user {quoted(user)} rate the same item and so replace each other, which drops {most:,}. "
        f"If that id stands for many people, give {mapping.spelled('anonymous', shared)}, "
        f"or {mapping.spelled('fields', 'user_id=-')} if every row is by another person. "
        "If these are one person's edits, give --anonymous=-"
    )
    many = 100 * most > MAX_REFUSED_PERCENT * len(ratings) and (named or (most >= 8 and len(ratings.user.values) > 3))
    if most >= max(2, 4 * second) and (nobody or many):
        raise InputError(message)
    warn(message)


def with_lists(cells: Cells) -> Cells:
    """A sheet has no lists, so one is written out: as JSON, as Python prints it, or as Postgres does."""

    def parsed(text: Any) -> Any:
        if isinstance(text, str) and text[:1] + text[-1:] in ("[]", "{}") and len(text) < 10_000:
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                if isinstance(value := ast.literal_eval(text), list):
                    return value
            if text[0] == "{" and '":' not in text:
                return [name.strip('"') for name in re.findall(r'"[^"]*"|[^,]+', text[1:-1])]
        return text

    return Cells(list(map(parsed, cells.values)), cells.codes)


def category_separator(cells: Cells) -> str | None:
    """A character that joins names, as the same name beside different ones shows."""
    texts = {value for value in cells.values if isinstance(value, str)}
    if list not in cells.types and not any("|" in text for text in texts):
        for separator in ",;>":
            names = Counter(name for text in texts for name in {part.strip() for part in text.split(separator)} if name)
            if any(separator in text for text in texts) and 5 * (names.total() - len(names)) >= len(texts):
                return separator
    return None


def with_merged_categories(catalog: Catalog, untimed: Bools) -> Catalog:
    """Several rows for an item, with no times to put them in order, each add to its categories."""
    rows = np.flatnonzero(untimed & catalog.category.stated)
    items = catalog.item[rows].tolist()
    if len(set(items)) == len(items):
        return catalog
    names: dict[str, list[str]] = {}
    for item, category in zip(items, catalog.category[rows].tolist(), strict=True):
        names.setdefault(item, []).extend(category.split("|"))
    merged = {item: "|".join(list(dict.fromkeys(own))[:MAX_CATEGORIES_PER_EVENT]) for item, own in names.items()}
    codes = catalog.category.codes.copy()
    codes[rows] = len(catalog.category.values) + np.arange(len(rows))
    return replace(catalog, category=Texts(codes, catalog.category.values + [merged[item] for item in items]))
