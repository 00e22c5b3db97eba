import asyncio
import secrets
import socket

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from kafka import KafkaAdminClient
from kafka.admin import NewTopic
from redis import Redis, RedisCluster

from herdless.errors import HerdlessError
from tests.support.processes import listening
from tests.support.redis_nodes import redis_cluster
from tests.support.servers import running_redis

CODECS = ["gzip", "snappy", "lz4", "zstd"]


def create_topic(address, name):
    admin = KafkaAdminClient(bootstrap_servers=address)
    admin.create_topics([NewTopic(name, 1, 1)])
    admin.close()


def test_kafka_takes_transactions_in_every_codec_and_hides_aborted_ones(kafka):
    topic = f"codecs-{secrets.token_hex(4)}"
    create_topic(kafka.address, topic)

    async def round_trip():
        for codec in CODECS:
            options = {"compression_type": codec, "transactional_id": topic}
            async with AIOKafkaProducer(bootstrap_servers=kafka.address, **options) as producer:
                await producer.begin_transaction()
                await producer.send_and_wait(topic, b"aborted")
                await producer.abort_transaction()
                async with producer.transaction():
                    await producer.send_and_wait(topic, codec.encode() * 100)
        async with AIOKafkaConsumer(bootstrap_servers=kafka.address, isolation_level="read_committed") as consumer:
            consumer.assign([TopicPartition(topic, 0)])
            await consumer.seek_to_beginning()
            return [(await consumer.getone()).value for _ in CODECS]

    assert asyncio.run(asyncio.wait_for(round_trip(), 120)) == [codec.encode() * 100 for codec in CODECS]


def test_redis_keeps_writes_through_a_kill_and_never_evicts(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "xx_YY.UTF-8")
    with running_redis(tmp_path / "Zoë's data: #1, 2") as server, Redis.from_url(server.url) as client:
        assert listening(server.pid) == {("127.0.0.1", server.port)}
        client.set("key", "before")
        server.kill()
        server.start()
        assert client.get("key") == b"before"
        assert client.config_get("maxmemory-policy") == {"maxmemory-policy": "noeviction"}


def test_a_server_that_cannot_start_is_quoted(tmp_path):
    with running_redis(tmp_path) as server:
        server.stop()
        with (
            socket.create_server(("127.0.0.1", server.port)),
            pytest.raises(HerdlessError, match=r"(?s)Redis did not start.*server\.log.*in use"),
        ):
            server.start()


def test_redis_cluster_spreads_keys_over_three_nodes_on_loopback(tmp_path):
    with redis_cluster(tmp_path) as nodes, RedisCluster.from_url(nodes[0].url) as client:
        for number in range(30):
            client.set(f"key-{number}", number)
        sizes = [Redis.from_url(node.url).dbsize() for node in nodes]
        assert sum(sizes) == 30 and min(sizes) > 0
        assert [host for node in nodes for host, _ in listening(node.pid)] == ["127.0.0.1"] * 6
