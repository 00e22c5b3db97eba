"""Publishing recommendations: for users with news first, then for idle users after each refit."""

import time

import msgspec
import numpy as np

from herdless.engine.facts.users import Users
from herdless.events.texts import keys_of
from herdless.kafka.producer import Record
from herdless.tables.control import HURRY, REFIT_COMING
from herdless.tables.histories import drop_names, unpack_users
from herdless.tables.users import Published, put_statistics
from herdless.tables.writes import Writes
from herdless.worker.claims import ClaimedShard, ClaimedShards, Turns
from herdless.worker.context import Context
from herdless.worker.publishing.budget import Budget
from herdless_models.arrays import Ints, Keys, pick

LIVE_INTERVAL = 0.4
"""Seconds from one step to the next while events arrive."""
LIVE_STEP, IDLE_STEP = 1000, 3000
"""Users at a time. Small while events arrive, so that scores are not kept waiting."""
SLICE_USERS = 1000
"""Lists are made and encoded so many at a time, while their objects are still in the processor's cache."""
STEP_FACTS = 50_000
LIVE_SHARE, BACKLOG_SHARE = 0.3, 0.02
BACKFILL_EVENTS = 50_000
MAX_HOLD = 60.0

_encode = msgspec.json.Encoder().encode


class UserPublisher:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._news_turns, self._sweep_turns = Turns(), Turns()
        self._budget = Budget()
        self._facts_per_user = 1000.0
        self._sweep_at = 0.0
        self._held_since: float | None = None

    async def step(self, shards: list[ClaimedShard]) -> bool:
        """Whether more can be done at once."""
        load, ready_version = self.context.load, self.context.view.ready_version
        if self._refit_coming():
            return False
        dirty = [shard for shard in shards if shard.dirty]
        hurry = HURRY in self.context.flags
        may_sweep = ready_version and not load.backlog and (hurry or time.monotonic() >= self._sweep_at)
        unswept = [shard for shard in shards if may_sweep and shard.table.state.swept != ready_version]
        share = BACKLOG_SHARE if load.backlog else load.share(LIVE_SHARE)
        if not ((dirty or unswept) and self._budget.allows(share, 0 if load.idle else LIVE_INTERVAL)):
            return False
        size = max(1, min(IDLE_STEP if load.idle else LIVE_STEP, int(STEP_FACTS / self._facts_per_user)))
        with self._budget.spending():
            if dirty:
                some = ClaimedShards(self.context, [self._news_turns.next(dirty)] if load.idle else dirty)
                await self._refresh(some, *some.sample("dirty", -(-size // len(some.claimed))))
            # While users with news keep coming, idle ones must still get their turn.
            if unswept and not (dirty and load.idle):
                await self._sweep(ClaimedShards(self.context, [self._sweep_turns.next(unswept)]), size, ready_version)
        return True

    def _refit_coming(self) -> bool:
        """After a backfill, lists made from the old model would all be made again within seconds."""
        view = self.context.view
        outgrown = view.states.events > max(2 * view.fit.events, view.fit.events + BACKFILL_EVENTS)
        held = self._held_since is not None
        if not (
            REFIT_COMING in self.context.flags
            or (outgrown and not view.fit.failure)
            or (held and not view.ready_version)
        ):
            self._held_since = None
            return False
        self._held_since = self._held_since or time.monotonic()
        return time.monotonic() - self._held_since < MAX_HOLD

    async def _sweep(self, shard: ClaimedShards, size: int, ready_version: int) -> None:
        if page := shard.next_page("statistics", size, ready_version):
            keys = np.unique(page[0][Published.unpack(page[1]).fit != ready_version])
            self._sweep_at = time.monotonic() + len(keys) / self.context.settings.worker.refresh_rate
            if len(keys):
                await self._refresh(shard, keys)

    async def _refresh(self, shard: ClaimedShards, keys: Keys, waiting: list[int] | None = None) -> None:
        """Derive and store these users' statistics, and publish their lists.

        `waiting` is the size of the dirty set, for users with news. Idle users get only a list that may have changed.
        """
        facts, statistics = shard.read(keys, "facts", "statistics")
        users, writes = unpack_users(keys, facts), Writes()
        self._facts_per_user = max(1, len(users.facts) / max(1, len(keys)))
        version = shard.next_version()
        activity = users.activity()
        active = np.flatnonzero(activity.lengths)
        rows, records = self._tombstones(users, np.flatnonzero(activity.lengths == 0), writes)
        stored = Published.unpack(statistics)
        held_id = stored.list_id * (stored.fit > max(held.inherited_fit for held in shard.claimed.values()))
        for first in range(0, len(active), SLICE_USERS):
            some = active[first : first + SLICE_USERS]
            lists, derived = self.context.view.recommender().recommend(activity.take(some))
            ids = keys_of([record.recommendation_id for record in lists])
            put_statistics(
                writes, keys[some], derived, Published(np.full(len(ids), self.context.view.ready_version), ids)
            )
            due = np.flatnonzero((ids != held_id[some]) | (waiting is not None))
            rows += some[due].tolist()
            for record in pick(lists, due):
                record.version = version
                records.append((record.user_id.encode(), _encode(record), None))
            del lists
        before = Writes()
        if waiting is None:
            # After a crash between sending and storing, the stored id would not be that of the topic's list.
            before.add("dirty", keys[rows])
            writes.remove("dirty", keys[rows])
        await shard.send({"recommendations": (keys[rows], records)}, before)
        if waiting is not None:
            shard.drain(writes, waiting, keys)
        shard.commit(writes)

    def _tombstones(self, users: Users, gone: Ints, writes: Writes) -> tuple[list[int], list[Record]]:
        """For users with nothing that stands. Of those with no facts at all, even the name is then dropped."""
        rows = [row for row in gone.tolist() if users.names[row]]
        if len(gone):
            writes.delete("statistics", users.keys[gone])
            drop_names(writes, users)
        return rows, [(users.names[row].encode(), None, None) for row in rows]
