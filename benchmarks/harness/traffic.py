"""Live events at a steady rate, and the delay until a subscriber sees each rating in its item's score."""

import asyncio
import time
from dataclasses import dataclass, field

import polars as pl

from benchmarks.harness.broker import Broker, send_batch
from benchmarks.harness.service import decode_score
from benchmarks.harness.workload import Events, encode
from herdless.errors import HerdlessError

TICK = 0.01
DRAIN_SECONDS = 60


@dataclass
class Traffic:
    """`events` follow `earlier`, which the service has settled. They carry no time, and so take the record's."""

    broker: Broker
    source: str
    scores: str
    earlier: Events
    events: Events
    rate: int
    began: float = 0
    lateness: float = 0
    """The most seconds by which sending fell behind. It is part of the delays."""
    _received: list[tuple[float, bytes]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._per_tick = max(1, round(self.rate * TICK))
        self._ticks = [encode(part.drop("timestamp")) for part in self.events.iter_slices(self._per_tick)]
        self._ends = self.broker.ends(self.scores)
        self._ratings = (
            pl.concat([self.earlier, self.events])
            .with_columns(place=pl.int_range(pl.len()) - len(self.earlier))
            .drop_nulls("rating")
            .unique(["user", "item"], keep="first", maintain_order=True)
            .with_columns(count=pl.int_range(1, pl.len() + 1).over("item"))
            .filter(pl.col("place") >= 0)
        )

    async def run(self, began: float) -> None:
        """Send from the time `began` on, and return once the scores hold every rating."""
        self.began = began
        async with self.broker.producer() as producer, self.broker.subscriber(self._ends) as consumer:

            async def listen() -> None:
                while True:
                    batches, now = await consumer.getmany(timeout_ms=100), time.time()
                    self._received += [(now, record.value) for batch in batches.values() for record in batch]

            listening, sent = asyncio.create_task(listen()), []
            for turn, kinds in enumerate(self._ticks):
                await asyncio.sleep(began + turn * TICK - time.time())
                for kind, values in kinds.items():
                    if values:
                        sent.append(await send_batch(producer, f"{self.source}.{kind}", turn, values))
                self.lateness = max(self.lateness, time.time() - began - turn * TICK)
            await asyncio.gather(*sent)
            deadline = time.time() + DRAIN_SECONDS
            while True:
                await asyncio.sleep(2)
                if not self.delays()["delay"].has_nulls():
                    listening.cancel()
                    return
                if time.time() > deadline:
                    raise HerdlessError(f"some ratings were in no score {DRAIN_SECONDS} s after the last was sent")

    def delays(self) -> pl.DataFrame:
        """For each new rating, when it was `due` to be sent, and the `delay` until a score had that many ratings."""
        seen = [
            (now, int(score.item_id[1:]), sum(score.histogram))
            for now, value in self._received
            for score in [decode_score(value)]
        ]
        scores = pl.DataFrame(seen, {"seen": pl.Float64, "item": pl.Int64, "count": pl.Int64}, orient="row")
        first = scores.group_by("item", "count").agg(pl.col("seen").min()).sort("count")
        due = self.began + pl.col("place") // self._per_tick * TICK
        matched = self._ratings.sort("count").join_asof(
            first, on="count", by="item", strategy="forward", check_sortedness=False
        )
        return matched.select(due=due, delay=pl.col("seen") - due)
