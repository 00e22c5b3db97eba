import secrets
from contextlib import closing

import pytest
from kafka import TopicPartition
from kafka.errors import MessageSizeTooLargeError

from herdless.events.times import now
from herdless.kafka import clients
from herdless.kafka.bulk import send_all
from herdless.kafka.cluster import Cluster, NewTopic
from herdless.settings.service import ConnectionSettings

LIMIT = 20_000


@pytest.fixture
def narrow(kafka):
    """A connection, and a topic that takes batches of at most LIMIT bytes."""
    connection, topic = ConnectionSettings(kafka=kafka.address), f"bulk{secrets.token_hex(4)}"
    with closing(Cluster(connection)) as cluster:
        cluster.create({topic: NewTopic(1, 1, {"max.message.bytes": str(LIMIT)})})
        cluster.wait_for([topic])
        yield connection, topic
        cluster.delete([topic])


def send(connection, topic, records, batch_size):
    with closing(clients.producer(connection, batch_size=batch_size)) as producer:
        producer.partitions_for(topic)
        for receipt in send_all(producer, topic, 0, records):
            receipt.wait()


@pytest.mark.parametrize("batch_size", [LIMIT // 2, 3 * LIMIT], ids=["that fit", "that must be split"])
def test_batches_arrive_once_and_in_order(narrow, batch_size):
    connection, topic = narrow
    records = [(b"%0100d" % number, now() // 1000 - number) for number in range(1000)]
    send(connection, topic, records, batch_size)
    with closing(clients.consumer(connection, auto_offset_reset="earliest", consumer_timeout_ms=20_000)) as consumer:
        consumer.assign([place := TopicPartition(topic, 0)])
        assert consumer.end_offsets([place])[place] == len(records)
        assert [(record.value, record.timestamp) for _, record in zip(records, consumer, strict=False)] == records


def test_a_refused_record_among_accepted_ones_raises(narrow):
    values = [b"small", b"small", b"x" * 2 * LIMIT, b"small"]
    with pytest.raises(MessageSizeTooLargeError):
        send(*narrow, [(value, now() // 1000) for value in values], 3 * LIMIT)
