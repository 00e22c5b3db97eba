"""The rules for one value, applied to whole columns. Each distinct value is judged once."""

from collections.abc import Callable
from types import NoneType
from typing import Any

import numpy as np

from herdless.events import limits
from herdless.events.batches import UNSTATED
from herdless.events.cells import Cells, quoted
from herdless.events.limits import BadValueError
from herdless.events.refusals import Reason, Refusals
from herdless.events.rows import Rows
from herdless.events.spelled_times import NO_TIME, number_times
from herdless.events.texts import Texts
from herdless.events.values import read_flag, read_moment, read_text
from herdless.settings.mapping import EXTRAS, Mapping
from herdless_models.arrays import Bools, Ints


class Judge:
    """Turns the cells of a field into a typed column. A refused row holds a placeholder.

    Rows that are `excused` are never refused for the field.
    """

    def __init__(self, mapping: Mapping, rows: Rows) -> None:
        self.mapping, self.rows = mapping, rows
        self.refusals = Refusals(len(rows))

    def each[T](
        self, name: str, read: Callable[[Any], T], absent: T, excused: Bools | None = None
    ) -> tuple[list[T], Cells]:
        """What `read` makes of each distinct value, and the cells that say which row has which."""
        cells = self.rows[name].distinct()
        return self._read(name, cells, read, absent, excused), cells

    def array(
        self, name: str, read: Callable[[Any], Any], absent: Any, dtype: Any, excused: Bools | None = None
    ) -> Any:
        if name not in self.rows.cells:
            return np.full(len(self.rows), absent, dtype)
        values, cells = self.each(name, read, absent, excused)
        return cells.spread(np.array(values, dtype))

    def flags(self, name: str, read: Callable[[Any], bool] = read_flag, excused: Bools | None = None) -> Ints:
        """1, 0 or UNSTATED."""
        flags: Ints = self.array(name, read, UNSTATED, np.int8, excused)
        return flags

    def texts(self, name: str, longest: int = limits.MAX_ID_LENGTH, excused: Bools | None = None) -> Texts:
        if name not in self.rows.cells:
            return Texts.absent(len(self.rows))
        cells = self.rows[name]
        if cells.types <= {str}:
            texts = cells.values
        elif cells.types <= {str, int, NoneType}:
            texts = ["" if value is None else str(value) for value in cells.values]
        else:
            texts = self._read(name, cells, read_text, "", excused)
        if max(map(len, texts), default=0) > longest:
            too_long = cells.spread(np.fromiter(map(len, texts), int, len(texts)) > longest)
            self.refuse(too_long, Reason(f"{name} is longer than {longest} characters"), excused)
        return Texts(cells.places, texts)

    def ids(self, name: str, excused: Bools | None = None) -> Texts:
        """Texts that every row must have."""
        ids = self.texts(name, excused=excused)
        if "" in ids.values[1:] or ("" in ids.values[:1] and not ids.codes.all()):
            self.require(name, ids.stated, excused)
        return ids

    def times(self, name: str, parsed: Ints | None = None, excused: Bools | None = None) -> Ints:
        """NO_TIME where there is none. `parsed` holds those that a file's reader found to be plain."""
        if name not in self.rows.cells:
            return np.full(len(self.rows), NO_TIME) if parsed is None else parsed
        cells, dates = self.rows[name], self.mapping.dates
        if cells.types <= {int, float, NoneType} and dates != "yyyymmdd" and (numbers := _floats(cells)) is not None:
            by_value = number_times(numbers, dates)
        else:
            moments = self._read(name, cells, lambda value: read_moment(value, dates), np.nan, excused)
            counted = np.array([moment if type(moment) is float else np.nan for moment in moments], float)
            written = np.array([NO_TIME if type(moment) is float else moment for moment in moments], np.int64)
            by_value = np.maximum(number_times(counted, dates), written)
        times: Ints = cells.spread(by_value)
        early = (times < limits.EARLIEST) & (times != NO_TIME)
        self.refuse(early, lambda row: Reason(f"{name} {quoted(cells.at(row))} is before 1900"), excused)
        times[early] = NO_TIME
        return times if parsed is None else np.maximum(times, parsed)

    def require(self, name: str, stated: Bools, excused: Bools | None = None) -> None:
        spelled = self.mapping.spelled
        remedy = f"If it has another name, give {spelled('fields', f'{name}=NAME')}."
        if name == "rating":
            remedy += f" To skip what has no rating, give {spelled('unrated', '')}."
        elif name == "user_id" and self.mapping.kind != "erasures":
            remedy = (
                remedy * (not stated.any()) + f" To count each as a different person, give {spelled('anonymous', '')}."
            )
        elif stated.any():
            remedy = ""
        self.refuse(~stated, Reason(f"{name} is missing", remedy.strip()), excused)

    def refuse(self, rows: Bools, reason: Reason | Callable[[int], Reason], excused: Bools | None = None) -> None:
        self.refusals.refuse(rows if excused is None else rows & ~excused, reason)

    def _read[T](self, name: str, cells: Cells, read: Callable[[Any], T], absent: T, excused: Bools | None) -> list[T]:
        values, errors = [], {}
        for code, value in enumerate(cells.values):
            try:
                values.append(absent if value is None or value == "" else read(value))
            except BadValueError as error:
                values.append(absent)
                errors[code] = error.args
        if errors:
            places = cells.places
            self.refuse(np.isin(places, list(errors)), lambda row: self._reason(name, *errors[places[row]]), excused)
        return values

    def _reason(self, name: str, cause: str, *setting: str) -> Reason:
        remedy = f"Say what is meant, as with {self.mapping.spelled(*setting)}." if setting else ""
        if name in (*EXTRAS, "deleted", "available"):
            remedy = (
                f"If {name} means something else here, leave it out with {self.mapping.spelled('fields', f'{name}=-')}."
            )
        return Reason(f"{name} {cause}", remedy)


def _floats(cells: Cells) -> Any:
    try:
        return np.array(cells.values, float)
    except OverflowError:
        return None
