"""What events say about items: name, category, title, availability and so on. The latest word on each stands."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from herdless.engine.facts.rules import NEVER
from herdless.engine.ordering import greatest
from herdless.events.batches import (
    UNSTATED,
    Catalog,
    Choices,
    Columns,
    Impressions,
    Ratings,
    Verdicts,
    filled,
    optional,
)
from herdless.events.limits import DEFAULT_CATEGORY
from herdless.events.texts import Texts
from herdless_models.arrays import Bools, Ints, Keys

UNSEEN = -NEVER
"""The `first_seen` of an item that only impressions and verdicts have named. It is not on offer."""
STATEMENTS = ("named", "listed", "title", "availability", "tags", "deletion")
"""Each has its time in the column of that name with `_at`."""
_FLAG = ["no", "yes", ""]
"""Indexed by a catalogue event's `available` or `deleted`."""


@dataclass(frozen=True)
class Descriptions(Columns):
    """One row per item."""

    TAG = 3

    name: Texts
    first_seen: Ints
    named: Texts = optional(Texts.absent)
    """The category that a rating or choice gave."""
    named_at: Ints = optional(filled(NEVER, np.int64))
    listed: Texts = optional(Texts.absent)
    """The category that the catalogue gave."""
    listed_at: Ints = optional(filled(NEVER, np.int64))
    title: Texts = optional(Texts.absent)
    title_at: Ints = optional(filled(NEVER, np.int64))
    availability: Texts = optional(Texts.absent)
    availability_at: Ints = optional(filled(NEVER, np.int64))
    tags: Texts = optional(Texts.absent)
    """Joined by `|`. Splitting may give empty names, which are no tags."""
    tags_at: Ints = optional(filled(NEVER, np.int64))
    deletion: Texts = optional(Texts.absent)
    deletion_at: Ints = optional(filled(NEVER, np.int64))
    judged: Texts = optional(Texts.absent)
    """As JSON, the latest [start, end, time, verdict] for each period. `verdicts` unpacks them."""

    @classmethod
    def of(cls, events: Ratings | Choices | Impressions | Catalog | Verdicts) -> Descriptions:
        if not all(events.item.values):
            events = events.take(np.flatnonzero(events.item.stated))
        if isinstance(events, Impressions | Verdicts):
            judged = Texts.absent(0)
            if isinstance(events, Verdicts):
                periods = np.column_stack([events.start, events.end, events.time, events.verdict]).tolist()
                judged = Texts.of([msgspec.json.encode([period]).decode() for period in periods])
            return _reduced(events.item, np.full(len(events), UNSEEN), {}, judged)
        said = {"named": events.category}
        if isinstance(events, Catalog):
            said = {"listed": events.category, "title": events.title, "tags": events.tags}
            said |= {"availability": Texts(events.available % 3, _FLAG), "deletion": Texts(events.deleted % 3, _FLAG)}
        timed = {name: (texts, events.time) for name, texts in said.items()}
        return _reduced(events.item, events.time, timed, Texts.absent(0))

    @classmethod
    def merged(cls, parts: list[Descriptions]) -> Descriptions:
        """One row per item, in order of key. Merging is idempotent and ignores order."""
        rows = cls.concatenate(parts)
        said = {name: (getattr(rows, name), getattr(rows, f"{name}_at")) for name in STATEMENTS}
        return _reduced(rows.name, rows.first_seen, said, rows.judged)

    @property
    def keys(self) -> Keys:
        return self.name.keys

    @property
    def category(self) -> Texts:
        """All the item's names: the catalogue's word, then an event's, then the default."""
        rows = len(self)
        choice = np.where(self.listed.stated, 0, np.where(self.named.stated, 1, 2))
        default = Texts(np.zeros(rows, np.int32), [DEFAULT_CATEGORY])
        return Texts.concatenate([self.listed, self.named, default])[choice * rows + np.arange(rows)].compact()

    @property
    def available(self) -> Bools:
        """Whether the item may be offered."""
        available: Bools = (flags(self.availability) != 0) & ~self.deleted & (self.first_seen != UNSEEN)
        return available

    @property
    def deleted(self) -> Bools:
        deleted: Bools = flags(self.deletion) == 1
        return deleted

    def verdicts(self) -> Verdicts:
        """The latest for each period, UNDO included, by item and then oldest first. `item.codes` are rows of these."""
        judged = np.flatnonzero(self.judged.stated)
        periods = zip(judged.tolist(), map(msgspec.json.decode, self.judged[judged].tolist()), strict=True)
        table = np.array([[row, *period] for row, own in periods for period in own], np.int64).reshape(-1, 5)
        row, start, end, time, verdict = table.T
        return Verdicts(Texts(row, self.name.tolist() if len(row) else []), time, start, end, verdict.astype(np.int8))


def flags(said: Texts) -> Ints:
    """`availability` or `deletion` as a catalogue event has it: 1, 0 or UNSTATED."""
    return np.array([_FLAG.index(word) if word else UNSTATED for word in said.values], np.int8)[said.codes]


def leading(category: Texts) -> Texts:
    """The first name of each category: the one that picks the score model."""
    return Texts(category.codes, [names.partition("|")[0] for names in category.values]).compact()


def _reduced(item: Texts, seen: Ints, said: dict[str, tuple[Texts, Ints]], judged: Texts) -> Descriptions:
    keys, names, group = item.distinct()
    first_seen = np.full(len(keys), UNSEEN)
    np.minimum.at(first_seen, group, seen)
    columns: dict[str, Any] = {}
    for name, (texts, time) in said.items():
        if any(texts.values):
            columns[name], columns[f"{name}_at"] = _latest(group, len(keys), texts, time)
    if any(judged.values):
        columns["judged"] = _latest_verdicts(group, len(keys), judged)
    return Descriptions(Texts.of(names), first_seen, **columns)


def _latest_verdicts(group: Ints, groups: int, judged: Texts) -> Texts:
    periods: dict[int, list[list[int]]] = {}
    rows = np.flatnonzero(judged.stated)
    for item, text in zip(group[rows].tolist(), judged[rows].tolist(), strict=True):
        periods.setdefault(item, []).extend(msgspec.json.decode(text))
    merged = [""] * groups
    for item, own in periods.items():
        latest = {(start, end): [start, end, *rest] for start, end, *rest in sorted(own)}
        merged[item] = msgspec.json.encode(sorted(latest.values(), key=lambda period: period[2:])).decode()
    return Texts.of(merged)


def _latest(group: Ints, groups: int, texts: Texts, time: Ints) -> tuple[Texts, Ints]:
    """Each group's latest statement. At equal times the one first in the alphabet, so "no" beats "yes"."""
    alphabet = sorted({"", *texts.values})
    place = {text: number for number, text in enumerate(alphabet)}
    codes = np.array([place[text] for text in texts.values], np.min_scalar_type(len(alphabet)))[texts.codes]
    if not codes.all():
        time = np.where(codes > 0, time, NEVER)
    rows = greatest(group, groups, time, ~codes)
    return Texts(codes[rows].astype(np.int32), alphabet), time[rows]
