"""Keys, partitioning, compression, transactions and order are the producer's business."""

import json
import random
import time
from contextlib import closing

import confluent_kafka
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, NewTopic
from kafka import KafkaProducer

from herdless.kafka.topics import Topics, create_topics
from tests.support.reference import Reference, messy_events
from tests.support.servers import wait_until

CODECS = ("gzip", "snappy", "lz4", "zstd")
NEVER_COUNTED = [{"user_id": f"ghost{n}", "item_id": "i0", "rating": 5, "timestamp": 1_600_000_000} for n in range(50)]


def confluent(site, **options):
    options = {name.replace("_", "."): value for name, value in options.items()}
    return confluent_kafka.Producer({"bootstrap.servers": site.connection.kafka, "log_level": 0} | options)


def send(producer, topic, events, key=lambda event: event["user_id"], **options):
    for event in events:
        producer.produce(topic, json.dumps(event), key(event), **options)
    assert not producer.flush(60)


def send_transactions(site, topic, events):
    """Aborted ones come first, between and last."""
    producer = confluent(site, transactional_id=topic)
    producer.init_transactions(60)
    for part in NEVER_COUNTED, events[::2], NEVER_COUNTED, events[1::2], NEVER_COUNTED:
        producer.begin_transaction()
        send(producer, topic, part)
        (producer.abort_transaction if part is NEVER_COUNTED else producer.commit_transaction)(60)
    site.wait_for_markers()


def send_and_compact(site, admin, events):
    """Some choices are sent three times under one key, and Kafka's cleaner leaves gaps where the repeats were."""
    topic, producer = site.connection.topic("choices"), confluent(site)
    config = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    admin.create_topics([NewTopic(topic, 1, config=config)])[topic].result()
    haste = ConfigEntry("log.cleaner.backoff.ms", "200", incremental_operation=AlterConfigOpType.SET)
    broker = ConfigResource("broker", "1", incremental_configs=[haste])
    admin.incremental_alter_configs([broker])[broker].result()
    # The cleaner skips the open segment, and only a record stamped over segment.ms later closes it.
    # The producer's own stamps can be closer than that, so these are a second apart.
    start = int(time.time()) - 60
    for second, part in enumerate([events, events[::3], events[::3], events[:1]], start):
        send(producer, topic, part, key=json.dumps, timestamp=1000 * second)
    wait_until(lambda: len(site.records("choices")) <= len(events) + 1, "Kafka to compact the choices")


def test_any_producer_gives_the_same_result(site):
    rng, admin = random.Random(5), AdminClient({"bootstrap.servers": site.connection.kafka})
    events, topic = messy_events(rng, 6000), site.connection.topic("ratings")
    rng.shuffle(events["ratings"])
    # Each share goes by one way alone, so none can make up for another.
    shares = iter([events["ratings"][first::10] for first in range(10)])
    send_and_compact(site, admin, events["choices"])
    create_topics(site.connection, 3)
    site.produce("erasures", events["erasures"])
    site.start_worker("--shards", 3)

    tombstones = confluent(site)
    tombstones.produce(topic, None, "u1", partition=0)
    assert not tombstones.flush(60)
    site.produce("ratings", next(shares))
    with closing(KafkaProducer(bootstrap_servers=site.connection.kafka)) as producer:
        for event in next(shares):
            producer.send(topic, json.dumps(event).encode(), event["user_id"].encode())
        producer.flush()
    for codec in CODECS:
        send(confluent(site, compression_type=codec), topic, next(shares))
    send(confluent(site, partitioner="fnv1a", enable_idempotence=False), topic, next(shares) * 3)
    send(confluent(site), topic, next(shares), key=lambda event: event["item_id"])
    send_transactions(site, topic, next(shares))
    admin.create_partitions([NewPartitions(topic, 5)])[topic].result()
    wait_until(lambda: len(admin.list_topics(topic).topics[topic].partitions) == 5, "the new partitions")
    send(confluent(site), topic, next(shares), partition=4)
    site.produce("catalog", events["catalog"])

    status, reference = site.settle(), Reference(**events)
    scores = site.latest("scores")
    assert {item: score["histogram"] for item, score in scores.items()} == reference.histograms()
    assert {item: score["category"] for item, score in scores.items()} == {
        item: reference.categories[item].split("|")[0] for item in scores
    }
    assert site.latest("recommendations").keys() == reference.seen().keys()
    stored_choices = sum(int((page.level < 0).sum()) for page in site.tables().scan_activity())
    assert stored_choices == reference.choices.total()
    assert (status["lag"], status["internal_lag"]) == (0, 0)
    assert {letter.value for letter in site.records("dead-letters")} == {None}

    with Topics(site.connection) as topics:
        ends = topics.ends(topics.inputs)
    group = confluent_kafka.Consumer({"bootstrap.servers": site.connection.kafka, "group.id": site.connection.prefix})
    with closing(group):
        places = [confluent_kafka.TopicPartition(*place) for place in ends]
        wait_until(
            lambda: {(at.topic, at.partition): at.offset for at in group.committed(places, 60)} == ends,
            "Kafka's own lag tools to show no lag",
        )
