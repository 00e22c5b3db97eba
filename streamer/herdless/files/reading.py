"""Read events, or a whole site, from files and data frames."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from herdless.errors import InputError
from herdless.events.batches import Catalog, Events, Ratings
from herdless.events.cells import comparable, quoted
from herdless.events.envelopes import Debezium
from herdless.events.rows import Rows, mapped_rows
from herdless.events.spelled_times import NO_TIME
from herdless.events.validator import Arrival, Validator
from herdless.files import doubts
from herdless.files.columns import DISPLAY_NAMES, Layout, listed, plain
from herdless.files.formats.frames import read_frame
from herdless.files.formats.opening import open_table
from herdless.files.formats.table import Table
from herdless.files.gathering import Gathered, gather
from herdless.files.report import notices, report_refused
from herdless.files.times import date_style
from herdless.settings.files import FileSettings
from herdless.settings.mapping import LEFT_OUT, Mapping
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings

if TYPE_CHECKING:
    from herdless.engine.site import Site

Source = Any
"""A path, or a polars or pandas frame."""


def read_events(path: Source, kind: str, files: FileSettings, scale: Scale, rescaling: str = "") -> Events:
    """The accepted events of the file that `files.columns` describes. Refused rows are reported on stderr."""
    return Reading(path, kind, files, scale, rescaling=rescaling).read()


def read_catalog(path: Source, files: FileSettings) -> Events:
    """The events of the file that `files.catalog_columns` describes."""
    return Reading(path, "catalog", files, Scale(), "catalog_columns").read()


def read_site(
    path: Source | None, files: FileSettings, scoring: ScoringSettings, choices: Source | None = None
) -> "Site":
    """A site from its ratings, its choices and `files.catalog`. It needs at least one rating or choice."""
    from herdless.engine.site import Site

    # The small files go first, so that a mistake in one shows at once.
    listing = Reading(files.catalog, "catalog", files, scoring.scale, "catalog_columns")
    catalog: Any = None if files.catalog is None else listing.read()
    setting = "columns" if path is None and not files.choices_columns else "choices_columns"
    choosing = Reading(choices, "choices", files, scoring.scale, setting, main=path is None)
    chosen: Any = None if choices is None else choosing.read()
    rating = Reading(path, "ratings", files if path is not None else FileSettings(), scoring.scale)
    ratings: Any = rating.read()
    if not (ratings or chosen):
        raise InputError(f"{(choosing if path is None else rating).name} has no rows; check the export that made it")
    if catalog is not None:
        check_overlap(listing, catalog, *((rating, ratings) if ratings else (choosing, chosen)))
    return Site(scoring, ratings, chosen, catalog)


def check_overlap(listing: "Reading", catalog: Any, reading: "Reading", events: Any) -> None:
    """Ids that lost their leading zeros in one file match nothing in the other, and nothing else would show it."""
    items = set(events.item.trimmed().values) - {""}
    if 2 * len(unlisted := items.difference(catalog.item.values)) > len(items):
        key = plain(listing.mapping.paths_of("item_id")[0])
        twins = [name for name in reading.names if plain(name) == key and name not in reading.mapping.paths]
        share = (
            "none of the items"
            if unlisted == items
            else f"only {len(items) - len(unlisted):,} of the {len(items):,} items"
        )
        notices.warning(
            f"{listing.name} lists {share} that users rated or chose: most are not in the catalogue, such as "
            f"{quoted(min(unlisted))}. "
            + (f"Try {reading.mapping.spelled('fields', f'item_id={twins[0]}')}" if twins else "Check its ids.")
        )


@dataclass
class Reading:
    """One file on its way to events. After `read`, `mapping`, `names` and `rows` say how it was taken."""

    source: Source | None
    kind: str
    files: FileSettings
    scale: Scale
    setting: str = "columns"
    """The one that describes this file's columns."""
    main: bool = False
    """Whether `--where` and `--envelope` are about this file, though `--columns` is not."""
    rescaling: str = ""
    """How to change the scale, where the command has no --scale of its own."""

    @property
    def name(self) -> str:
        return os.fspath(self.source) if isinstance(self.source, str | os.PathLike) else f"the frame of {self.kind}"

    def read(self) -> Events:
        self.main |= self.setting == "columns"
        layout = Layout.parse(self.kind, getattr(self.files, self.setting), "--" + self.setting.replace("_", "-"))
        try:
            with self._open(layout) as table:
                self.names, self.mapping = table.names, self._mapping(table, layout)
                statuses = {} if layout.order else doubts.status_columns(table.names, self.mapping)
                gathered = gather(table, self.mapping, [*self.mapping.paths, *statuses])
            for name in statuses.keys() & gathered.columns.keys():
                doubts.check_status(name, gathered.columns[name], statuses[name], self.mapping)
            self.rows = len(gathered.lines) + len(gathered.faults)
            return self._events(table, layout, gathered)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def warn(self, message: str) -> None:
        notices.warning(f"{self.name}: {message}")

    def _open(self, layout: Layout) -> AbstractContextManager[Table]:
        if not isinstance(self.source, str | os.PathLike):
            return nullcontext(Table() if self.source is None else read_frame(self.source, layout))
        envelope = partial(Debezium, scale=self.scale) if self.files.envelope else None
        return open_table(Path(self.source), layout, self.files.encoding, envelope)

    def _mapping(self, table: Table, layout: Layout) -> Mapping:
        mapping = self.files.mapping(self.kind, layout.flag, self.main)
        if not table.names:
            return mapping
        fields = layout.locate(table.names, table.json)
        where = {
            layout.column(path, table.names, "--where", table.json): values for path, values in mapping.where.items()
        }
        review = next((path for path in fields.get("review_id", ()) if path in table.names), None)
        if (
            review
            and "user_id" not in layout.named
            and plain("".join(fields["user_id"])) in map(plain, DISPLAY_NAMES.split())
        ):
            named = mapping.spelled("fields", f"user_id={fields['user_id'][0]}")
            self.warn(f"people may share a name, so each {quoted(review)} counts as by another. If not, give {named}")
            fields["user_id"] = ()
        if mapping.changes and self.kind == "ratings" and "review_id" not in layout.named and "id" in table.names:
            fields["review_id"] += ("id",)
        return replace(mapping, fields=fields, where=where)

    def _events(self, table: Table, layout: Layout, gathered: Gathered) -> Events:
        rows = self._rows(table, gathered)
        lines = gathered.lines[rows.record]
        self._settle(table, rows, lines, (gathered.times != NO_TIME).any())
        validator = Validator(self.mapping, self.scale, rows, Arrival(parsed=gathered.times))
        for name in ("user_id", "item_id", "review_id") * table.untyped:
            doubts.refuse_rounded_ids(validator, name)
        events = validator.events()
        report_refused(validator, lines, gathered.faults, table.unit, self.rescaling, self.warn)
        untimed = validator.untimed
        if validator.refusals or len(rows) < len(gathered.lines):
            kept = np.flatnonzero(~validator.refusals.refused)
            events, untimed, lines = events.take(kept).trimmed(), untimed[kept], lines[kept]
        described = layout.order or "timestamp" in layout.named
        unused = [name for name in table.names if name and name not in self.mapping.paths]
        if untimed.any() and not untimed.all() and self.kind != "erasures":
            self.warn(f"rows without a time count as newest: {untimed.sum():,}, from {table.unit} {lines[untimed][0]}.")
        elif untimed.any() and unused and self.kind in ("ratings", "choices") and not described:
            self.warn(
                "it has no column of times that herdless knows, so its rows count as oldest first. "
                f"If there is one among {listed(unused, 10)}, add {layout.flag} timestamp=NAME."
            )
        if isinstance(events, Catalog) and not self.mapping.changes:
            return doubts.with_merged_categories(events, untimed)
        return self._checked(events, layout) if isinstance(events, Ratings) else events

    def _rows(self, table: Table, gathered: Gathered) -> Rows:
        rows = mapped_rows(self.mapping, gathered.columns, len(gathered.lines))
        if rows.unrated and len(rows):
            self.warn(f"{rows.unrated:,} of {self.rows:,} rows are unrated, and are left out.")
        elif rows.unrated:
            raise InputError(f"none of its rows has a rating; check {self.mapping.spelled('fields', 'rating=NAME')}")
        for path, allowed in self.mapping.where.items():
            if (cells := gathered.columns.get(path)) is None or not cells.among(allowed).any():
                seen = sorted(set(map(comparable, cells.values if cells else ())) - {""})
                if len(gathered.lines) and not (cells is None and "" in allowed):
                    raise InputError(f"no row matches --where; the values of {quoted(path)} are {listed(seen)}")
        for name in {"category", "tags", "items"} & rows.cells.keys() if table.untyped else ():
            rows.cells[name] = doubts.with_lists(rows[name])
        return rows

    def _settle(self, table: Table, rows: Rows, lines: Any, some_plain: bool) -> None:
        """Add to the mapping what the columns as a whole show. JSON under our own names is read as a topic's is."""
        mapping = self.mapping
        ours = {name for name in ("timestamp", "category") if table.json and mapping.paths_of(name) == (name,)}
        if "timestamp" in rows.cells and not mapping.dates:
            numbers_too = not some_plain and "timestamp" not in ours
            mapping = replace(
                mapping, dates=date_style(rows["timestamp"], lambda row: f"{table.unit} {lines[row]}", numbers_too)
            )
        if not mapping.category_separator and (separator := doubts.category_separator(rows["category"])):
            flag = partial(mapping.spelled, "category_separator")
            if "category" in ours:
                self.warn(
                    f"if its categories are names joined by {quoted(separator)}, split them with {flag(separator)}"
                )
            else:
                self.warn(f"its categories are split at {quoted(separator)}; to keep them whole, give {flag('|')}")
                mapping = replace(mapping, category_separator=separator)
        self.mapping = mapping

    def _checked(self, ratings: Ratings, layout: Layout) -> Ratings:
        review = ratings.details.used.get("review")
        if review is not None and "review_id" not in layout.named:
            by_someone = (review > 0) & ratings.user.stated
            owners = review[by_someone] + ratings.user.codes[by_someone].astype(np.uint64)
            if 0 < 2 * len(np.unique(review[by_someone])) <= len(np.unique(owners)):
                # Several users share the usual id, so it is no review's.
                ratings = replace(ratings, details=ratings.details.without("review", "revision"))
                ratings = ratings.take(np.flatnonzero(ratings.user.stated & ratings.item.stated))
        if self.mapping.changes:
            pair = ratings.user.keys * np.uint64(3) + ratings.item.keys
            row = np.where(ratings.details.review > 0, ratings.details.review, pair)
            return ratings.take(np.sort(len(row) - 1 - np.unique(row[::-1], return_index=True)[1])).trimmed()
        column = "".join(self.mapping.paths_of("user_id")[:1])
        doubts.check_shared_users(ratings, column, self.mapping, self.files.anonymous == LEFT_OUT, self.warn)
        return ratings
