"""The rules for events, applied to a file's cells. Each distinct value is judged once."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from herdless.events.batches import UNSTATED, WITHDRAWN, Catalog, Choices, Erasures, Events, Ratings
from herdless.events.limits import MAX_ID_LENGTH, MAX_TITLE_LENGTH, RefusedError, clean_category
from herdless.events.texts import Texts
from herdless.events.times import now
from herdless.files.cells import Cells
from herdless.files.refusals import Refusals, notices, quoted
from herdless.files.times import finish_times
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Ints

T = TypeVar("T")

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
ROUNDED_ID = r"^\d[.,]\d+E\+\d\d$"
"""What a spreadsheet makes of a long number, such as an ISBN. Many ids would become one."""
FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), 1) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0"), 0
)
NO_CATEGORY = "(no genres listed)"
RARE = 0.001


@dataclass(frozen=True)
class Rules:
    cells: Cells
    refusals: Refusals
    scale: Scale
    dates: str | None
    untyped: bool
    rescaling: str = ""
    """How to change the scale, where the command has no --scale of its own."""

    def events(self, kind: str) -> Events:
        """The accepted rows. The others are reported."""
        if fault := self.cells.columns.get("fault"):
            self.refusals.refuse(fault.where(fault.values != ""), fault.at)
        build: dict[str, Callable[[], Events]] = {
            "ratings": self._ratings,
            "choices": self._choices,
            "catalog": self._catalog,
            "erasures": self._erasures,
        }
        events = build[kind]()
        self.refusals.report()
        if not self.refusals.refused.any():
            return events
        return events.take(np.flatnonzero(~self.refusals.refused)).trimmed()

    def _ratings(self) -> Ratings:
        user, item, level = self._id("user_id"), self._id("item_id"), self._levels()
        return Ratings(user, item, self._category(), self._ordered_times(), level)

    def _choices(self) -> Choices:
        user, item, event = self._id("user_id"), self._id("item_id"), self._text("event_id", MAX_ID_LENGTH)
        echo = self.cells["recommendation_id"]
        return Choices(user, item, self._category(), self._ordered_times(), event, echo.where(echo.values != ""))

    def _catalog(self) -> Catalog:
        item, title = self._id("item_id"), self._text("title", MAX_TITLE_LENGTH)
        return Catalog(item, self._category(), self._ordered_times(), title, self._flag("available"))

    def _erasures(self) -> Erasures:
        hashed = self.cells["user_hash"]
        anonymous = hashed.where(hashed.values != "") & ~self._present("user_id")
        user = self._id("user_id", excused=anonymous)
        hashes = np.array(self._converted("user_hash", _key, 0, anonymous), np.uint64)
        times, stated = self._times()
        return Erasures(user, np.where(anonymous, hashes[hashed.codes], user.keys), np.where(stated, times, now()))

    def _present(self, name: str) -> Bools:
        return self.cells[name].where(self.cells[name].values != "")

    def _id(self, name: str, excused: Bools | bool = False) -> Texts:
        column = self.cells[name]
        self.refusals.refuse(~(self._present(name) | excused), lambda _: f"{name} is missing")
        if self.untyped:
            self.refusals.refuse(
                column.where(column.values.str.contains(ROUNDED_ID)),
                lambda row: f"{name} {column.at(row)} was rounded by a spreadsheet; export that column as text",
            )
        return self._text(name, MAX_ID_LENGTH)

    def _text(self, name: str, longest: int) -> Texts:
        column = self.cells[name]
        too_long = column.where(column.values.str.len_chars() > longest)
        self.refusals.refuse(too_long, lambda _: f"{name} is longer than {longest} characters")
        return column.texts()

    def _category(self) -> Texts:
        names = self._converted("category", lambda text: clean_category(text.replace(NO_CATEGORY, "")), "")
        return Texts(self.cells["category"].codes, names)

    def _flag(self, name: str) -> Ints:
        def read(text: str) -> int:
            if text.lower() not in FLAGS:
                raise RefusedError(f"{name} is {quoted(text)}, not true or false")
            return FLAGS[text.lower()]

        if name not in self.cells.columns:
            return np.full(len(self.cells.lines), UNSTATED, np.int8)
        return np.array(self._converted(name, read, UNSTATED), np.int8)[self.cells[name].codes]

    def _levels(self) -> Ints:
        def read(text: str) -> int:
            rating = _number(text)
            if math.isnan(rating):
                raise RefusedError(f"rating {quoted(text)} is not a number")
            if (level := self.scale.level_of(rating)) is None:
                raise RefusedError(f"rating {rating:.10g} is off the scale {self.scale}")
            return level

        standing = self._flag("deleted") != 1
        self.refusals.refuse(standing & ~self._present("rating"), lambda _: "rating is missing")
        levels = np.array(self._converted("rating", read, WITHDRAWN, standing), np.uint8)[self.cells["rating"].codes]
        if (standing & (levels == WITHDRAWN)).any():
            self._suggest_scale(standing)
        levels[~standing] = WITHDRAWN
        return levels

    def _suggest_scale(self, rows: Bools) -> None:
        column = self.cells["rating"]
        counts = np.bincount(column.codes[rows], minlength=len(column.values))
        ratings = np.array(list(map(_number, column.values)))
        seen = np.isfinite(ratings) & (counts > 0)
        if all(self.scale.level_of(rating) is not None for rating in ratings[seen].tolist()):
            return
        # A few stray values should not hide the scale that the rest are on.
        for among in (seen, seen & (counts > RARE * len(rows))):
            if (fitted := self.scale.fitted_to(ratings[among].tolist())) not in (None, self.scale):
                flag = f"--scale{'=' if str(fitted).startswith('-') else ' '}{fitted}"
                remedy = f"Ratings are never rounded. If the scale is wrong, {flag} fits."
                self.refusals.remedies.append(f"{remedy}\n{self.rescaling}".strip())
                return
        self.refusals.remedies.append(
            f"The ratings run from {ratings[seen].min():g} to {ratings[seen].max():g} and fit no usual --scale."
        )

    def _times(self) -> tuple[Ints, Bools]:
        days = self.cells.columns.get("day")
        return finish_times(self.cells.times, days.texts() if days else None, self.dates, self.refusals)

    def _ordered_times(self) -> Ints:
        """Rows without a time follow the file's latest, a microsecond apart, as if they had just arrived."""
        times, stated = self._times()
        if missing := len(stated) - int(stated.sum()):
            times[~stated] = times.max(where=~self.refusals.refused, initial=0) + np.arange(1, missing + 1)
            accepted = ~self.refusals.refused
            if (stated & accepted).any() and (count := int((~stated & accepted).sum())):
                first = self.refusals.place(int((~stated & accepted).argmax()))
                notices.warning(
                    f"{self.refusals.source}: rows without a time count as newest: {count:,}, from {first}."
                )
        return times

    def _converted(self, name: str, convert: Callable[[str], T], absent: T, rows: Bools | bool = True) -> list[T]:
        """Each distinct value of a column, converted. Of `rows`, those whose value will not convert are refused."""
        column, converted, reasons = self.cells[name], [], {}
        for code, text in enumerate(column.values.to_list()):
            try:
                converted.append(convert(text) if text else absent)
            except RefusedError as error:
                converted.append(absent)
                reasons[code] = str(error)
        if reasons:
            self.refusals.refuse(np.isin(column.codes, list(reasons)) & rows, lambda row: reasons[column.codes[row]])
        return converted


def _number(text: str) -> float:
    """NaN unless the text is a number, with a decimal point or comma."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-")
    return float(plain.replace(",", ".")) if NUMBER.fullmatch(plain) else math.nan


def _key(text: str) -> int:
    if not re.fullmatch(r"[0-9a-fA-F]{16}", text):
        raise RefusedError(f"user_hash {quoted(text)} is not 16 hexadecimal digits")
    return int(text, 16)
