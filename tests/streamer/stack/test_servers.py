import asyncio
import socket
import ssl

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.admin import NewTopic
from kafka.errors import KafkaError
from redis import AuthenticationError, Redis, RedisCluster

from herdless.errors import HerdlessError
from tests.support.processes import listening
from tests.support.redis_cluster import redis_cluster
from tests.support.secure_servers import MECHANISMS, PASSWORD, USERNAME, secure_kafka, secure_redis
from tests.support.servers import running_kafka, running_redis

CODECS = ["gzip", "snappy", "lz4", "zstd"]


def create_topic(address, name, **security):
    admin = KafkaAdminClient(bootstrap_servers=address, **security)
    admin.create_topics([NewTopic(name, 1, 1)])
    admin.close()


def test_kafka_takes_transactions_in_every_codec_and_hides_aborted_ones(kafka):
    topic = "stack-codecs"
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


def test_servers_listen_only_on_loopback(kafka, redis_server):
    assert [host for host, _ in listening(kafka.pid)] == ["127.0.0.1"] * 2
    assert listening(redis_server.pid) == {("127.0.0.1", redis_server.port)}


def test_kafka_keeps_records_through_a_kill_in_a_folder_with_an_odd_name(tmp_path):
    with running_kafka(tmp_path / "Zoë's data: #1, 2") as server:
        create_topic(server.address, "kept")
        producer = KafkaProducer(bootstrap_servers=server.address)
        producer.send("kept", b"before").get(60)
        producer.close()
        server.kill()
        assert not server.running
        server.start()
        consumer = KafkaConsumer(
            "kept", bootstrap_servers=server.address, auto_offset_reset="earliest", consumer_timeout_ms=60_000
        )
        assert next(consumer).value == b"before"
        consumer.close()
        assert (server.folder / "data" / "kept-0").is_dir()


def test_redis_keeps_writes_through_a_kill_and_never_evicts(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "xx_YY.UTF-8")
    with running_redis(tmp_path / "Zoë's data: #1, 2") as server, Redis.from_url(server.url) as client:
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


def test_secure_kafka_takes_each_mechanism_and_no_wrong_password(tmp_path):
    with secure_kafka(tmp_path) as (server, fields):
        security = {
            "security_protocol": "SASL_SSL",
            "ssl_context": ssl.create_default_context(cafile=fields["kafka_ca_file"]),
            "sasl_plain_username": USERNAME,
        }
        for mechanism in MECHANISMS:
            create_topic(server.address, mechanism, sasl_mechanism=mechanism, sasl_plain_password=PASSWORD, **security)
        wrong = {"sasl_mechanism": "PLAIN", "sasl_plain_password": "wrong", "bootstrap_timeout_ms": 2000}
        with pytest.raises(KafkaError):
            create_topic(server.address, "refused", **wrong, **security)


def test_secure_redis_needs_its_password(tmp_path):
    with secure_redis(tmp_path) as (server, fields):
        trust = {"ssl_ca_certs": fields["redis_ca_file"], "retry": None}
        assert Redis.from_url(server.url, password=PASSWORD, **trust).ping()
        with pytest.raises(AuthenticationError):
            Redis.from_url(server.url, **trust).dbsize()


def test_redis_cluster_spreads_keys_over_three_nodes_on_loopback(tmp_path):
    with redis_cluster(tmp_path) as nodes, RedisCluster.from_url(nodes[0].url) as client:
        for number in range(30):
            client.set(f"key-{number}", number)
        sizes = [Redis.from_url(node.url).dbsize() for node in nodes]
        assert sum(sizes) == 30 and min(sizes) > 0
        assert [host for node in nodes for host, _ in listening(node.pid)] == ["127.0.0.1"] * 6
