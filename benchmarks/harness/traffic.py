"""Live events at a steady rate, and the delay until a subscriber sees each rating in its item's count."""

import asyncio
import gc
import time
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from benchmarks.harness.broker import Broker, send_batch
from benchmarks.harness.report import Figures
from benchmarks.harness.workload import Events, encode

TICK = 0.01
WARMING, DRAINING = 3, 2
"""Seconds of traffic before the clock starts, and of waiting for the last counts. One that is later counts as then."""


@dataclass
class Traffic:
    """It sends `events` in order, from the `sent`-th on. They carry no time, and so take the record's."""

    broker: Broker
    source: str
    events: Events
    sent: int
    output: str
    count_in: Callable[[bytes, bytes], tuple[str, int] | None]
    """From the key and value of an output's record, an item's id and its count of ratings."""
    counts_edits: bool
    used: Callable[[], Figures]
    """Running totals, whose rates are wanted."""

    def run(self, rate: int, seconds: int) -> Figures:
        """The rates of the totals, and the delays' percentiles in milliseconds."""
        per_tick, first = max(1, round(rate * TICK)), self.sent
        self.sent += per_tick * round((WARMING + seconds) / TICK)
        ticks = [encode(part) for part in self.events[first : self.sent].drop("timestamp").iter_slices(per_tick)]
        received: list[tuple[float, bytes, bytes]] = []
        # The subscriber keeps every record, and a full collection would be counted as delay.
        gc.disable()
        try:
            rates = asyncio.run(self._send(ticks, seconds, received))
        finally:
            gc.enable()
        ratings = self.events.head(self.sent).with_columns(due=(pl.int_range(pl.len()) - first) // per_tick * TICK)
        delays = self._delays(ratings.drop_nulls("rating"), received, WARMING + seconds + DRAINING)
        return rates | {"rate": rate} | {f"p{percent}": 1000 * delays.quantile(percent / 100) for percent in (50, 99)}

    async def _send(self, ticks: list[dict[str, list[bytes]]], seconds: int, received: list) -> Figures:
        ends = self.broker.ends(self.output)
        async with self.broker.producer() as producer, self.broker.subscriber(ends) as consumer:

            async def listen() -> None:
                while True:
                    batches, now = await consumer.getmany(timeout_ms=100), time.time() - began
                    received.extend((now, record.key, record.value) for own in batches.values() for record in own)

            async def used_at(moment: float) -> Figures:
                await asyncio.sleep(began + moment - time.time())
                return await asyncio.to_thread(self.used)

            began, sent = time.time() + 0.5, []
            listening, totals = (
                asyncio.create_task(listen()),
                asyncio.gather(*map(used_at, (WARMING, WARMING + seconds))),
            )
            for turn, kinds in enumerate(ticks):
                await asyncio.sleep(began + turn * TICK - time.time())
                for kind, values in kinds.items():
                    if values:
                        sent.append(await send_batch(producer, f"{self.source}.{kind}", turn, values))
            await asyncio.gather(*sent, asyncio.sleep(DRAINING))
            listening.cancel()
        before, after = await totals
        return {name: (total - before[name]) / seconds for name, total in after.items()}

    def _delays(self, ratings: Events, received: list[tuple[float, bytes, bytes]], end: float) -> pl.Series:
        """For each rating on the clock, from when it was `due` to be sent until its item's count was that high."""
        if not self.counts_edits:
            ratings = ratings.unique(["user", "item"], keep="first", maintain_order=True)
        ratings = ratings.with_columns(count=pl.int_range(1, pl.len() + 1).over("item")).filter(
            pl.col("due") >= WARMING
        )
        seen = [(now, int(found[0][1:]), found[1]) for now, *record in received if (found := self.count_in(*record))]
        counts = pl.DataFrame(seen, {"seen": pl.Float64, "item": pl.Int64, "count": pl.Int64}, orient="row")
        first = counts.group_by("item", "count").agg(pl.col("seen").min()).sort("count")
        matched = ratings.sort("count").join_asof(
            first, on="count", by="item", strategy="forward", check_sortedness=False
        )
        return matched["seen"].fill_null(end) - matched["due"]
