"""Read events, or a whole site, from files and data frames."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from herdless.errors import InputError
from herdless.events.batches import Catalog, Choices, Events, Ratings
from herdless.files.cells import gather
from herdless.files.columns import Layout
from herdless.files.formats.frames import read_frame
from herdless.files.formats.opening import open_table
from herdless.files.formats.table import Table
from herdless.files.refusals import Refusals, notices, quoted
from herdless.files.rules import Rules
from herdless.settings.files import FileSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings

if TYPE_CHECKING:
    from herdless.engine.site import Site

Source = Any
"""A path, or a polars or pandas frame."""


def read_events(path: Source, kind: str, files: FileSettings, scale: Scale, rescaling: str = "") -> Events:
    """The accepted events of the file that `files.columns` describes. Refused rows are reported on stderr."""
    return _read(path, Layout.parse(kind, files.columns, "--columns"), files, scale, rescaling)


def read_catalog(path: Source, files: FileSettings) -> Events:
    """The events of the file that `files.catalog_columns` describes."""
    return _read(path, Layout.parse("catalog", files.catalog_columns, "--catalog-columns"), files, Scale())


def read_site(
    path: Source | None, files: FileSettings, scoring: ScoringSettings, choices: Source | None = None
) -> "Site":
    """A site from its ratings, its choices and `files.catalog`. It needs at least one rating or choice."""
    from herdless.engine.site import Site

    # The small files go first, so that a mistake in one shows at once.
    catalog: Any = None if files.catalog is None else read_catalog(files.catalog, files)
    chosen: Any = None
    if choices is not None and path is None and not files.choices_columns:
        chosen = read_events(choices, "choices", files, scoring.scale)
    elif choices is not None:
        chosen = _read(
            choices, Layout.parse("choices", files.choices_columns, "--choices-columns"), files, scoring.scale
        )
    ratings: Any = read_events(path, "ratings", files, scoring.scale)
    if not (ratings or chosen):
        empty = _name(choices, "choices") if path is None else _name(path, "ratings")
        raise InputError(f"{empty} has no rows; check the export that made it")
    if catalog is not None:
        _check_overlap(catalog, ratings or chosen, _name(files.catalog, "catalog"))
    return Site(scoring, ratings, chosen, catalog)


def _read(source: Source | None, layout: Layout, files: FileSettings, scale: Scale, rescaling: str = "") -> Events:
    name = _name(source, layout.kind)
    try:
        with _open(source, layout, files) as table:
            cells = gather(table)
        refusals = Refusals(name, table.unit, cells.lines)
        events = Rules(cells, refusals, scale, files.dates or table.dates, table.untyped, rescaling).events(layout.kind)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if layout.kind in ("ratings", "choices") and table.unused and events and not cells.times["time"].count():
        notices.warning(
            f"{name} has no column of times that herdless knows, so its rows count as oldest first. "
            f"If there is one among {', '.join(map(quoted, table.unused[:10]))}, add {layout.flag} timestamp=NAME."
        )
    return events


def _open(source: Source | None, layout: Layout, files: FileSettings) -> AbstractContextManager[Table]:
    if isinstance(source, str | os.PathLike):
        return open_table(Path(source), layout, files.encoding)
    return nullcontext(Table([], "row") if source is None else read_frame(source, layout))


def _name(source: Source, kind: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"the frame of {kind}"


def _check_overlap(catalog: Catalog, events: Ratings | Choices, name: str) -> None:
    """Ids that lost their leading zeros in one file match nothing in the other, and nothing else would show it."""
    if set(filter(None, catalog.item.values)).isdisjoint(events.item.values):
        example = quoted(events.item.values[events.item.codes[0]])
        notices.warning(f"{name} lists none of the items that users rated or chose, such as {example}; check its ids.")
