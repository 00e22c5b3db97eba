"""One file or data frame on its way to events: columns, then a mapping, rows, and the validator."""

import os
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from herdless.errors import InputError
from herdless.events import doubts
from herdless.events.batches import Catalog, Events, Ratings
from herdless.events.cells import Cells, comparable, listed, plain_name, quoted
from herdless.events.envelopes import Debezium
from herdless.events.rows import Rows, mapped_rows
from herdless.events.spelled_times import NO_TIME
from herdless.events.validator import Arrival, Validator
from herdless.files import tidying
from herdless.files.columns import DISPLAY_NAMES, Layout
from herdless.files.formats.frames import read_frame
from herdless.files.formats.opening import open_table
from herdless.files.formats.table import Table
from herdless.files.gathering import Gathered, gather
from herdless.files.report import notices, report_refused
from herdless.files.times import date_style, with_order_known
from herdless.settings.files import FileSettings
from herdless.settings.mapping import LEFT_OUT, Mapping
from herdless.settings.scale import Scale
from herdless_models.arrays import Bools, Ints

Source = Any
"""A path, or a polars or pandas frame."""


class InputFile:
    """Reads it at once. `setting` describes its columns, and `--where` and `--envelope` are about the `main` file.

    `rescaling` says how to change the scale, where the command has no --scale of its own.
    """

    def __init__(
        self,
        source: Source | None,
        kind: str,
        files: FileSettings,
        scale: Scale,
        setting: str = "columns",
        main: bool = True,
        rescaling: str = "",
    ) -> None:
        is_path = isinstance(source, str | os.PathLike)
        self.name = str(source) if is_path else f"the frame of {kind}"
        self._files, self._layout = files, Layout.parse(kind, getattr(files, setting), f"--{setting.replace('_', '-')}")
        envelope = partial(Debezium, scale=scale) if files.envelope else None
        try:
            with (
                open_table(Path(self.name), self._layout, files.encoding, envelope)
                if is_path
                else nullcontext(Table() if source is None else read_frame(source, self._layout))
            ) as self._table:
                self.names = self._table.names
                self.mapping = self._located(files.mapping(kind, self._layout.flag, main))
                statuses = doubts.status_columns(() if self._layout.order else self.names, self.mapping)
                gathered = gather(self._table, self.mapping, [*self.mapping.paths, *statuses])
            for name, removing in statuses.items():
                self._heed(doubts.removed_reviews(name, gathered.columns.get, removing, self.mapping))
            self.rows = len(gathered.lines) + len(gathered.faults)
            self.events = self._events(gathered, scale, rescaling)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def warn(self, message: str) -> None:
        notices.warning(f"{self.name}: {message}")

    def _heed(self, doubt: doubts.Doubt | None) -> None:
        if doubt and doubt.grave:
            raise InputError(doubt.message)
        if doubt:
            self.warn(doubt.message)

    def _located(self, mapping: Mapping) -> Mapping:
        layout, names, json = self._layout, self.names, self._table.json
        if not names:
            return mapping
        fields = layout.locate(names, json)
        where = {layout.column(path, names, "--where", json): values for path, values in mapping.where.items()}
        if mapping.kind == "ratings" and not layout.order:
            review, user = set(fields["review_id"]) & set(names), "".join(fields["user_id"])
            if review and "user_id" not in layout.named and plain_name(user) in map(plain_name, DISPLAY_NAMES.split()):
                named = mapping.spelled("fields", f"user_id={user}")
                self.warn(f"people may share a name, so each review counts as another person's. If not, give {named}")
                fields["user_id"] = ()
            removals = mapping.changes or set(fields["deleted"]) & set(names)
            if removals and "id" in names and not review and "review_id" not in layout.named:
                fields["review_id"] = ("id",)
        return replace(mapping, fields=fields, where=where)

    def _events(self, gathered: Gathered, scale: Scale, rescaling: str) -> Events:
        rows = self._rows(gathered)
        record = slice(None) if rows.rank is None and len(rows) == len(gathered.lines) else rows.record
        lines, times = gathered.lines[record], gathered.times[record]
        self._settle(rows, lines, (times != NO_TIME).any())
        if self.mapping.dates and "timestamp" in rows.cells:
            times, rows.cells["timestamp"] = with_order_known(times, rows["timestamp"], self.mapping.dates)
        validator = Validator(self.mapping, scale, rows, Arrival(parsed=times))
        for name in ("user_id", "item_id", "review_id") * self._table.untyped:
            tidying.refuse_rounded_ids(validator, name)
        events, untimed = validator.events(), validator.untimed
        report_refused(validator, lines, gathered.faults, self._table.unit, rescaling, self.warn)
        if validator.refusals or len(rows) < len(gathered.lines):
            kept = np.flatnonzero(~validator.refusals.refused)
            events, untimed, lines = events.take(kept).trimmed(), untimed[kept], lines[kept]
        if untimed.any():
            self._warn_untimed(untimed, lines)
        if isinstance(events, Catalog) and not self.mapping.changes:
            return tidying.merged_categories(events, untimed)
        return self._tidied(events) if isinstance(events, Ratings) else events

    def _rows(self, gathered: Gathered) -> Rows:
        mapping, columns = self.mapping, gathered.columns
        for name in ("category", "tags", "items") * self._table.untyped:
            for path in columns.keys() & mapping.all_fields.get(name, ()):
                columns[path] = Cells(list(map(tidying.as_list, columns[path].values)), columns[path].codes)
        for path, allowed in mapping.where.items() if len(gathered.lines) else ():
            if not (cells := columns.get(path, Cells([None]))).among(allowed).any():
                seen = sorted(set(map(comparable, cells.values)) - {""})
                raise InputError(f"no row matches --where; the values of {quoted(path)} are {listed(seen)}")
        rows = mapped_rows(mapping, columns, len(gathered.lines))
        if rows.unrated and not len(rows):
            raise InputError(f"none of its rows has a rating; check {mapping.spelled('fields', 'rating=NAME')}")
        if rows.unrated:
            self.warn(f"{rows.unrated:,} of {self.rows:,} rows are unrated, and are left out.")
        return rows

    def _settle(self, rows: Rows, lines: Ints, some_plain: bool) -> None:
        """Add to the mapping what the columns as a whole show. JSON under our own names is read as a topic's is."""
        ours = {name for name, paths in self.mapping.all_fields.items() if self._table.json and paths == (name,)}
        if "timestamp" in rows.cells and not self.mapping.dates:
            style = date_style(rows["timestamp"], self._table.unit, lines, not (some_plain or "timestamp" in ours))
            self.mapping = replace(self.mapping, dates=style)
        if not self.mapping.category_separator and (separator := doubts.category_separator(rows["category"])):
            split, whole = (self.mapping.spelled("category_separator", each) for each in (separator, "|"))
            if "category" in ours:
                return self.warn(f"if {quoted(separator)} joins the names of its categories, split them with {split}")
            self.warn(f"its categories are split at {quoted(separator)}; to keep them whole, give {whole}")
            self.mapping = replace(self.mapping, category_separator=separator)

    def _warn_untimed(self, untimed: Bools, lines: Ints) -> None:
        layout, unused = self._layout, [name for name in self.names if name and name not in self.mapping.paths]
        if not untimed.all() and layout.kind != "erasures":
            first = f"{self._table.unit} {lines[untimed][0]}"
            self.warn(f"rows without a time count as newest: {untimed.sum():,}, from {first}.")
        elif unused and layout.kind in ("ratings", "choices") and not (layout.order or "timestamp" in layout.named):
            self.warn(
                "it has no column of times that herdless knows, so its rows count as oldest first. "
                f"If there is one among {listed(unused, 10)}, add {layout.flag} timestamp=NAME."
            )

    def _tidied(self, ratings: Ratings) -> Ratings:
        guessed = "review" in ratings.details.used and "review_id" not in self._layout.named
        if guessed and not self._layout.order and not tidying.are_review_ids(ratings):
            ratings = tidying.without_reviews(ratings.take(np.flatnonzero(ratings.user.stated)))
        if self.mapping.changes:
            return tidying.last_versions(ratings)
        if guessed and not self._layout.order:
            self._heed(doubts.shared_reviews(ratings, self.mapping))
        if self._files.anonymous != LEFT_OUT:
            self._heed(doubts.shared_user(ratings, self.mapping))
        # A column that is just called `id` may number another file's rows in the same way.
        row_ids = guessed and self.mapping.paths_of("review_id") == ("id",)
        return tidying.without_reviews(tidying.sparing_other_reviews(ratings)) if row_ids else ratings
