"""Which column holds which field: the usual names, and `--columns` for the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from herdless.errors import InputError
from herdless.events.cells import listed, plain_name, quoted
from herdless.settings.fields import parse_pairs
from herdless.settings.mapping import FIELDS, LEFT_OUT, parse_paths

# A field's own name beats all of these, and each group of names beats the groups after it.
DISPLAY_NAMES = "user_name reviewer_name"
USER = (
    "reviewer_id customer_id member_id buyer_id author_id account_id client_id uid",
    "user reviewer customer member buyer",
    "user_uuid user_key user_url profile_id steam_id author_steam_id",
    "user_email reviewer_email customer_email author_email email",
    DISPLAY_NAMES,
)
ITEM = (
    "movie_id product_id business_id book_id film_id listing_id restaurant_id hotel_id app_id game_id asin",
    "sku isbn parent_asin",
    "item product movie",
)
TIME = (
    "unix_review_time unix_time date_time",
    "review_time review_date rated_at reviewed_at rating_date event_time",
    "created_at created date time ts",
    "at",
)
RATING = (
    "stars star_rating overall review_rating book_rating user_rating",
    "review_score score",
    "voted_up is_recommended recommended liked",
)
OTHER_NAMES = {
    "user_id": USER,
    "item_id": ITEM,
    "rating": RATING,
    "timestamp": TIME,
    "category": (
        "categories genres genre product_category",
        "main_category department",
        "category_name categories_name genres_name",
    ),
    "title": ("product_title product_name item_name movie_title book_title", "name"),
    "available": ("is_available in_stock is_open",),
    "deleted": ("is_deleted deleted_at deleted_on date_deleted deleted_date removed is_removed removed_at",),
    "items": ("items_item_id", "item_id", *ITEM),
    ("choices", "timestamp"): (*TIME, "order_date ordered_at purchase_date purchased_at"),
    ("catalog", "item_id"): (*ITEM, "id"),
    # A date in a list of items or of users is seldom the event's own, so there only plain names count.
    ("catalog", "timestamp"): (),
    ("erasures", "timestamp"): ("erased_at",),
    ("erasures", "user_id"): USER[:2],
}
REQUIRED = {
    "ratings": ("user_id", "item_id", "rating"),
    "choices": ("user_id", "item_id"),
    "impressions": ("user_id", "recommendation_id", "items"),
    "catalog": ("item_id",),
    "verdicts": ("item_id", "start", "end", "verdict"),
    "erasures": ("user_id",),
}
SUFFICIENT = ({"user_hash"}, {"deleted", "review_id"}, {"deleted", "user_id", "item_id"})
"""Exported erasures have no ids, and a file of withdrawals needs no ratings."""

Paths = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Layout:
    """The fields to find in one file, and what the user has said about them."""

    kind: str
    flag: str
    """The setting that describes this file's columns, for messages."""
    named: dict[str, str] = field(default_factory=dict)
    """What the user wrote for each field: its column, a path, several joined by `|`, or `-` to leave it out."""
    order: tuple[str, ...] = ()
    """The field of each column, or "" if the column is to be left out."""

    @classmethod
    def parse(cls, kind: str, written: str | None, flag: str) -> Layout:
        """Read `field=column,...` or `field,field,...`, where `-` leaves one out."""
        layout = cls(kind, flag)
        if not written:
            return layout
        parts = written.split(",")
        own_users = "user_id=-" in parts and written.count("=") == 1 and len(parts) > 1
        if "=" not in written or own_users:
            order = tuple(layout._field_called(part) if plain_name(part) else "" for part in parts if "=" not in part)
            if twice := [name for name in order if name and order.count(name) > 1]:
                raise InputError(f"{flag} gives {twice[0]} twice; write - for a column to leave out")
            return cls(kind, flag, {"user_id": LEFT_OUT} if own_users else {}, order)
        try:
            pairs = parse_pairs(written)
        except ValueError as error:
            raise InputError(f"{flag}: {error}") from None
        turned = [pair[::-1] if pair[1] in FIELDS[kind] and pair[0] not in FIELDS[kind] else pair for pair in pairs]
        return cls(kind, flag, {layout._field_called(ours): theirs for ours, theirs in turned})

    @property
    def required(self) -> tuple[str, ...]:
        return tuple(name for name in REQUIRED[self.kind] if (name, self.named.get(name)) != ("user_id", LEFT_OUT))

    def recognised(self, names: Sequence[str]) -> int:
        """How many fields these names would give, if they were the header."""
        return sum(bool(self._groups(name, names)) for name in FIELDS[self.kind])

    def labelled(self, names: Sequence[str]) -> list[str]:
        """The columns' names, where those that the user has listed in order take the names of their fields."""
        if len(self.order) > len(names):
            raise InputError(f"{self.flag} lists {len(self.order)} columns, but there are only {listed(names)}")
        order = [*self.order, *[""] * (len(names) - len(self.order))]
        return [ours or ("" if theirs in self.order else theirs) for ours, theirs in zip(order, names, strict=True)]

    def locate(self, names: Sequence[str], json: bool) -> Paths:
        """The paths of each field. In `json`, one that is not among the names may still turn up later."""
        found = {name: self._paths(name, names, json) for name in FIELDS[self.kind]}
        present = {name for name, paths in found.items() if paths}
        missing = [name for name in self.required if name not in present]
        if missing and not any(enough <= present and "rating" not in present for enough in SUFFICIENT):
            raise InputError(self._advice(missing, names))
        if json:
            taken = {path for paths in found.values() for path in paths}
            for name in FIELDS[self.kind]:
                late = (name, "__deleted", "is_deleted", "deleted_at") if name == "deleted" else (name,)
                if name not in self.named and (name == "deleted" or not found[name]):
                    found[name] += tuple(path for path in late if path not in taken)
        return found

    def column(self, written: str, names: Sequence[str], flag: str, late: bool = False) -> str:
        """The name or path that the user means. With `late`, one that is not among the names is taken as it is."""
        matches = _matches(written, names)
        if len(matches) > 1:
            raise InputError(f"{flag} names {quoted(written)}, which could be any of the columns {listed(matches)}")
        inner = re.sub(r"\.\d+(?=\.|$)", "", written)
        if not (matches or late or any(f"{name}.".startswith(f"{inner}.") for name in names)):
            raise InputError(f"{flag} names {quoted(written)}, but the columns are {listed(names)}")
        return matches[0] if matches else written

    def _paths(self, name: str, names: Sequence[str], json: bool) -> tuple[str, ...]:
        if self.order:
            return (name,) * (name in self.order and name not in self.named)
        if name in self.named:
            paths = (self.named[name],) if self.named[name] in names else parse_paths(self.named[name])
            seldom = name not in (*self.required, "timestamp", "category", "title")
            return tuple(self.column(path, names, self.flag, json and (seldom or path != paths[0])) for path in paths)
        found, *others = self._groups(name, names) or [[]]
        if len(found) > 1 and name != "deleted":
            raise InputError(
                f"{name} could be any of the columns {listed(found)}; "
                f"choose one with {self.flag} {name}=NAME, or list the columns in order"
            )
        # Any column may say that a row is deleted, and an item without categories may have a main one.
        return (*found, *(other for group in others for other in group if name in ("deleted", "category")))

    def _advice(self, missing: list[str], names: Sequence[str]) -> str:
        own = ", or user_id=- if each row is by another person" * ("user_id" in missing and self.kind != "erasures")
        if self.order:
            return f"{self.flag} must also place {' and '.join(missing)}{own.replace('or', 'or end with')}"
        ends = {path.rpartition(".")[2]: path for path in reversed(names) if "." in path}
        guesses = {name: next((ends[group[0]] for group in self._groups(name, list(ends))), "NAME") for name in missing}
        by_name = ",".join(f"{name}={path}" for name, path in (self.named | guesses).items())
        fields = FIELDS[self.kind]
        orders = [fields[:4], *[("item_id", "user_id", *fields[2:4])] * (fields[:2] == ("user_id", "item_id"))]
        return (
            f"cannot tell which column is {' or '.join(missing)} among {listed(names)}.\n"
            f"If that is a header, add {self.flag} {by_name}{own}.\nIf there is no header, list the columns in the "
            f"file's order, as in {self.flag} {f' or {self.flag} '.join(map(','.join, orders))}."
        )

    def _groups(self, name: str, names: Sequence[str]) -> list[list[str]]:
        """The columns with a claim to a field, in groups from the best claim down."""
        if name in self.named:
            return list(filter(None, [_matches(self.named[name].partition("|")[0], names)]))
        taken = {plain_name(path) for written in self.named.values() for path in written.split("|")}
        free = [(other, plain_name(other)) for other in names if plain_name(other) not in taken]
        groups = [[other for other, key in free if key in group] for group in names_of(self.kind, name)]
        return list(filter(None, groups))

    def _field_called(self, written: str) -> str:
        for name in FIELDS[self.kind]:
            if any(plain_name(written) in group for group in names_of(self.kind, name)):
                return name
        raise InputError(
            f"{self.flag} has {quoted(written)}, which is no field of {self.kind}; "
            f"use {', '.join(FIELDS[self.kind])}, or - for a column to leave out"
        )


@cache
def names_of(kind: str, name: str) -> list[set[str]]:
    return [
        set(map(plain_name, group.split()))
        for group in (name, *OTHER_NAMES.get((kind, name), OTHER_NAMES.get(name, ())))
    ]


def _matches(written: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if name == written] or [
        name for name in names if plain_name(name) == plain_name(written) != ""
    ]
