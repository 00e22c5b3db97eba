"""What lists need of each item's directory entry, worked out once, when it is first asked for."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from herdless.engine.ordering import numbered
from herdless.engine.recommending.baselines import ItemRatings
from herdless.engine.recommending.campaigns import Campaigns
from herdless.engine.recommending.items import on_offer
from herdless.engine.recommending.model import CrowdModel
from herdless.engine.recommending.options import ItemOptions, Membership
from herdless.engine.scoring.directory import Directory, Lookup
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints, Keys, find, spans, starts_of

CAPACITY = 100_000
"""Of items that the model lacks. An inventory with more is not handed on."""
COLUMNS: dict[type, tuple[str, ...]] = {
    np.uint64: ("keys",),
    object: ("name",),
    bool: ("known", "on_offer"),
    int: ("first_option", "options"),
    float: ("score", "effect", "count", "usual", "surplus", *Campaigns._fields),
}


class Inventory:
    """An item's row is its number in the model, or one after those.

    An item that the directory lacks is asked for anew each time. Threads may share an inventory.
    """

    def __init__(self, model: CrowdModel, lookup: Lookup, scale: Scale) -> None:
        self.model, self.lookup, self.scale = model, lookup, scale
        self.column: dict[str, NDArray[Any]] = {
            name: np.zeros(len(model.items), kind) for kind, names in COLUMNS.items() for name in names
        }
        """Of rows that have been `read`."""
        self.column["keys"][:] = model.items.keys
        self._changing = threading.Lock()
        self._others: dict[int, int] = {}
        self._option, self._options_held = np.zeros(0, np.uint64), 0

    @property
    def full(self) -> bool:
        return len(self._others) > CAPACITY

    def rows(self, keys: Keys) -> Ints:
        """Their rows, which are read. It may cost a round trip."""
        rows = find(self.model.items.keys, keys)
        if len(lacking := (rows < 0).nonzero()[0]):
            with self._changing:
                rows[lacking] = self._add(keys[lacking])
        return self.read(rows)

    def read(self, rows: Ints) -> Ints:
        """The same rows. It may cost a round trip."""
        if not (known := self.column["known"][rows]).all():
            unread = rows[~known]
            keys, first = np.unique(self.column["keys"][unread], return_index=True)
            directory = self.lookup(keys)
            with self._changing:
                self._fill(unread[first], keys, directory)
        return rows

    def option_keys(self, rows: Ints) -> tuple[Keys, Ints]:
        """Ragged by row, with their starts."""
        lengths = self.column["options"][rows]
        return self._option[spans(self.column["first_option"][rows], lengths)], starts_of(lengths)

    def options(self, rows: Ints) -> ItemOptions:
        flat, starts = self.option_keys(rows)
        keys, option = numbered(flat)
        return ItemOptions(keys, starts, option)

    def ratings(self, rows: Ints) -> ItemRatings:
        return ItemRatings(self.column["count"][rows], self.column["usual"][rows], self.column["surplus"][rows])

    def campaigns(self, rows: Ints) -> Campaigns:
        return Campaigns(self.column["held_back"][rows], self.column["top_odds"][rows])

    def _add(self, keys: Keys) -> list[int]:
        others, first = self._others, len(self.model.items)
        rows = [others.setdefault(key, first + len(others)) for key in keys.tolist()]
        if first + len(others) > len(self.column["keys"]):
            more = len(others) + first // 8
            self.column = {name: np.append(old, np.zeros(more, old.dtype)) for name, old in self.column.items()}
        self.column["keys"][rows] = keys
        return rows

    def _fill(self, rows: Ints, keys: Keys, directory: Directory) -> None:
        column, baselines = self.column, self.model.baselines
        membership = Membership.of(keys, directory, self.model.option_kind)
        ratings = baselines.item_ratings(keys, membership, directory, self.scale)
        for name, values in (vars(ratings) | {"effect": ratings.effects(baselines.item_spread)}).items():
            column[name][rows] = values

        first, self._options_held = self._options_held, self._options_held + len(membership.option)
        if self._options_held > len(self._option):
            self._option = np.resize(self._option, 2 * self._options_held)
        self._option[first : self._options_held] = membership.keys[membership.option]
        column["first_option"][rows], column["options"][rows] = (
            first + membership.starts[:-1],
            np.diff(membership.starts),
        )

        places = directory.find(keys)
        rows, entries = rows[places >= 0], directory.take(places[places >= 0])
        column["on_offer"][rows], column["score"][rows] = on_offer(entries, baselines, self.scale), entries.score
        column["held_back"][rows], column["top_odds"][rows] = Campaigns.of(entries, self.scale)
        column["name"][rows], column["known"][rows] = np.array(entries.name.tolist(), object), True
