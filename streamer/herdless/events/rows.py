"""Apply a mapping: from the values at a site's paths to rows under our field names."""

from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

import numpy as np
from xxhash import xxh3_64_hexdigest

from herdless.events.cells import Cells, comparable, is_blank
from herdless.events.limits import MAX_ID_LENGTH, MAX_ITEMS
from herdless.events.records import Each
from herdless.events.values import is_false
from herdless.settings.mapping import Mapping
from herdless_models.arrays import Bools, Ints, ranks

ITEM_FIELDS = {"impressions": "items"}
"""The field that names the item, where it is not `item_id`."""


@dataclass(frozen=True)
class Rows:
    """What is to become events, with values as they were written."""

    cells: dict[str, Cells]
    """By field. One that is blank throughout may be missing."""
    record: Ints
    """The record that each row came from, in rising order."""
    rank: Ints | None = None
    """Each row's place in its record's list of items; -1 if it had no list."""
    anonymous: Bools | None = None
    """The rows that have a user of their own."""
    unrated: int = 0
    """How many rows were left out for having no rating."""

    def take(self, rows: Ints) -> Rows:
        rank = None if self.rank is None else self.rank[rows]
        anonymous = None if self.anonymous is None else self.anonymous[rows]
        cells = {name: column[rows] for name, column in self.cells.items()}
        return Rows(cells, self.record[rows], rank, anonymous, self.unrated)

    def __getitem__(self, name: str) -> Cells:
        return self.cells[name] if name in self.cells else Cells.filled(None, len(self))

    def __len__(self) -> int:
        return len(self.record)


def mapped_rows(mapping: Mapping, columns: dict[str, Cells], records: int) -> Rows:
    """`columns` are by path, with a cell for each record. A record gives one row, several, or none if not wanted."""
    found = {name: [columns[path] for path in paths if path in columns] for name, paths in mapping.all_fields.items()}
    cells = {name: _first(mapping, name, candidates) for name, candidates in found.items() if candidates}
    cells |= {f"where {path}": columns[path] for path in mapping.where if path in columns}
    rows = _one_per_item(Rows(cells, np.arange(records, dtype=np.int32)), mapping.kind)
    for name in mapping.values.keys() | mapping.defaults.keys():
        rows.cells[name] = _translated(rows[name], mapping.values.get(name, {}), mapping.defaults.get(name))
    if "user_id" in found and mapping.kind != "erasures":
        rows = _with_anonymous(rows, mapping, columns)
    return _wanted(rows, mapping)


def _first(mapping: Mapping, name: str, found: list[Cells]) -> Cells:
    """The first value along a field's paths. A record is deleted if any of them says so."""
    if name == "user_id" and mapping.anonymous:
        found = [cells.replaced(cells.among(mapping.anonymous), Cells.filled(None, len(cells))) for cells in found]
    cells = found[0]
    for fallback in found[1:]:
        if (open_rows := cells.blank | (name == "deleted" and cells.distinct().where(is_false))).any():
            cells = cells.replaced(open_rows & ~fallback.blank, fallback)
    return cells


def _one_per_item(rows: Rows, kind: str) -> Rows:
    """A record with a list of items becomes a row for each, which takes its own element of any path through it."""
    field = ITEM_FIELDS.get(kind, "item_id")
    lists = {Each, list} if kind in ("choices", "impressions") else {Each}
    if field not in rows.cells or lists.isdisjoint(rows[field].types):
        return rows
    written = rows[field].tolist()
    listed = np.array([type(items) in lists for items in written], bool)
    # One item over the limit is enough to have the record refused.
    lengths = np.array([min(len(items), MAX_ITEMS + 1) if type(items) in lists else 1 for items in written], np.int64)
    record = rows.record.repeat(lengths)
    rank = np.where(listed[record], ranks(lengths), -1)
    places = list(zip(record.tolist(), rank.tolist(), strict=True))
    items = [written[at] if number < 0 else written[at][number] for at, number in places]
    cells = {field: Cells([item.get("item_id", item) if type(item) is dict else item for item in items])}
    for name in rows.cells.keys() - {field}:
        cells[name], own = Cells(rows[name].values, rows[name].places[record]), np.zeros(len(record), bool)
        if Each in rows[name].types:
            values = rows[name].tolist()
            through = [type(a) is type(b) is Each and a.path == b.path for a, b in zip(values, written, strict=True)]
            own = np.array(through, bool)[record]
            cells[name] = cells[name].replaced(own, Cells([values[at][n] if through[at] else None for at, n in places]))
        if name == "event_id":
            lines = Cells(list(map(_line_id, cells[name].tolist(), cells[field].values, strict=True)))
            cells[name] = cells[name].replaced(listed[record] & ~own, lines)
    return Rows(cells, record, rank)


def _line_id(order: Any, item: Any) -> Any:
    """The products of one order are different choices, so each needs an id of its own."""
    if is_blank(order) or not isinstance(order, str | int | UUID) or len(str(order)) > MAX_ID_LENGTH:
        return order
    line = f"{order}/{item}"
    return line if len(line) <= MAX_ID_LENGTH else xxh3_64_hexdigest(line.encode())


def _translated(cells: Cells, meanings: dict[str, Any], default: Any) -> Cells:
    cells, known = cells.distinct(), {comparable(theirs): ours for theirs, ours in meanings.items()}
    values = [known.get(comparable(value), value) for value in cells.values]
    return Cells([default if is_blank(value) else value for value in values], cells.codes)


def _with_anonymous(rows: Rows, mapping: Mapping, columns: dict[str, Cells]) -> Rows:
    paths = mapping.paths_of("user_id")
    if paths and not mapping.anonymous:
        return rows
    anonymous = np.full(len(rows), not paths or "" in mapping.anonymous)
    for path in columns.keys() & paths:
        anonymous |= columns[path].among(mapping.anonymous)[rows.record]
    return replace(rows, anonymous=anonymous & rows["user_id"].blank)


def _wanted(rows: Rows, mapping: Mapping) -> Rows:
    """Less the rows that do not count. Where a row may have counted before, it is taken back instead."""
    revisable = mapping.changes and mapping.kind in ("ratings", "catalog", "verdicts")
    unrated = (*mapping.unrated, *[""] * revisable) if mapping.kind == "ratings" else ()
    if not (mapping.where or unrated or mapping.changes):
        return rows
    unwanted = np.zeros(len(rows), bool)
    for path, allowed in mapping.where.items():
        unwanted |= ~rows[f"where {path}"].among(allowed)
    if revisable:
        unwanted |= bool(unrated) and rows["rating"].among(unrated)
        deleted = rows["deleted"].replaced(rows["deleted"].blank, Cells.filled(False, len(rows)))
        rows.cells["deleted"] = deleted.replaced(unwanted, Cells.filled(True, len(rows)))
        return rows
    if unrated and (blank := rows["rating"].among(unrated) & ~unwanted).any():
        blank &= rows["deleted"].distinct().where(lambda value: is_blank(value) or is_false(value))
        blank &= ~rows["item_id"].blank
        rows, unwanted = replace(rows, unrated=int(blank.sum())), unwanted | blank
    return rows.take(np.flatnonzero(~unwanted)) if unwanted.any() else rows
