"""Bad records and a slow Redis may slow a worker, but neither stops it nor fills its memory."""

import json
import urllib.request
from contextlib import closing

import pytest
from confluent_kafka import Producer
from kafka import KafkaProducer
from prometheus_client.parser import text_string_to_metric_families

from tests.chaos.runs import stage

pytestmark = pytest.mark.service

FLOOD = 50_000
MEGABYTE = 1 << 20


class RawHeaderName(str):
    """Kafka does not check that a header's name is UTF-8, and clients in C send whatever they are given."""

    def encode(self, *_):
        return b"caf\xe9"


def rating(user, **more):
    return json.dumps({"user_id": f"u{user}", "item_id": "lamp", "rating": 4} | more).encode()


def produce(rig, values, **options):
    producer = Producer({"bootstrap.servers": rig.connection.kafka, "queue.buffering.max.messages": 0} | options)
    topic = rig.connection.topic("ratings")
    for value in values:
        producer.produce(topic, value)
    assert not producer.flush(120)


def count(rig):
    return rig.latest("scores").get("lamp", {}).get("count", 0)


def dead_letter_metric(worker):
    with urllib.request.urlopen(f"{worker.url}/metrics", timeout=60) as page:
        families = text_string_to_metric_families(page.read().decode())
    return sum(sample.value for f in families for sample in f.samples if sample.name == "herdless_dead_letters_total")


def test_bad_records_do_not_hold_up_good_ones(tmp_path, kafka):
    with stage(tmp_path, kafka, shards=1) as (rig, _, _):
        worker = rig.add_worker()
        rig.wait_until_ready()
        bad = [b'{"user_id": %d' % n for n in range(FLOOD)]
        produce(rig, [record for n in range(100) for record in (*bad[n::100], rating(n))])
        # Some kilobytes on the wire, and more than the dead letters' topic takes once inflated.
        bloated = rating(0, padding=" " * 70 * MEGABYTE)
        produce(rig, [bloated, rating(100)], **{"compression.type": "zstd", "message.max.bytes": 100 * MEGABYTE})
        for first, codec in (101, None), (104, "gzip"):
            with closing(KafkaProducer(bootstrap_servers=kafka.address, compression_type=codec, linger_ms=5000)) as odd:
                for user, headers in enumerate([[], [(RawHeaderName(), b"")], []], first):
                    odd.send(rig.connection.topic("ratings"), rating(user), headers=headers)
                odd.flush()
        produce(rig, [rating(107)])

        rig.catch_up()
        assert count(rig) == 108
        *letters, cut = rig.records("dead-letters")
        assert {letter.value for letter in letters} == set(bad)
        assert bloated.startswith(cut.value)
        assert "truncated" in dict(cut.headers)
        rig.wait_for(lambda: dead_letter_metric(worker) == FLOOD + 1, "the metrics to show the flood")


def test_neither_a_slow_redis_nor_compression_fills_memory(tmp_path, kafka):
    events, padding = 2000, "x" * 189_000
    with stage(tmp_path, kafka, shards=1) as (rig, _, proxy):
        worker = rig.add_worker()
        rig.wait_until_ready()
        # The same ratings without padding, so that the compiled code is loaded before memory is first read.
        produce(rig, map(rating, range(500)))
        rig.catch_up()
        agents, control = worker.processes()[0], rig.reader.control
        sizes = [agents.memory_info().rss]

        def read():
            sizes.append(agents.memory_info().rss)
            return control.offsets().get((rig.connection.topic("ratings"), 0), 0) - 500

        proxy.delay(0.2)
        padded = (b'%b,"padding":"%b"}' % (rating(n % 500)[:-1], padding.encode()) for n in range(events))
        produce(rig, padded, **{"compression.type": "zstd"})
        began_at = read()
        assert rig.wait_for(lambda: (offset := read()) > began_at and offset, "slow progress") < events
        proxy.delay(0)
        rig.wait_for(lambda: read() == events, "the backlog to drain")
        rig.catch_up()
        assert count(rig) == 500
    assert max(sizes) - sizes[0] < events * len(padding) / 2
