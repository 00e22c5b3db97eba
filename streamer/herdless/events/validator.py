"""The one set of rules that turns rows into events, whether they came from Kafka, a file or a data frame."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from herdless.events import limits
from herdless.events.batches import (
    NO_TAGS,
    UNDO,
    VERDICTS,
    WITHDRAWN,
    Catalog,
    Choices,
    Erasures,
    Events,
    Impressions,
    Ratings,
    Verdicts,
)
from herdless.events.cells import FEW, comparable, factorised, quoted
from herdless.events.details import Details
from herdless.events.judging import Judge
from herdless.events.limits import BadValueError
from herdless.events.ratings import RatingRule
from herdless.events.refusals import Reason
from herdless.events.rows import Rows
from herdless.events.spelled_times import NO_TIME
from herdless.events.texts import Texts, id_keys, list_ids
from herdless.events.times import now
from herdless.events.values import (
    UNKNOWN_LIST,
    read_deleted,
    read_key,
    read_names,
    read_position,
    read_revision,
    read_weight,
)
from herdless.settings.mapping import Mapping
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Ints, Keys


@dataclass(frozen=True)
class Arrival:
    """What is known of each row besides its cells."""

    received: Ints | None = None
    """The times of Kafka records. The rows of a file have none."""
    origins: Callable[[], Keys] | None = None
    """Gives a key for each row's Kafka record, which is the same whenever the record is read."""
    parsed: Ints | None = None
    """The timestamps that a file's reader has taken out of the cells as plain; elsewhere NO_TIME."""


class Validator(Judge):
    """After `events`, `refusals` says which rows are no events."""

    def __init__(self, mapping: Mapping, scale: Scale, rows: Rows, arrival: Arrival) -> None:
        super().__init__(mapping, rows)
        self.arrival, self.rating_rule = arrival, RatingRule(mapping, scale)
        self.untimed = np.zeros(len(rows), bool)
        self.off_scale: dict[int, float] = {}
        """For Kafka records: the rating, by row, where it is a number off the scale."""

    def events(self) -> Events:
        """One for each row, refused or not."""
        build: dict[str, Callable[[], Events]] = {
            "ratings": self._ratings,
            "choices": self._choices,
            "impressions": self._impressions,
            "catalog": self._catalog,
            "verdicts": self._verdicts,
            "erasures": self._erasures,
        }
        if self.rows.rank is not None:
            self.refuse(self.rows.rank >= limits.MAX_ITEMS, Reason(f"it lists more than {limits.MAX_ITEMS:,} items"))
        return build[self.mapping.kind]()

    def _ratings(self) -> Ratings:
        gone = self.flags("deleted", read_deleted) == 1
        review = self.texts("review_id")
        # A review's id is enough to withdraw it, and nothing that a withdrawal does not need may cost it.
        named = gone & review.stated if "review_id" in self.rows.cells else None
        user, item = self._users(named), self._items(excused=named)
        if named is not None and len(partial := np.flatnonzero(named & (user.stated != item.stated))):
            user, item = (ids.replaced(partial, [""] * len(partial)) for ids in (user, item))
        level, category, time = self._levels(gone), self._names("category", gone), self._time()[0]
        readers = {"weight": (read_weight, 1), "shown": (self.rating_rule.shown, np.nan)}
        details = {
            name: self.array(name, *rule, np.float32, gone) for name, rule in readers.items() if name in self.rows.cells
        }
        if "blind" in self.rows.cells:
            details["blind"] = self.flags("blind", excused=gone) == 1
        if "review_id" in self.rows.cells:
            details["review"] = id_keys(review)
        if "review_id" in self.rows.cells and "revision" in self.rows.cells:
            details["revision"] = self.array("revision", read_revision, 0, np.int64) * review.stated
        user = self._with_own_users(user, review, item, time, level)
        return Ratings(user, item, category, time, level, Details.of(len(time), **details))

    def _choices(self) -> Choices:
        user, item, event, echo = self._users(), self._items(), self.texts("event_id"), self.texts("recommendation_id")
        category, (time, ahead), kind = self._names("category"), self._time(), self.texts("kind")
        details = {"list_id": _list_ids(echo)} if "recommendation_id" in self.rows.cells else {}
        user = self._with_own_users(user, event, item, time)
        return Choices(
            user, item, category, time, event, echo.stated, _once(kind), ahead, Details.of(len(time), **details)
        )

    def _impressions(self) -> Impressions:
        user, shown, item = self.ids("user_id"), self.ids("recommendation_id"), self._items("items")
        rank = 0 if self.rows.rank is None else self.rows.rank.clip(0)
        position = self.array("position", read_position, 0, np.int64) + rank
        self.refuse(position >= limits.MAX_ITEMS, Reason(f"its items reach past position {limits.MAX_ITEMS - 1}"))
        return Impressions(
            user, item, self._time()[0], Details.of(len(item), list_id=list_ids(shown), position=position)
        )

    def _catalog(self) -> Catalog:
        deleted = self.flags("deleted", read_deleted)
        item, gone = self._items(), deleted == 1
        category, title = self._names("category", gone), self.texts("title", limits.MAX_TITLE_LENGTH)
        tags, available = self._names("tags", gone, NO_TAGS), self.flags("available", excused=gone)
        return Catalog(item, category, self._time()[0], title, available, tags, deleted)

    def _verdicts(self) -> Verdicts:
        item, undone = self._items(), self.flags("deleted", read_deleted) == 1
        start, end = self._edge("start"), self._edge("end")
        self.refuse(end < start, Reason("end is before start"))
        verdict = np.where(undone, UNDO, self.array("verdict", _read_verdict, -1, np.int8, undone)).astype(np.int8)
        self.require("verdict", verdict >= 0)
        return Verdicts(item, self._time()[0], start, end, verdict)

    def _erasures(self) -> Erasures:
        hashed = ~self.rows["user_hash"].blank
        keys, user = self.array("user_hash", read_key, 0, np.uint64), self.texts("user_id")
        self.require("user_id", user.stated, hashed)
        return Erasures(user, np.where(user.stated, user.keys, keys), self._time()[0])

    def _users(self, excused: Bools | None = None) -> Texts:
        anonymous = self.rows.anonymous
        return self.ids("user_id", excused if anonymous is None else anonymous | (excused is not None and excused))

    def _items(self, name: str = "item_id", excused: Bools | None = None) -> Texts:
        """Each id once, since a few items get most events."""
        items = self.ids(name, excused)
        return _once(items) if self.rows[name].codes is None else items

    def _names(self, name: str, excused: Bools | None = None, none: str = "") -> Texts:
        if name not in self.rows.cells:
            return Texts.absent(len(self.rows))
        separator = self.mapping.category_separator
        names, cells = self.each(name, lambda value: read_names(value, separator) or none, "", excused)
        return Texts(cells.places, names)

    def _levels(self, gone: Bools) -> Ints:
        cells = self.rows["rating"].distinct()
        levels = cells.spread(np.array(list(map(self.rating_rule.level, cells.values)), np.uint8))
        if (bad := (levels == WITHDRAWN) & ~gone).any():
            self.require("rating", ~cells.blank, gone)
            self.refuse(bad, lambda row: self.rating_rule.reason(cells.at(row)))
            if self.arrival.received is not None:
                numbers = {row: self.rating_rule.number(cells.at(row)) for row in np.flatnonzero(bad).tolist()}
                self.off_scale = {row: number for row, number in numbers.items() if number is not None}
        return np.where(gone, np.uint8(WITHDRAWN), levels)

    def _edge(self, name: str) -> Ints:
        times = self.times(name)
        self.require(name, times != NO_TIME)
        self.refuse(
            times > limits.LATEST, lambda row: Reason(f"{name} {quoted(self.rows[name].at(row))} is after 2200")
        )
        return times

    def _time(self) -> tuple[Ints, Ints]:
        """Each row's time, and by how much the stated one is later. Only a file's rows depend on the clock."""
        stated, received = self.times("timestamp", self.arrival.parsed), self.arrival.received
        self.untimed = stated == NO_TIME
        if received is None:
            self._refuse_future(stated > now() + limits.MAX_FUTURE, "is in the future")
            return self._in_file_order(stated), np.zeros(len(stated), np.int64)
        # A record's time is cut to the millisecond. One of 0 or less was never set, and bounds nothing.
        latest = np.where(received > 0, np.minimum(received + 999, limits.LATEST), limits.LATEST)
        self._refuse_future(stated > latest + limits.MAX_FUTURE, "is more than a day in the future of its record")
        time = np.where(self.untimed | (stated > latest), received, stated)
        unusable = (time < limits.EARLIEST) | (time > limits.LATEST)
        self.refuse(unusable, Reason("the record's own time is before 1900 or after 2200"))
        if self.mapping.kind == "erasures":
            time = np.where((self.untimed | (stated > latest)) & (received > 0), latest, time)
        return time, np.where(self.untimed, 0, stated - time)

    def _refuse_future(self, rows: Bools, cause: str) -> None:
        self.refuse(rows, lambda row: Reason(f"timestamp {quoted(self.rows['timestamp'].at(row))} {cause}"))

    def _in_file_order(self, times: Ints) -> Ints:
        """Rows without a time follow the file's latest, a microsecond apart, as if they had just arrived."""
        if missing := np.count_nonzero(self.untimed):
            following = times.max(where=~self.refusals.refused, initial=0) + np.arange(1, missing + 1)
            times[self.untimed] = now() if self.mapping.kind == "erasures" else following
        return times

    def _with_own_users(self, user: Texts, event: Texts, item: Texts, *content: Ints) -> Texts:
        """Name a user for each anonymous row, such that reading it again gives the same one."""
        if self.rows.anonymous is None or not self.rows.anonymous.any():
            return user
        rows = np.flatnonzero(self.rows.anonymous)
        keys: list[Any]
        if self.arrival.origins:
            keys = [f"{key:016x}" for key in self.arrival.origins()[rows].tolist()]
        else:
            keys, seen = [], Counter[tuple[int, ...]]()
            for same in zip(item[rows].keys.tolist(), *(column[rows].tolist() for column in content), strict=True):
                seen[same] += 1
                keys.append("-".join(map("{:x}".format, (*same, seen[same]))))
        ids = id_keys(event[rows]).tolist()
        names = [f"anonymous:{id_:016x}" if id_ else f"anonymous:{key}" for id_, key in zip(ids, keys, strict=True)]
        return user.replaced(rows, names)


def _list_ids(ids: Texts) -> Keys:
    return list_ids(Texts(ids.codes, ["" if text == UNKNOWN_LIST else text for text in ids.values]))


def _once(texts: Texts) -> Texts:
    if len(texts.values) < FEW:
        return texts
    values, codes = factorised(texts.values)
    return Texts(codes[texts.codes], values)


def _read_verdict(value: Any) -> int:
    if comparable(value) not in VERDICTS:
        raise BadValueError(
            f"is {quoted(value)}, not fake, genuine or undo", "values", f"verdict:{str(value)[:40]}=fake"
        )
    return VERDICTS.index(comparable(value))
