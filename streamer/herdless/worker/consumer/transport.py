"""Faust's Kafka transport, changed to deliver rounds. Faust's private parts are used here alone.

Faust's own path costs tens of microseconds per record, acknowledges a record whose agent raised, reads aborted
transactions, and resets a lost offset without a word. Here the agents say which offsets they need, so what Faust
acknowledges or drops in a rebalance has no bearing on what is counted.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Protocol, cast

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import KafkaError, OffsetOutOfRangeError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from herdless.errors import HerdlessError
from herdless.kafka.brokers import spare_from_hanging
from herdless.kafka.fetched_records import Allowance, allowance, install_record_reader
from herdless.kafka.polling import PollingConsumer
from herdless.worker.consumer.rounds import Fetch, Round, Stage
from herdless.worker.health import Health

DELAY, PACE = 0.19, 0.12
"""Seconds within which an event that has just missed a round should be published, and the least between two rounds.

A round costs much the same for one event as for hundreds, so they are as few as that allows.
"""
PATIENCE = 0.25
"""Seconds for which a turn waits for a slow broker, and after which a round that has failed is tried again."""
ROUND_BYTES = 5 << 20
ROUND_RECORDS = 24_000
COMMIT_INTERVAL = 2.0


class Host(Protocol):
    """The worker, as the transport sees it."""

    stages: list[Stage]
    health: Health
    consumer_options: dict[str, Any]

    @property
    def alone(self) -> bool:
        """Whether it has every shard."""

    def can_work(self) -> bool: ...

    def observe(self, stage: Stage, fetches: Mapping[TopicPartition, Fetch]) -> None:
        """These have been fetched for the stage's turn."""

    def release(self, stage: Stage) -> None:
        """The stage has no partition on this worker."""

    def stop(self, error: BaseException | None = None) -> None: ...


class _Thread(driver.AIOKafkaConsumerThread):
    consumer: _Consumer
    _committing: asyncio.Task[None] | None = None
    _committed: dict[TopicPartition, int] | None = None

    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        consumer = PollingConsumer(
            **self.consumer.host.consumer_options,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_bytes=3 << 20,
            max_partition_fetch_bytes=1 << 20,
            metadata_max_age_ms=5000,
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=20_000,
            request_timeout_ms=30_000,
        )
        spare_from_hanging(consumer._client)
        return consumer

    async def keep_membership(self) -> None:
        """After an error, such as a denied permission, aiokafka does not try to join again until it has been raised."""
        consumer = self._ensure_consumer()
        consumer.stay_in_group()
        group = consumer._coordinator
        tasks = group._heartbeat_task, group._commit_refresh_task
        if any(task and task.done() and not task.cancelled() and task.exception() for task in tasks):
            # Only joining again starts these afresh.
            group.request_rejoin()
        group.check_errors()

    async def on_thread_stop(self) -> None:
        # aiokafka lets the cancellation of its own fetches escape, if it is stopped while Kafka is down.
        with suppress(asyncio.CancelledError):
            await super().on_thread_stop()

    async def fetch(self, positions: dict[TopicPartition, int]) -> dict[TopicPartition, Fetch]:
        """What these partitions hold now, up to a round's worth. Runs in the consumer's thread."""
        consumer = self._ensure_consumer()
        await self.keep_membership()
        assignment = consumer._subscription.subscription.assignment
        states = {partition: assignment.state_value(partition) for partition in assignment.tps & positions.keys()}
        if not (states and assignment.active):
            return {}
        for partition, state in states.items():
            if not state.has_valid_position or state.position != positions[partition]:
                consumer.seek(partition, positions[partition])
        allowance.set(left := Allowance(ROUND_RECORDS, ROUND_BYTES, dict.fromkeys(states, 0)))
        records = await consumer.getmany(*states)
        if assignment.active and not left.spent:
            await consumer.poll(states, PATIENCE)
            for partition, more in (await consumer.getmany(*states)).items():
                records.setdefault(partition, []).extend(more)
        if not assignment.active:
            return {}
        return {
            place: Fetch(
                positions[place],
                state.position,
                max(state.lso or 0, state.position),
                records.get(place, []),
                left.sizes[place],
            )
            for place, state in states.items()
        }

    async def commit_for_lag_tools(self, positions: dict[TopicPartition, int]) -> None:
        """Runs in the consumer's thread. Nothing of ours reads these offsets, so a failure does not matter."""
        consumer = self._ensure_consumer()
        owned = {place: positions[place] for place in consumer.assignment() & positions.keys()}

        async def commit() -> None:
            with suppress(KafkaError):
                await consumer.commit(owned)
                self._committed = owned

        if owned and owned != self._committed and (self._committing is None or self._committing.done()):
            self._committing = asyncio.create_task(commit())


class _Consumer(driver.Consumer):
    host: Host
    _thread: _Thread

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def perform_seek(self) -> None:
        """Each fetch seeks for itself."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would warn that it sees no acknowledgements."""

    async def _drain_messages(self, service: Any) -> None:
        commit_at = 0.0
        while not (self.should_stop or service.should_stop):
            try:
                with self.host.health.watching("Consumer"):
                    if self.app.rebalancing:
                        await self._thread.call_thread(self._thread.keep_membership)
                        await asyncio.sleep(0.02)
                        continue
                    if time.monotonic() > commit_at:
                        await self._thread.call_thread(self._thread.commit_for_lag_tools, self._positions())
                        commit_at = time.monotonic() + COMMIT_INTERVAL
                    await self._round()
                    continue
                await asyncio.sleep(PATIENCE)
            except HerdlessError as error:
                return self.host.stop(error)
            except asyncio.CancelledError:
                # Faust would take a stop during a rebalance for a crash.
                return

    async def _round(self) -> None:
        """Pass what has arrived through the agents, and leave them the time until the next round for what can wait."""
        began = time.monotonic()
        busy, behind = await self._turns(fetching=True)
        # Among several workers, an event may wait for a round at each stage.
        waits = 1 if self.host.alone else len(self.host.stages)
        next_round = began + max(PACE, DELAY - (time.monotonic() - began)) / waits
        while busy:
            busy, _ = await self._turns(fetching=False)
            if behind or time.monotonic() > next_round:
                break
        if not behind:
            await asyncio.sleep(next_round - time.monotonic())

    async def _turns(self, *, fetching: bool) -> tuple[bool, bool]:
        """Give each agent its turn. Says whether any has more to do at once, and whether any has more to fetch.

        A turn ends before the next fetch, which is the back pressure. That fetch brings what the agent has just sent,
        so an event passes all three within one round.
        """
        rebalances, assigned = self.app.rebalancing_count, self.assignment()
        busy = behind = False
        for stage in self.host.stages if self.host.can_work() else ():
            partitions = sorted(TopicPartition(*place) for place in assigned if place.topic in stage.topics)
            fetches = await self._fetch(stage) if fetching else {}
            # Faust drops what it is handed during a rebalance, and the turn would never end.
            if self.app.rebalancing or self.app.rebalancing_count != rebalances:
                return False, False
            if not partitions:
                self.host.release(stage)
                continue
            behind |= any(fetch.start < fetch.stop for fetch in fetches.values()) and any(
                fetch.stop < fetch.end for fetch in fetches.values()
            )
            await self.callback(_Delivery(turn := Round(partitions, fetches), self.app.consumer_generation_id))
            # A rebalance empties Faust's queues, and so ends the wait.
            while not turn.done.done() and self.app.rebalancing_count == rebalances:
                await asyncio.wait([turn.done], timeout=PATIENCE)
            busy |= turn.done.done() and turn.done.result()
        return busy, behind

    def _positions(self) -> dict[TopicPartition, int]:
        return {place: offset for stage in self.host.stages for place, offset in stage.positions().items()}

    async def _fetch(self, stage: Stage) -> dict[TopicPartition, Fetch]:
        try:
            fetches = await self._thread.call_thread(self._thread.fetch, stage.positions())
        except OffsetOutOfRangeError as error:
            raise _lost(*error.args[0].popitem()) from None
        self.host.observe(stage, fetches)
        return cast(dict[TopicPartition, Fetch], fetches)


class _Delivery(Message):
    def __init__(self, round_: Round, generation: int) -> None:
        place = round_.partitions[0]
        super().__init__(
            place.topic, place.partition, 0, time.time(), 0, None, None, None, None, generation_id=generation
        )
        self.round = round_


def crashed(app: faust.App) -> bool:
    """Faust keeps running when its consumer's thread has died."""
    return bool(app.crashed or cast(_Consumer, app.consumer)._thread.crashed)


def round_of(event: faust.EventT[Any]) -> Round:
    assert isinstance(event.message, _Delivery)
    return event.message.round


def install(app: faust.App, host: Host) -> None:
    """Call before declaring agents."""
    install_record_reader()
    transport = driver.Transport(app.conf.broker_consumer, app, loop=app.loop)
    transport.Consumer = type("Consumer", (_Consumer,), {"host": host})  # type: ignore[misc]
    app.transport = transport


def _lost(place: TopicPartition, offset: int) -> HerdlessError:
    return HerdlessError(
        f"Kafka no longer holds offset {offset} of {place.topic}, partition {place.partition}, which the tables need. "
        "Going on would skip events. Run `herdless rebuild`, which says what it can restore."
    )
