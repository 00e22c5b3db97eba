"""What a file needs and a topic does not, since it is a sheet, or a whole table at once."""

import ast
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from herdless.events.batches import WITHDRAWN, Catalog, Ratings
from herdless.events.cells import Cells
from herdless.events.limits import MAX_CATEGORIES_PER_EVENT
from herdless.events.refusals import Reason
from herdless.events.validator import Validator
from herdless_models.arrays import Bools, Keys

ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d\d")
"""What a spreadsheet makes of a long number, such as an ISBN. Many ids would become one."""


def refuse_rounded_ids(validator: Validator, name: str) -> None:
    cells, why = validator.rows[name], "was rounded by a spreadsheet; export that column as text"
    texts = cells.values if cells.types == {str} else list(map(str, cells.values))
    if "+" in "".join(texts):
        rounded = Cells(texts, cells.codes).where(ROUNDED_ID.fullmatch)
        validator.refuse(rounded, lambda row: Reason(f"{name} {cells.at(row)} {why}"))


def as_list(text: str) -> Any:
    """A sheet has no lists, so one is written out: as JSON, as Python prints it, or as Postgres does."""
    if text[:1] + text[-1:] in ("[]", "{}") and len(text) < 10_000:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            if isinstance(value := ast.literal_eval(text), list):
                return value
        if text[0] == "{" and '":' not in text:
            return [name.strip('"') for name in re.findall(r'"[^"]*"|[^,]+', text[1:-1])]
    return text


def merged_categories(catalog: Catalog, untimed: Bools) -> Catalog:
    """Several rows for an item, with no times to put them in order, each add to its categories."""
    rows = np.flatnonzero(untimed & catalog.category.stated)
    items, names = catalog.item[rows].tolist(), dict[str, list[str]]()
    if len(set(items)) == len(items):
        return catalog
    for item, category in zip(items, catalog.category[rows].tolist(), strict=True):
        names.setdefault(item, []).extend(category.split("|"))
    merged = {item: "|".join(list(dict.fromkeys(own))[:MAX_CATEGORIES_PER_EVENT]) for item, own in names.items()}
    return replace(catalog, category=catalog.category.replaced(rows, [merged[item] for item in items]))


def are_review_ids(ratings: Ratings) -> bool:
    """Not if the usual one is shared by several users."""
    rows = np.flatnonzero(ratings.details.review * ratings.user.stated)
    review = ratings.details.review[rows]
    return not 0 < 2 * len(np.unique(review)) <= len(np.unique(review + ratings.user.codes[rows].astype(np.uint64)))


def without_reviews(ratings: Ratings) -> Ratings:
    return replace(ratings, details=ratings.details.without("review", "revision"))


def last_versions(ratings: Ratings) -> Ratings:
    """Of change events, in the order of the log."""
    row = np.where(ratings.details.review > 0, ratings.details.review, _pairs(ratings))
    return ratings.take(np.sort(len(row) - 1 - np.unique(row[::-1], return_index=True)[1])).trimmed()


def sparing_other_reviews(ratings: Ratings) -> Ratings:
    """A table's deleted row does not withdraw another of its user and item, such as one posted in its place."""
    gone, pair, review = ratings.level == WITHDRAWN, _pairs(ratings), ratings.details.review
    living = (review > 0) & ~np.isin(review, review[gone])
    return ratings.take(np.flatnonzero(~(gone & np.isin(pair, pair[living])) & ratings.user.stated))


def _pairs(ratings: Ratings) -> Keys:
    return ratings.user.keys * np.uint64(3) + ratings.item.keys
