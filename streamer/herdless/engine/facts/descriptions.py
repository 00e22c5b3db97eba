"""What events say about items: name, category, title and availability. The latest word on each stands."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.users import NEVER
from herdless.engine.ordering import greatest
from herdless.events.batches import Catalog, Choices, Columns, Ratings
from herdless.events.limits import DEFAULT_CATEGORY
from herdless.events.texts import Texts
from herdless_models.arrays import Bools, Ints, Keys

_AVAILABILITY = ["no", "yes", ""]
"""Indexed by a catalogue event's `available`."""


@dataclass(frozen=True)
class Descriptions(Columns):
    """One row per item. After `first_seen` come pairs of a statement and its time."""

    name: Texts
    first_seen: Ints
    named: Texts
    """The category that a rating or choice gave."""
    named_at: Ints
    listed: Texts
    """The category that the catalogue gave."""
    listed_at: Ints
    title: Texts
    title_at: Ints
    availability: Texts
    availability_at: Ints

    @classmethod
    def of(cls, events: Ratings | Choices | Catalog) -> "Descriptions":
        unsaid = Texts.absent(0)
        if isinstance(events, Catalog):
            said = [unsaid, events.category, events.title, Texts(events.available % 3, _AVAILABILITY)]
        else:
            said = [events.category, unsaid, unsaid, unsaid]
        return _reduced(events.item, events.time, [(texts, events.time) for texts in said])

    @classmethod
    def merged(cls, parts: list["Descriptions"]) -> "Descriptions":
        """One row per item, in order of key. Merging is idempotent and ignores order."""
        name, first_seen, *rest = cls.concatenate(parts).columns()
        return _reduced(name, first_seen, list(zip(rest[::2], rest[1::2], strict=True)))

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
        return np.array([value != "no" for value in self.availability.values], bool)[self.availability.codes]


def leading(category: Texts) -> Texts:
    """The first name of each category: the one that picks the score model."""
    return Texts(category.codes, [names.partition("|")[0] for names in category.values]).compact()


def _reduced(item: Texts, seen: Ints, statements: list[tuple[Texts, Ints]]) -> Descriptions:
    keys, names, group = item.distinct()
    first_seen = np.full(len(keys), -NEVER)
    np.minimum.at(first_seen, group, seen)
    columns: list[Texts | Ints] = []
    for texts, time in statements:
        columns += _latest(group, len(keys), texts, time)
    return Descriptions(Texts.of(names), first_seen, *columns)  # type: ignore[arg-type]


def _latest(group: Ints, groups: int, texts: Texts, time: Ints) -> tuple[Texts, Ints]:
    """Each group's latest statement. At equal times the one first in the alphabet, so "no" beats "yes"."""
    if not any(texts.values):
        return Texts.absent(groups), np.full(groups, NEVER)
    alphabet = sorted({"", *texts.values})
    place = {text: number for number, text in enumerate(alphabet)}
    codes = np.array([place[text] for text in texts.values], np.min_scalar_type(len(alphabet)))[texts.codes]
    if not codes.all():
        time = np.where(codes > 0, time, NEVER)
    rows = greatest(group, groups, time, ~codes)
    return Texts(codes[rows].astype(np.int32), alphabet), time[rows]
