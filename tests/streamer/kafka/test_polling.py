import asyncio
import secrets
from contextlib import closing

from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import Fetcher

from herdless.kafka import clients
from herdless.kafka.cluster import Cluster, NewTopic
from herdless.kafka.polling import PollingConsumer
from herdless.settings.service import ConnectionSettings


def test_a_slow_broker_serves_every_caller_and_has_one_request_of_each(kafka, monkeypatch):
    connection, topic = ConnectionSettings(kafka=kafka.address), f"polling{secrets.token_hex(4)}"
    places, fetch, asked = [TopicPartition(topic, number) for number in range(3)], Fetcher._proc_fetch_request, []

    async def take_turns():
        answering = asyncio.Event()

        async def slow(fetcher, assignment, node, request):
            asked.append(request)
            await answering.wait()
            return await fetch(fetcher, assignment, node, request)

        monkeypatch.setattr(Fetcher, "_proc_fetch_request", slow)
        async with PollingConsumer(bootstrap_servers=kafka.address) as consumer:
            consumer.assign(places)
            await consumer._client.force_metadata_update()
            for place in places:
                consumer.seek(place, 0)
            for place in places * 4:
                await consumer.poll([place], 0.01)
            assert len(asked) == len(places)
            answering.set()
            await asyncio.wait(consumer._requests)
            return {record.value for records in (await consumer.getmany()).values() for record in records}

    with closing(Cluster(connection)) as cluster, closing(clients.producer(connection)) as producer:
        cluster.create({topic: NewTopic(3, 1, {})})
        cluster.wait_for([topic])
        for number in range(3):
            producer.send(topic, b"%d" % number, partition=number).get(60)
    assert asyncio.run(take_turns()) == {b"0", b"1", b"2"}
