import asyncio
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from herdless.worker.consumer.transport import _Consumer


@pytest.mark.parametrize("rebalancing", [False, True])
def test_no_turn_is_handed_to_faust_during_a_rebalance_when_it_would_be_dropped(rebalancing):
    handed = []

    async def callback(delivery):
        handed.append(delivery)
        delivery.round.done.set_result(False)

    consumer = SimpleNamespace(
        app=SimpleNamespace(rebalancing=rebalancing, rebalancing_count=2, consumer_generation_id=2),
        host=SimpleNamespace(stages=[SimpleNamespace(topics=["users"])], can_work=lambda: True),
        assignment=lambda: {TopicPartition("users", 0)},
        callback=callback,
    )
    asyncio.run(_Consumer._turns(consumer, fetching=False))
    assert len(handed) == (0 if rebalancing else 1)
