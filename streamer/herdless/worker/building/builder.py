"""Filling a generation that no worker uses yet, with the workers' own agents."""

import asyncio
from collections.abc import Callable

import numpy as np
from aiokafka import TopicPartition

from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.rules import UserEvents
from herdless.events.batches import Catalog, Choices, Events, Ratings
from herdless.tables.histories import drop_names, unpack_users
from herdless.tables.reader import PAGE
from herdless.tables.writes import Writes
from herdless.worker.agents.categories import CategoryRegister
from herdless.worker.agents.ingest import Ingest
from herdless.worker.agents.items import ItemAgent
from herdless.worker.agents.routing import route
from herdless.worker.agents.users import UserAgent
from herdless.worker.building.inputs import InputReader
from herdless.worker.building.loopback import Loopback
from herdless.worker.claims import ClaimedShards
from herdless.worker.consumer.rounds import Round
from herdless.worker.publishing.item_refresh import refresh_items


class Builder:
    """Call `open`, then `load` and `catch_up` in any order, then `derive` and `finish`."""

    def __init__(self, context: Loopback, inputs: InputReader, say: Callable[[str], None]) -> None:
        self.context, self.tables, self._inputs, self._say = context, context.tables, inputs, say
        self._ingest, self._users, self._items = Ingest(context), UserAgent(context), ItemAgent(context)
        self._categories = CategoryRegister(self.tables.control, context.settings.worker.max_categories)

    async def open(self) -> None:
        for agent in self._users, self._items:
            await agent.process(self.context.take(agent.topic))

    async def load(self, events: Events | UserEvents | Descriptions) -> None:
        """Add what is not on the inputs. It is in the tables after the next `catch_up` or `derive`."""
        if isinstance(events, Ratings | Choices | Catalog | Descriptions):
            self._categories.note(events.category)
        self.context.append(route(self.tables, [events]))
        await self._apply(everything=False)

    async def catch_up(self) -> None:
        """With all that the inputs hold now."""
        ends = await self.context.ends(self._ingest.topics)
        partitions = [TopicPartition(*place) for place in sorted(ends)]
        await self._ingest.process(Round(partitions, {}))
        while left := sum(max(0, ends[place] - offset) for place, offset in self._ingest.positions().items()):
            if left > PAGE:
                self._say(f"reading the inputs, {left:,} records to go")
            await self._ingest.process(Round(partitions, await self._inputs.fetch(self._ingest.positions())))
            await self._apply(everything=False)
        await self._apply(everything=True)

    async def derive(self) -> None:
        """Merge the logs and fill the directory, so that the API can answer from the first moment."""
        await self._apply(everything=True)
        self.context.view.refresh()
        for shard in self._items.claimed.values():
            shards = ClaimedShards(self.context, [shard])
            for page, _ in shards.scan("about", 4 * PAGE):
                keys = np.unique(page)
                while len(keys):
                    keys = await refresh_items(shards, keys)

    def finish(self) -> None:
        """Leave the shards at the start of internal topics that are empty, with all their keys yet to be published."""
        for shard in self._users.claimed.values():
            shards = ClaimedShards(self.context, [shard])
            for keys, blobs in shards.scan("facts", PAGE):
                if drop_names(writes := Writes(), unpack_users(keys, blobs)):
                    shards.commit(writes)
        for agent in self._users, self._items:
            shards = ClaimedShards(self.context, agent.claimed.values())
            for table in shards:
                table.state.offset, table.state.published, table.state.high_water = 0, -1, []
            shards.commit()

    async def _apply(self, *, everything: bool) -> None:
        """Unless `everything`, an agent waits for a large batch, which loads and stores each key less often."""
        for agent in self._users, self._items:
            if self.context.waiting_bytes(agent.topic) > (0 if everything else agent.gather_bytes):
                await agent.process(self.context.take(agent.topic))
        # The consumer's next fetch is sent meanwhile.
        await asyncio.sleep(0)
