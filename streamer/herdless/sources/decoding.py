"""One source's events in some records. Each class is one way for records to stand for events."""

from dataclasses import replace
from typing import Any

import numpy as np

from herdless.engine.ordering import mix
from herdless.events.batches import UNDO, UNSTATED, WITHDRAWN, Catalog, Ratings, Verdicts
from herdless.events.decoding import Decoded, Decoder
from herdless.events.envelopes import Debezium, Row, Unwrapped
from herdless.events.records import top_keys
from herdless.settings.mapping import Mapping
from herdless.settings.scale import Scale
from herdless.settings.sources import Source
from herdless.sources.keys import Key, row_ids
from herdless.sources.order import Inbound
from herdless.sources.values import Values
from herdless_models.arrays import Bools, Ints, Keys, pick

_NO_ROWS = np.empty(0, np.int64)
_REVISABLE = "ratings", "catalog", "verdicts"
"""Events of the other kinds cannot be taken back."""


class EventDecoding:
    """Each record is an event that stands by itself."""

    def __init__(self, mapping: Mapping, scale: Scale) -> None:
        self._decoder = Decoder(mapping, scale)

    def decode(self, inbound: Inbound, values: Values, keys: list[Key]) -> list[Decoded]:
        return [self._stated(inbound, values, inbound.times)]

    def _stated(self, inbound: Inbound, values: Values, times: Ints) -> Decoded:
        decode = self._decoder.convert if values.parsed else self._decoder.decode
        origins = _origins(self._decoder.mapping, inbound, values.records)
        return _renumbered(decode(values.present, times[values.records], origins), values.records)


class CatalogDecoding(EventDecoding):
    """A keyed record is the item's entry, as in a compacted topic: a tombstone deletes it, and a value restores it."""

    def __init__(self, mapping: Mapping, scale: Scale) -> None:
        super().__init__(mapping, scale)
        self._paths = mapping.paths_of("item_id")
        meanings = {name: values for name, values in mapping.values.items() if name == "item_id"}
        self._tombstones = Decoder(Mapping("catalog", values=meanings), scale)

    def decode(self, inbound: Inbound, values: Values, keys: list[Key]) -> list[Decoded]:
        assert inbound.positions is not None
        keyed = np.array([key is not None for key in keys], bool)
        times = np.where(keyed, inbound.positions, inbound.times)
        stated = self._stated(inbound, values, times)
        entries = stated.events
        assert isinstance(entries, Catalog)
        deleted = np.where(keyed[stated.rows] & (entries.deleted == UNSTATED), 0, entries.deleted).astype(np.int8)
        parts = [replace(stated, events=replace(entries, deleted=deleted))]
        if len(gone := values.tombstones):
            rows = [{"item_id": self._item_in(key), "deleted": True} for key in pick(keys, gone)]
            deletions = _renumbered(self._tombstones.convert(rows, times[gone]), gone)
            reason = f"the tombstone's key is not an item's id, nor an object with {' or '.join(self._paths)}"
            parts.append(replace(deletions, refused=dict.fromkeys(deletions.refused, reason)))
        return parts

    def _item_in(self, key: Key) -> Any:
        if not isinstance(key, dict):
            return key if key and key.isprintable() else None
        return next((key[name] for path in self._paths for name in (path, path.split(".")[-1]) if name in key), None)


class ChangeDecoding:
    """Each record is a version of a table's row. Its key says which row, and its position which version stands."""

    def __init__(self, source: Source, scale: Scale, table: str) -> None:
        """`table` tells this source's rows from those of others that have the same keys."""
        mapping, self._omits_nulls = source.mapping, source.format == "protobuf"
        if mapping.kind == "choices":  # So that updating an order is no second purchase.
            mapping = replace(mapping, fields=mapping.fields | {"event_id": (*mapping.paths_of("event_id"), "__key")})
        self._mapping, self._table = mapping, table
        self._envelope, self._decoder = Debezium(mapping, scale), Decoder(mapping, scale)

    def decode(self, inbound: Inbound, values: Values, keys: list[Key]) -> list[Decoded]:
        changes = self._unwrapped(values)
        records, ids, rows = changes.records, row_ids(self._table, keys), changes.rows
        gone = np.array([row.get("__deleted") is True for row in rows], bool)
        for at in np.flatnonzero(gone).tolist():
            rows[at] = rows[at] | self._columns_of(keys[records[at]])
        for row, id_ in zip(rows, pick(ids, records), strict=True):
            row["__key"] = id_
        if self._mapping.kind not in _REVISABLE:
            rows, records, gone = pick(rows, np.flatnonzero(~gone)), records[~gone], gone[~gone]
        decoded = self._converted(inbound, rows, records)
        unnamed = {
            record: self._why_unnamed(keys[record]) for record in records[gone].tolist() if record in decoded.refused
        }
        lacking = {} if self._omits_nulls else self._lacking_columns(rows, records, gone)
        decoded = replace(decoded, refused=changes.refused | decoded.refused | unnamed | lacking)
        if not (replaced := self._replaced(rows, records, decoded)):
            return [decoded]
        taken_back = self._converted(inbound, list(replaced.values()), np.array(list(replaced)))
        return [decoded, replace(taken_back, refused={}, skipped=_NO_ROWS)]

    def _unwrapped(self, values: Values) -> Unwrapped:
        documents = values.present + [None] * len(values.tombstones)
        changes = self._envelope.flatten(documents) if values.parsed else self._envelope.unwrap(documents)
        records = np.append(values.records, values.tombstones)
        refused = {int(records[number]): why for number, why in changes.refused.items()}
        return Unwrapped(changes.rows, records[changes.records], refused)

    def _lacking_columns(self, rows: list[Row], records: Ints, gone: Bools) -> dict[int, str]:
        """Debezium writes every column, if only as null. Were one renamed, each row would be withdrawn in silence."""
        mapping = self._mapping
        needed: dict[tuple[str, ...], str] = {
            (path,): "where" for path in mapping.where if "" not in mapping.where[path]
        }
        if mapping.kind == "ratings" and "rating" not in mapping.defaults:
            needed[mapping.paths_of("rating")] = "fields.rating"
        reasons: dict[int, str] = {}
        for paths, setting in needed.items():
            columns = {key for path in paths for key in top_keys(path)}
            lacking = np.fromiter(map(columns.isdisjoint, rows), bool, len(rows)) & ~gone
            reasons |= dict.fromkeys(
                records[lacking].tolist(), f"the row has no {' or '.join(paths)}; change {setting}"
            )
        return reasons

    def _columns_of(self, key: Key) -> Row:
        """A key with no column's name is taken for the column that names the thing."""
        if isinstance(key, str):
            field = "review_id" if self._mapping.kind == "ratings" else "item_id"
            return dict.fromkeys(self._mapping.paths_of(field)[:1], key) if key.isprintable() else {}
        return key or {}

    def _replaced(self, rows: list[Row], records: Ints, decoded: Decoded) -> dict[int, Row]:
        """By record, an earlier version to take back: that of a refused rating, or one that had another name."""
        kind, refused, replaced = self._mapping.kind, decoded.refused, {}
        for record, row in zip(records.tolist(), rows, strict=True):
            if record in refused:
                if kind == "ratings":
                    names = {name: row.get(name) for name in self._mapping.paths_of("review_id")}
                    replaced[record] = names | {"__deleted": True}
            elif "__before" in row and kind in _REVISABLE and not (kind == "ratings" and row["__key"]):
                replaced[record] = row["__before"]
        return replaced

    def _converted(self, inbound: Inbound, rows: list[Row], records: Ints) -> Decoded:
        """What a record takes back goes just before it, and so loses to what the same record states."""
        assert inbound.positions is not None
        decoded = _renumbered(
            self._decoder.convert(rows, inbound.times[records], _origins(self._mapping, inbound, records)), records
        )
        events, positions = decoded.events, inbound.positions[decoded.rows]
        if isinstance(events, Ratings):
            review = events.details.review
            if not review.all():  # A table with no key has one row for each user and item.
                review = np.where(review, review, mix(events.user.keys, events.item.keys))
            details = events.details.plus(review=review, revision=positions - (events.level == WITHDRAWN))
            return replace(decoded, events=replace(events, details=details))
        if isinstance(events, Catalog):
            return replace(decoded, events=replace(events, time=positions - (events.deleted == 1)))
        if isinstance(events, Verdicts):
            return replace(decoded, events=replace(events, time=positions - (events.verdict == UNDO)))
        return decoded

    def _why_unnamed(self, key: Key) -> str:
        if self._mapping.kind == "ratings" and not key:
            return 'the delete has no key; give the table a primary key, or name its id: fields.review_id = "id"'
        field = "review_id" if self._mapping.kind == "ratings" else "item_id"
        column = " or ".join(self._mapping.paths_of(field))
        return (
            f"the delete's key does not hold {column}; set fields.{field} to the table's primary key, or set the "
            "table's REPLICA IDENTITY to FULL and add the column to the connector's message.key.columns"
        )


def _origins(mapping: Mapping, inbound: Inbound, records: Ints) -> Keys | None:
    """Only records that have users of their own need them."""
    return inbound.origins()[records] if mapping.anonymous or mapping.fields.get("user_id") == () else None


def _renumbered(decoded: Decoded, records: Ints) -> Decoded:
    """What was decoded from some of the records, under their own numbers."""
    return Decoded(
        decoded.events,
        records[decoded.rows],
        {int(records[row]): why for row, why in decoded.refused.items()},
        {int(records[row]): rating for row, rating in decoded.off_scale.items()},
        records[decoded.skipped],
    )
