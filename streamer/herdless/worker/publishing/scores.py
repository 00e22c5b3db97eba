"""Publishing scores and alerts. Items with news go first; merging long logs and rescoring after a refit can wait."""

from weakref import WeakKeyDictionary

import numpy as np

from herdless.worker.claims import ClaimedShard, ClaimedShards, Turns
from herdless.worker.context import Context
from herdless.worker.publishing.alert_audit import AlertAudit
from herdless.worker.publishing.budget import Budget
from herdless.worker.publishing.item_refresh import refresh_items
from herdless_models.arrays import Keys

STEP_ITEMS = 4000
LIVE_UPKEEP_ITEMS = 400
BACKLOG_SHARE, SWEEP_SHARE, MERGE_SHARE = 0.04, 0.1, 0.03
MERGE_INTERVAL = 1.0
"""The least seconds from one merge of stale logs to the next while events arrive."""


class ItemPublisher:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._sweep_turns = Turns()
        self._news, self._upkeep = Budget(), Budget()
        self._audit = AlertAudit(context)
        self._merged: WeakKeyDictionary[ClaimedShard, int] = WeakKeyDictionary()
        """The shard's `changes` when its stale set was last seen empty."""
        self._left_over: WeakKeyDictionary[ClaimedShard, Keys] = WeakKeyDictionary()
        """Of a sweep's page, the items that did not fit in one step."""

    async def step(self, shards: list[ClaimedShard]) -> bool:
        """Whether more can be done at once."""
        load, version = self.context.load, self.context.view.fit.version
        dirty = [shard for shard in shards if shard.dirty]
        if dirty and self._news.allows(BACKLOG_SHARE if load.backlog else 1):
            with self._news.spending():
                await self._publish_news(dirty)
        if any(shard.dirty for shard in shards) and (load.idle or load.backlog):
            return not load.backlog

        unswept = self._audit.passed([shard for shard in shards if shard.table.state.swept != version])
        stale = [shard for shard in shards if self._merged.get(shard) != shard.table.state.changes]
        share, interval = (SWEEP_SHARE, 0) if unswept or load.idle else (MERGE_SHARE, MERGE_INTERVAL)
        if load.backlog or not (unswept or stale) or not self._upkeep.allows(load.share(share), interval):
            return False
        size = STEP_ITEMS if load.idle else LIVE_UPKEEP_ITEMS
        with self._upkeep.spending():
            # A sweep merges every log too.
            if unswept:
                await self._sweep(self._sweep_turns.next(unswept), size, version)
            else:
                await self._merge_stale(stale, size)
        return True

    async def _publish_news(self, dirty: list[ClaimedShard]) -> None:
        shards = ClaimedShards(self.context, dirty)
        await refresh_items(shards, *shards.sample("dirty", -(-STEP_ITEMS // len(dirty))))

    async def _merge_stale(self, stale: list[ClaimedShard], size: int) -> None:
        shards = ClaimedShards(self.context, stale)
        keys, sizes = shards.sample("stale", -(-size // len(stale)))
        self._merged.update(
            {shard: shard.table.state.changes for shard, left in zip(stale, sizes, strict=True) if not left}
        )
        if len(keys):
            await refresh_items(shards, keys)

    async def _sweep(self, shard: ClaimedShard, size: int, version: int) -> None:
        shards, keys = ClaimedShards(self.context, [shard]), self._left_over.get(shard, np.zeros(0, np.uint64))
        if not len(keys) and (page := shards.next_page("about", size, version)):
            keys = np.unique(page[0])
        if len(keys):
            swept = shard.table.state.swept
            resend_after = swept if swept <= shard.inherited_fit else None
            self._left_over[shard] = await refresh_items(shards, keys, resend_after=resend_after)
