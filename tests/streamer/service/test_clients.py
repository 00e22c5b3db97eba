from contextlib import closing

import pytest

from herdless.streamer.errors import UnreachableError
from herdless.streamer.service import clients
from herdless.streamer.settings.service import ConnectionSettings
from herdless.streamer.stack.ports import free_port


@pytest.mark.parametrize("client", [clients.admin, clients.producer, clients.consumer])
def test_an_absent_kafka_is_reported_without_waiting_for_the_timeout(client, monkeypatch):
    for kind in "KafkaAdminClient", "KafkaProducer", "KafkaConsumer":
        monkeypatch.setattr(clients, kind, lambda **_: pytest.fail("kafka-python would try again until its timeout"))
    settings = ConnectionSettings(f"127.0.0.1:{free_port()}, 127.0.0.1:{free_port()}")
    with pytest.raises(UnreachableError, match=r"cannot reach Kafka at .*refused.*herdless up"):
        client(settings)


def test_one_broker_that_answers_is_enough(kafka):
    with closing(clients.admin(ConnectionSettings(f"127.0.0.1:{free_port()},{kafka.address}"))) as admin:
        assert [broker["port"] for broker in admin.describe_cluster()["brokers"]] == [kafka.port]
