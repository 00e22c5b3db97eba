"""Which campaigns there are, and what each does to its item's score as of now."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from herdless.engine.facts.logs import Logs
from herdless.engine.scoring.alerts import HISTORICAL_AFTER, Alert
from herdless.engine.scoring.directory import Directory
from herdless.engine.scoring.model_set import ModelSet
from herdless.engine.scoring.scores import RatedItems, score_items
from herdless.events.texts import keys_of
from herdless.events.times import now, parse_iso
from herdless.memo import Memo
from herdless.pages.campaigns import CurrentAlert, current_alerts
from herdless.tables.reader import TableReader
from herdless_models.arrays import Ints, Keys

State = Literal["open", "fake", "genuine"]
RATINGS_AT_ONCE = 200_000
"""Logs are read about so many ratings at a time, or one item's."""
SLACK = 0.001
"""The share of an item's ratings that may change before its log is read again, so that polling a busy item is cheap."""
ITEMS_KEPT = 2000


class Queue(msgspec.Struct):
    """The latest first, out of `total`. `open` counts those with no verdict, whichever were asked for."""

    alerts: list[CurrentAlert]
    total: int
    open: int


@dataclass(frozen=True)
class Found:
    alert: CurrentAlert
    ratings: Logs
    """The campaign's own, as one row."""


@dataclass(frozen=True)
class _Searched:
    """An item's alerts, and what the item was like when its log was read for them."""

    alerts: list[CurrentAlert]
    circumstances: object
    latest: int
    histogram: Ints

    def holds(self, circumstances: object, latest: int, histogram: Ints) -> bool:
        changed = max(np.abs(histogram - self.histogram).sum(), latest != self.latest)
        return circumstances == self.circumstances and bool(changed <= SLACK * histogram.sum())


class QueueReader:
    """For one set of models. It reads an item's whole log again only once the item has changed."""

    def __init__(self, tables: TableReader, models: ModelSet) -> None:
        self._tables, self._models = tables, models
        self._searched: Memo[int, _Searched] = Memo(ITEMS_KEPT)

    def read(self, state: State | None, item_id: str | None, count: int, offset: int = 0) -> Queue:
        """The stored alerts choose the page. Their figures date from when they were sent, so they are made anew."""
        stored = list(self._tables.alerts(keys_of([item_id]) if item_id else None))
        wanted = [alert for alert in stored if state in (None, alert.verdict or "open")]
        page = sorted(wanted, key=attrgetter("end", "key"), reverse=True)[offset : offset + count]
        by_item: dict[str, list[Alert]] = {alert.item_id: [] for alert in page}
        for alert in stored:
            by_item.get(alert.item_id, []).append(alert)
        current = {alert.key: alert for alert in self._current(by_item)} if page else {}
        alerts = [current[alert.key] for alert in page if alert.key in current]
        return Queue(alerts, len(wanted), sum(not alert.verdict for alert in stored))

    def _current(self, stored: dict[str, list[Alert]]) -> Iterator[CurrentAlert]:
        items = self._tables.rated(np.sort(keys_of(list(stored))))
        about, directory = items.about, score_items(items, self._models, self._tables.scale)[0]
        names, keys, time = about.name.tolist(), about.keys.tolist(), now()
        texts = about.title.tolist(), about.category.tolist(), about.judged.tolist()
        circumstances = zip(*texts, (stored[name] for name in names), strict=True)
        states = list(zip(circumstances, items.latest.tolist(), items.histogram, strict=True))
        searched = {
            name: held
            for name, key, state in zip(names, keys, states, strict=True)
            if (held := self._searched.get(key)) and held.holds(*state)
        }
        changed = np.flatnonzero([name not in searched for name in names])
        found = defaultdict(list)
        for each in _search(self._tables, self._models, items.take(changed), directory.take(changed)):
            found[each.alert.item_id].append(each.alert)
        for row in changed.tolist():
            searched[names[row]] = _Searched(found[names[row]], *states[row])
            self._searched.put(keys[row], searched[names[row]])
        for name, score in zip(names, directory.score.tolist(), strict=True):
            for alert in searched[name].alerts:
                historical = parse_iso(alert.end) < time - HISTORICAL_AFTER
                yield replace(alert, score=score, version=time, historical=historical)


def campaigns_of(tables: TableReader, models: ModelSet, keys: Keys) -> Iterator[Found]:
    """Of the items with these sorted keys, each item's oldest first."""
    items = tables.rated(keys)
    return _search(tables, models, items, score_items(items, models, tables.scale)[0])


def _search(tables: TableReader, models: ModelSet, items: RatedItems, directory: Directory) -> Iterator[Found]:
    batch = np.cumsum(directory.count) // RATINGS_AT_ONCE
    for rows in (np.flatnonzero(batch == number) for number in np.unique(batch)):
        logs = tables.logs(directory.keys[rows])
        for alert, places in current_alerts(logs, items.about.take(rows), directory.score[rows], models, tables.scale):
            yield Found(alert, logs.at(places, np.array([0, len(places)])))
