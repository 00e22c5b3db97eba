"""What only many rows together show: that though each passes the rules, they would add up to a wrong answer."""

import re
from collections import Counter
from collections.abc import Callable, Sequence, Set
from typing import NamedTuple

import numpy as np

from herdless.events.batches import WITHDRAWN, Ratings
from herdless.events.cells import Cells, comparable, listed, plain_name, quoted
from herdless.events.values import FALSE, TRUE
from herdless.settings.mapping import Mapping

NOBODY = re.compile(
    r"[-0]+|-1|null|none|nan|n/a|undefined|unknown|\W?deleted\W?|(\w+ ){0,2}(guest|anon\w*|customer|user)"
)
"""Ids that sites give to people whom they do not know."""
DISPLAY_NAME = re.compile(r".*(name|author|reviewer)")
REMOVED = frozenset(
    ("rejected", "declined", "denied", "spam", "trash", "deleted", "removed", "hidden", "blocked", "flagged")
) | frozenset(("pending", "draft", "unpublished", "unapproved", "disapproved", "not approved"))
STATUSES = {
    r"(review|moderation|approval)?(status|state)": REMOVED,
    r"(is|comment)?(approved|published|visible)": REMOVED | FALSE,
    r"(is)?(hidden|spam|rejected)": TRUE,
}
"""For the plain name of a column, the values by which it says that a review is not shown."""


class SharedUser(NamedTuple):
    """When one user's rows that replace each other are taken for many people's."""

    times_the_next: int = 4
    """It must lose so many times what any other user does."""
    share: float = 0.05
    """And so much of all the ratings, unless its id is a known placeholder: one rater cannot stop a large file."""
    fewest: int = 8
    """And so many ratings, unless its id is a placeholder or a display name."""
    noted_share: float = 0.01
    """Where no user stands out, replaced rows are pointed out if they are so many."""


SHARED_USER = SharedUser()


class Doubt(NamedTuple):
    message: str
    """What is in doubt, and the settings that would settle it."""
    grave: bool
    """Whether the answer is more likely wrong than right."""


def status_columns(names: Sequence[str], mapping: Mapping) -> dict[str, Set[str]]:
    """Those that may mark removed reviews, and the values that would."""
    unused = [name for name in names if name not in mapping.paths and mapping.kind == "ratings"]
    return {name: bad for name in unused for form, bad in STATUSES.items() if re.fullmatch(form, plain_name(name))}


def removed_reviews(
    name: str, column: Callable[[str], Cells | None], removing: Set[str], mapping: Mapping
) -> Doubt | None:
    """Among the rows that the mapping's filters let through. `column` gives the cells at a path."""
    if not (cells := column(name)):
        return None
    wanted = np.ones(len(cells), bool)
    for path, allowed in mapping.where.items():
        wanted &= (column(path) or Cells.filled(None, len(cells))).among(allowed)
    values = sorted({comparable(cells.values[code]) for code in np.flatnonzero(np.bincount(cells.places[wanted]))})
    if not (removed := [value for value in values if value in removing]):
        return None
    kept = "|".join(value for value in values if value not in removing)
    message = (
        f"{quoted(name)} is {listed(removed)} in some rows, so those reviews may be removed ones. To count only the "
        f"others, {'also ' * bool(mapping.where)}give {mapping.spelled('where', f'{name}={kept}')}\n"
        "Name more values there to count them too."
    )
    return Doubt(message, grave=True)


def shared_user(ratings: Ratings, mapping: Mapping) -> Doubt | None:
    """A user has one rating of an item, so an id that stands for many people would cost most of their ratings."""
    rated, items = ratings.level != WITHDRAWN, len(ratings.item.values)
    pairs = ratings.user.codes * np.int64(items) + ratings.item.codes
    pairs = pairs if rated.all() else pairs[rated]
    pairs.sort()
    repeats = Counter((pairs[1:][pairs[1:] == pairs[:-1]] // items).tolist())
    suspects = np.zeros(len(ratings.user.values), bool)
    suspects[[code for code, _ in repeats.most_common(20)]] = True
    own = ratings.take(np.flatnonzero(suspects[ratings.user.codes] & rated))
    # A repeated row loses nothing, and nor does an earlier version of one review.
    version = np.where(own.details.review > 0, own.details.review.view(np.int64), own.time * 256 + own.level)
    versions = set(zip(own.user.tolist(), own.item.codes.tolist(), version.tolist(), strict=True))
    lost = Counter(user for user, _, _ in versions) - Counter(user for user, _ in {row[:2] for row in versions})
    (user, most), (_, second) = [*sorted(lost.items(), key=lambda loss: (-loss[1], loss[0])), ("", 0), ("", 0)][:2]
    nobody = NOBODY.fullmatch(user.casefold())
    named = DISPLAY_NAME.fullmatch(plain_name("".join(mapping.paths_of("user_id")[:1])))
    stands_out = most >= max(2, SHARED_USER.times_the_next * second)
    widespread = most >= 2 and repeats.total() > SHARED_USER.noted_share * len(ratings)
    if not (stands_out or widespread or (most and (nobody or named))):
        return None
    shared = "|".join([*mapping.anonymous, user])
    message = (
        f"rows of the user {quoted(user)} rate the same item and so replace each other, which drops {most:,}.\n"
        f"If that id stands for many people, give {mapping.spelled('anonymous', shared)}\n"
        f"If every row is by another person, give {mapping.spelled('fields', 'user_id=-')}"
    ) + "\nIf these are one person's edits, give --anonymous=-" * mapping.setting.endswith("columns")
    many = most > SHARED_USER.share * len(ratings) and (named or (most >= SHARED_USER.fewest and len(suspects) > 3))
    return Doubt(message, stands_out and bool(nobody or many))


def shared_reviews(ratings: Ratings, mapping: Mapping) -> Doubt | None:
    """Rows with one review id are its versions, and only one counts. An edit seldom changes both user and item."""
    rows = np.flatnonzero((ratings.details.review > 0) & (ratings.level != WITHDRAWN))
    _, first, review = np.unique(ratings.details.review[rows], return_index=True, return_inverse=True)
    later = np.flatnonzero(first[review] != np.arange(len(rows)))
    own, other = ratings.take(rows[later]), ratings.take(rows[first[review[later]]])
    # Where each row has a user of its own, that is named by the review id.
    strangers = (own.user.keys != other.user.keys) | (not mapping.paths_of("user_id"))
    if not (lost := int(np.count_nonzero(strangers & (own.item.keys != other.item.keys)))):
        return None
    message = (
        f"rows by different users about different items share a review_id and so replace each other, which drops up to "
        f"{lost:,}.\nIf they are different reviews, give {mapping.spelled('fields', 'review_id=-')}\n"
        f"If they are edits, give {mapping.spelled('fields', 'review_id=' + mapping.paths_of('review_id')[0])}"
    )
    many = lost >= SHARED_USER.fewest and lost > SHARED_USER.share * len(ratings)
    return Doubt(message, many and "revision" not in ratings.details.used)


def category_separator(cells: Cells) -> str | None:
    """A character that joins names, as the same name beside different ones shows: once in five texts, or more."""
    texts = {value for value in cells.values if isinstance(value, str)}
    if not any("|" in text for text in texts):
        for separator in [each for each in ",;>" if any(each in text for text in texts)]:
            names = Counter(name for text in texts for name in set(map(str.strip, text.split(separator))) if name)
            if 5 * (names.total() - len(names)) >= len(texts):
                return separator
    return None
