"""What a sample shows of a source's settings that no single record does."""

import difflib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from herdless.events import doubts
from herdless.events.batches import WITHDRAWN, Events, Ratings
from herdless.events.cells import Cells, comparable, plain_name, quoted
from herdless.events.envelopes import Row, is_change
from herdless.events.limits import MAX_NESTING
from herdless.events.ratings import RatingRule
from herdless.events.records import column_of, values_at
from herdless.files.columns import REQUIRED, names_of
from herdless.settings.mapping import FIELDS, Mapping
from herdless.settings.scale import Scale
from herdless.sources.sampling import Sample

SHOWN_VALUES = 8


def advice(sample: Sample, mapping: Mapping, events: Events, off_scale: list[float], scale: Scale) -> Iterator[str]:
    if not mapping.changes and any(map(is_change, sample.rows)):
        yield f"The records look like change events; give {mapping.spelled('envelope', 'debezium')}"
        return
    rows = [row for row in sample.rows if row.get("__deleted") is not True]
    if not rows:
        return
    known = paths_in(rows)
    unread = [path for path in known if path not in mapping.paths]
    for name in dict.fromkeys([*REQUIRED[mapping.kind], *mapping.fields]):
        paths = mapping.paths_of(name)
        if paths and name not in mapping.defaults and not any(_cells(rows, path) for path in paths):
            yield f"No record has {' or '.join(paths)}{_suggestion(mapping, name, unread)}"
    if "deleted" in FIELDS[mapping.kind] and "deleted" not in mapping.fields:
        for path in _usual_paths(mapping.kind, "deleted", unread):
            yield f"If {path} marks what has been removed, give {mapping.spelled('fields', f'deleted={path}')}"
    for path, wanted in mapping.where.items():
        yield from _on_filter(path, _cells(rows, path), wanted)
    for name, removing in doubts.status_columns(known, mapping).items():
        if doubt := doubts.removed_reviews(name, partial(_cells, rows), removing, mapping):
            yield doubt.message
    if isinstance(events, Ratings):
        yield from _on_ratings(events, off_scale, mapping, scale)
    categories = _cells(rows, next(iter(mapping.paths_of("category")), ""))
    if categories and not mapping.category_separator and (separator := doubts.category_separator(categories)):
        yield f"Categories seem to be joined; give {mapping.spelled('category_separator', separator)}"


def paths_in(rows: list[Row]) -> list[str]:
    """Of the values that these rows have, the most common first."""
    counts = Counter(path for row in rows for path in dict.fromkeys(_paths(row, "", MAX_NESTING)))
    return [path for path, _ in counts.most_common() if not path.startswith("__")]


def _suggestion(mapping: Mapping, name: str, unread: list[str]) -> str:
    likely = difflib.get_close_matches(mapping.paths_of(name)[0], unread, 1, 0.8) + _usual_paths(
        mapping.kind, name, unread
    )
    return f"; perhaps {mapping.spelled('fields', f'{name}={likely[0]}')}" if likely else ""


def _usual_paths(kind: str, name: str, paths: list[str]) -> list[str]:
    """Those that end in one of a field's usual names, the likeliest first."""
    return [path for group in names_of(kind, name) for path in paths if plain_name(path.split(".")[-1]) in group]


def _paths(value: Any, path: str, depth: int) -> Iterator[str]:
    if depth and isinstance(value, dict):
        for key, inner in value.items():
            yield from _paths(inner, f"{path}.{key}" if path else key, depth - 1)
    elif depth and isinstance(value, list):
        for inner in value:
            yield from _paths(inner, path, depth - 1)
    elif value is not None:
        yield path


def _cells(rows: list[Row], path: str) -> Cells | None:
    values = values_at(path, partial(column_of, rows))
    return Cells(values) if values else None


def _on_filter(path: str, cells: Cells | None, wanted: tuple[str, ...]) -> Iterator[str]:
    if cells is None:
        yield f"No record has {path}, which `where` names"
    elif not (matching := cells.among(wanted)).all():
        others = Counter(comparable(cells.at(row)) for row in np.flatnonzero(~matching).tolist())
        listed = ", ".join(f"{quoted(value)} ({count:,})" for value, count in others.most_common(SHOWN_VALUES))
        yield f"`where` leaves out {'some' if matching.any() else 'all'} records, whose {path} is {listed}"


def _on_ratings(ratings: Ratings, off_scale: list[float], mapping: Mapping, scale: Scale) -> Iterator[str]:
    accepted = [scale.values[level] for level in ratings.level.tolist() if level != WITHDRAWN]
    numbers = Cells(accepted + off_scale)
    yield from RatingRule(mapping, scale).advice(numbers, np.arange(len(numbers)) >= len(accepted)) if off_scale else ()
    if accepted and (doubt := doubts.shared_user(ratings, mapping)) and doubt.grave:
        yield doubt.message
