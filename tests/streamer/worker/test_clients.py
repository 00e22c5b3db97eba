from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from herdless.errors import UnreachableError
from herdless.kafka import clients, cluster
from herdless.settings.service import ConnectionSettings
from herdless.stack.ports import free_port
from herdless.worker.health import Health


@pytest.mark.parametrize("client", [clients.admin, clients.producer, clients.consumer])
def test_an_absent_kafka_is_reported_without_waiting_for_the_timeout(client, monkeypatch):
    for kind in "KafkaAdminClient", "KafkaProducer", "KafkaConsumer":
        monkeypatch.setattr(clients, kind, lambda **_: pytest.fail("kafka-python would try again until its timeout"))
    settings = ConnectionSettings(f"127.0.0.1:{free_port()}, 127.0.0.1:{free_port()}")
    with pytest.raises(UnreachableError, match=r"cannot reach Kafka at .*refused.*herdless up"):
        client(settings)


def test_one_broker_that_answers_is_enough(kafka):
    with closing(clients.admin(ConnectionSettings(f"127.0.0.1:{free_port()},{kafka.address}"))) as admin:
        assert [broker["port"] for broker in admin.describe_cluster()["brokers"]] == [
            int(kafka.address.partition(":")[2])
        ]


def test_a_partition_without_a_leader_is_an_outage_and_stops_no_worker(context, monkeypatch):
    async def leaderless(_, partitions):
        return {-1: partitions}  # As the metadata has it while a broker that was paused is fenced.

    monkeypatch.setattr(KafkaAdminClient, "_async_get_leader_for_partitions", leaderless)
    monkeypatch.setattr(cluster, "FAILOVER_SECONDS", 0)
    health = Health()
    with health.watching("Items"):
        context.topics.ends(context.topics.inputs)
    assert "cannot reach Kafka" in health.trouble
