"""Passes over every item, for top lists and search: only on demand, a page at a time, and in bounded memory."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from herdless.engine.scoring.directory import Directory
from herdless.http.backend import Backend
from herdless.http.errors import RequestError, busy
from herdless.http.session import Session
from herdless.pages.ranking import CORRECTIONS, MERITS, THRESHOLDS, least_ratings, ordered, ranked, telling
from herdless_models.arrays import Ints, Keys

LONGEST_LIST = 100
DEEPEST = 10_000
"""How far down a list paging goes."""
WAIT = 2.0
"""Seconds for which a request waits for a pass."""
REST = 2.0
"""After a page, all passes together rest this many times as long as it took."""
REUSE = 10.0
"""A result is reused for this many times the work that it took."""
OVERLAP = 30.0
"""Until it is this many times as old as that work, it also stands in while the next pass runs, so that nobody waits."""
PATIENCE = 10.0
"""Seconds after which a search that nobody asks about any more is dropped."""
MOST_RUNNING, MOST_KEPT = 8, 64


@dataclass(frozen=True)
class Filter:
    category: str | None = None
    words: tuple[str, ...] = ()
    """Case-folded. Each must be in the item's id or title."""
    least: int = 1
    """Ratings."""
    unavailable: bool = True
    """Whether such items pass."""
    depth: int = LONGEST_LIST
    """How many leaders of each list are wanted."""

    def apply(self, items: Directory) -> Directory:
        rows = np.flatnonzero((items.count >= self.least) & (items.available | self.unavailable)).tolist()
        if self.category is not None:
            names = items.category.tolist()
            rows = [row for row in rows if self.category in names[row].split("|")]
        if self.words:
            texts = [" ".join(pair).casefold() for pair in zip(items.name.tolist(), items.title.tolist(), strict=True)]
            for word in self.words:
                rows = [row for row in rows if word in texts[row]]
        return items.take(np.array(rows, np.int64))


class Scan:
    """One pass. It keeps the items that lead any of the lists, so a change of order needs no other."""

    earlier: Keys | None
    """The leaders of the last whole pass."""

    def __init__(self, session: Session, wanted: Filter, last: Scan | None) -> None:
        self.session, self.earlier = session, last.settled if last else None
        self.leaders = session.tables.directory(np.zeros(0, np.uint64))
        self.began = self.asked_at = time.monotonic()
        self.wait_until = self.began + (0 if last and last.stands_in else WAIT)
        """Until when a request that could have the `earlier` leaders waits for this pass instead."""
        self.work, self.complete = 0.0, False
        self._wanted = wanted
        self._pages: Iterator[Directory] = session.tables.scan_directory()

    def step(self, _: Session) -> float:
        """Take in one page, and give the seconds that it took."""
        began, page = time.thread_time(), next(self._pages, None)
        if page is None:
            self.complete = True
        elif len(found := self._wanted.apply(page)):
            both = Directory.concatenate([self.leaders, found])
            both = both.take(np.unique(both.keys, return_index=True)[1])
            self.leaders = both.take(_leading(both, self._wanted.depth)).trimmed()
        self.work += (spent := time.thread_time() - began)
        return spent

    @property
    def stands_in(self) -> bool:
        """Whether it is whole, and either recent or too long a pass to wait for."""
        return self.complete and (time.monotonic() - self.began < OVERLAP * self.work or (1 + REST) * self.work > WAIT)

    @property
    def settled(self) -> Keys | None:
        """The leaders of the latest whole pass, if there has been one."""
        return self.leaders.keys if self.complete else self.earlier


def _leading(items: Directory, depth: int) -> Ints:
    """The rows that may be on a list once all pages are in. The most rated among them settle `least_ratings`."""
    so_far = least_ratings(items)
    lists = [ordered(items, by, depth) for by in MERITS]
    for least in THRESHOLDS:
        if least >= so_far:
            lists += [ranked(items, by, depth, telling(items, by, least)) for by in CORRECTIONS]
    return np.unique(np.concatenate(lists))


class Scans:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._scans: dict[Filter, tuple[Scan, asyncio.Task[None]]] = {}
        self._turn = asyncio.Lock()

    async def leaders(self, wanted: Filter) -> tuple[Keys, bool]:
        """The sorted keys of the items that may lead a list, and whether every item has been looked at."""
        session = await self._backend.quick(lambda session: session)
        scan, task = self._current(session, wanted)
        scan.asked_at = time.monotonic()
        if not task.done() and (timeout := WAIT if scan.earlier is None else scan.wait_until - scan.asked_at) > 0:
            await asyncio.wait([task], timeout=timeout)
        if task.done():
            task.result()
        if scan.complete or scan.earlier is None:
            return scan.leaders.keys, scan.complete
        return np.union1d(scan.earlier, scan.leaders.keys), True

    def _current(self, session: Session, wanted: Filter) -> tuple[Scan, asyncio.Task[None]]:
        self._scans = {held: entry for held, entry in self._scans.items() if entry[0].session is session}
        last = None
        if wanted in self._scans:
            scan, task = self._scans[wanted]
            if not task.done() or (scan.complete and time.monotonic() - scan.began < REUSE * scan.work):
                return scan, task
            last = scan
        ended = [held for held, (_, task) in self._scans.items() if task.done()]
        if len(self._scans) - len(ended) >= MOST_RUNNING:
            raise busy("searches under way")
        if len(self._scans) >= MOST_KEPT:
            del self._scans[min(ended, key=lambda held: self._scans[held][0].asked_at)]
        scan = Scan(session, wanted, last)
        self._scans[wanted] = scan, asyncio.create_task(self._run(scan, bool(wanted.words)))
        return self._scans[wanted]

    async def _run(self, scan: Scan, impatient: bool) -> None:
        with suppress(RequestError):
            while not (scan.complete or (impatient and time.monotonic() - scan.asked_at > PATIENCE)):
                async with self._turn:
                    await asyncio.sleep(REST * await self._backend.quick(scan.step))
