"""Which column holds which field: the usual names, and `--columns` for the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from herdless.errors import InputError
from herdless.files.refusals import quoted
from herdless.settings.fields import parse_pairs

# A field's own name beats all of these, and each group of names beats the groups after it.
USER = (
    "reviewer_id customer_id member_id buyer_id author_id account_id client_id uid",
    "user reviewer customer member buyer",
    "user_name reviewer_name",
)
ITEM = (
    "movie_id product_id business_id book_id film_id listing_id restaurant_id hotel_id app_id game_id asin",
    "sku isbn parent_asin",
    "item product movie",
)
RATING = ("stars star_rating overall review_rating book_rating user_rating", "review_score score")
CATEGORY = ("categories genres genre product_category", "main_category department")
TIME = (
    "unix_review_time unix_time date_time",
    "review_time review_date rated_at reviewed_at rating_date event_time",
    "created_at created date time ts",
)
TITLE = ("product_title product_name item_name movie_title book_title", "name")

# A date in a list of items or of users is seldom the event's own, so there only plain names count.
FIELDS: dict[str, dict[str, tuple[str, ...]]] = {
    "ratings": {
        "user_id": USER,
        "item_id": ITEM,
        "rating": RATING,
        "timestamp": TIME,
        "category": CATEGORY,
        "deleted": ("is_deleted",),
    },
    "choices": {
        "user_id": USER,
        "item_id": ITEM,
        "timestamp": (*TIME, "order_date ordered_at purchase_date purchased_at"),
        "category": CATEGORY,
        "event_id": (),
        "recommendation_id": (),
    },
    "catalog": {
        "item_id": (*ITEM, "id"),
        "title": TITLE,
        "category": CATEGORY,
        "available": ("is_available in_stock",),
        "timestamp": (),
    },
    "erasures": {"user_id": USER[:2], "user_hash": (), "timestamp": ("erased_at",)},
}
REQUIRED = {
    "ratings": ("user_id", "item_id", "rating"),
    "choices": ("user_id", "item_id"),
    "catalog": ("item_id",),
    "erasures": ("user_id",),
}
STAND_INS = {"rating": "deleted", "user_id": "user_hash"}
"""A file of withdrawals needs no ratings, and exported erasures have no ids."""


@dataclass(frozen=True)
class Layout:
    """The fields to find in one file, and what the user has said about them."""

    kind: str
    flag: str
    """The setting that describes this file's columns, for messages."""
    named: dict[str, str] = field(default_factory=dict)
    """The column of each field, or "" if the field is to be left out."""
    order: tuple[str, ...] = ()
    """The field of each column, or "" if the column is to be left out."""

    @classmethod
    def parse(cls, kind: str, written: str | None, flag: str) -> "Layout":
        """Read `field=column,...` or `field,field,...`, where `-` leaves one out."""
        layout = cls(kind, flag)
        if not written:
            return layout
        if "=" not in written:
            order = tuple(layout._field_called(part) if _plain(part) else "" for part in written.split(","))
            if twice := [name for name in order if name and order.count(name) > 1]:
                raise InputError(f"{flag} gives {twice[0]} twice; write - for a column to leave out")
            return cls(kind, flag, order=order)
        try:
            pairs = parse_pairs(written)
        except ValueError as error:
            raise InputError(f"{flag}: {error}") from None
        turned = [pair[::-1] if pair[1] in layout.fields and pair[0] not in layout.fields else pair for pair in pairs]
        return cls(kind, flag, {layout._field_called(ours): "" if theirs == "-" else theirs for ours, theirs in turned})

    @property
    def fields(self) -> list[str]:
        return list(FIELDS[self.kind])

    def recognised(self, names: Sequence[str]) -> int:
        """How many fields these names would give, if they were the header."""
        return sum(bool(self._candidates(name, names)) for name in self.fields)

    def locate(self, names: Sequence[str]) -> dict[str, int]:
        """The position of each field that the file has."""
        if len(self.order) > len(names):
            raise InputError(f"{self.flag} lists {len(self.order)} columns, but there are only {_listed(names)}")
        places = {name: at for at, name in enumerate(self.order) if name} if self.order else self._by_name(names)
        missing = [name for name in REQUIRED[self.kind] if name not in places and STAND_INS.get(name) not in places]
        if missing and self.order:
            raise InputError(f"{self.flag} must also place {' and '.join(missing)}")
        if missing:
            by_name = ",".join(f"{name}=NAME" for name in missing)
            orders = [",".join(self.fields[:4])]
            if self.fields[:2] == ["user_id", "item_id"]:
                orders.append(",".join(["item_id", "user_id", *self.fields[2:4]]))
            raise InputError(
                f"cannot tell which column is {' or '.join(missing)} among {_listed(names)}.\n"
                f"If that is a header, add {self.flag} {by_name}.\nIf there is no header, list the columns in the "
                f"file's order, as in {' or '.join(f'{self.flag} {order}' for order in orders)}."
            )
        return places

    def _by_name(self, names: Sequence[str]) -> dict[str, int]:
        places = {}
        for name in self.fields:
            found = self._candidates(name, names)
            if len(found) > 1:
                raise InputError(
                    f"{name} could be any of the columns {_listed([names[at] for at in found])}; "
                    f"choose one with {self.flag} {name}=NAME, or list the columns in order"
                )
            if found:
                places[name] = found[0]
            elif column := self.named.get(name):
                raise InputError(f"{self.flag} names {quoted(column)}, but the columns are {_listed(names)}")
        return places

    def _candidates(self, name: str, names: Sequence[str]) -> list[int]:
        """The columns with the best claim to a field."""
        if name in self.named:
            column = self.named[name]
            exact = [at for at, other in enumerate(names) if column and other == column]
            return exact or [at for at, other in enumerate(names) if _plain(other) == _plain(column) != ""]
        taken = set(map(_plain, self.named.values()))
        plain = list(map(_plain, names))
        for group in self._names_of(name):
            if found := [at for at, other in enumerate(plain) if other in group and other not in taken]:
                return found
        return []

    def _names_of(self, name: str) -> list[set[str]]:
        return [set(map(_plain, group.split())) for group in (name, *FIELDS[self.kind][name])]

    def _field_called(self, written: str) -> str:
        for name in self.fields:
            if any(_plain(written) in group for group in self._names_of(name)):
                return name
        raise InputError(
            f"{self.flag} has {quoted(written)}, which is no field of {self.kind}; "
            f"use {', '.join(self.fields)}, or - for a column to leave out"
        )


def _plain(name: str) -> str:
    """`userId`, `User ID` and `user_id` are one name."""
    return "".join(filter(str.isalnum, name.casefold()))


def _listed(names: Sequence[str], most: int = 20) -> str:
    return (", ".join(map(quoted, names[:most])) or "none") + (", ..." if len(names) > most else "")
