"""Store a small site with some version of herdless, and save all that it stored in a folder beside this file.

    .venv/bin/python tests/migration/make_sample.py FOLDER HERDLESS KAFKA REDIS_URL

`format1` was made by the `herdless` of commit 8cdc324. The folder's name is also the site's prefix.

The events come in three waves. The item tables are saved after the first, the user tables after the second and the
input offsets after the third, so records are in flight at both hops.
"""

import gzip
import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import redis
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

START = 1_700_000_000


def wave(number, rng, extras):
    users = [f"u{n}" for n in range(40 * number, 40 * number + 90)] + ["Zoë", "007"]
    items = [f"i{n}" for n in range(8 * number, 8 * number + 24)]
    for _ in range(500):
        item = rng.choice(items)
        event = {"user_id": rng.choice(users), "item_id": item, "timestamp": START + rng.randrange(10**7)}
        event["category"] = ["books", "games|toys"][int(item[1:]) % 2]
        if extras and rng.random() < 0.3:
            event |= rng.choice([{"weight": 0.5}, {"blind": True}, {"shown": 4.5}, {"kind": "cart"}])
        if (draw := rng.random()) < 0.7:
            yield "ratings", event | {"rating": rng.choice([1, 2, 3, 4, 4, 5, 5])}
        elif draw < 0.78:
            yield "ratings", event | {"deleted": True}
        else:
            yield "choices", event | rng.choice([{}, {"event_id": f"e{rng.randrange(50)}"}, {"recommendation_id": "r"}])
    yield "catalog", {"item_id": items[0], "title": f"Título {number}", "category": "music", "timestamp": START}
    yield "catalog", {"item_id": items[1], "available": False, "timestamp": START}
    if extras:
        about = {"item_id": items[2], "timestamp": START}
        yield "ratings", about | {"user_id": "reviewer", "rating": 2, "review_id": f"r{number}", "revision": 7}
        yield "catalog", about | {"tags": ["region:de"]}
        yield "verdicts", about | {"start": START, "end": START + 1, "verdict": "fake"}
        yield "impressions", {"user_id": "007", "recommendation_id": "r", "items": items[:3], "timestamp": START}
    yield "erasures", {"user_id": users[50], "timestamp": START + 10**7}
    yield "erasures", {"user_id": users[51], "timestamp": START + 10**7 // 2}


def dump(client, pattern):
    read = {
        b"hash": lambda key: {field.hex(): value.hex() for field, value in client.hgetall(key).items()},
        b"set": lambda key: sorted(member.hex() for member in client.smembers(key)),
        b"zset": lambda key: {"scores": {m.hex(): score for m, score in client.zrange(key, 0, -1, withscores=True)}},
        b"string": lambda key: client.get(key).hex(),
    }
    return {key.decode(): read[client.type(key)](key) for key in client.keys(pattern) if client.ttl(key) < 0}


def records(kafka, topic):
    consumer = KafkaConsumer(bootstrap_servers=kafka, isolation_level="read_committed", consumer_timeout_ms=3000)
    consumer.assign([TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)])
    consumer.seek_to_beginning()
    return [[r.partition, r.key and r.key.hex(), r.value and r.value.hex()] for r in consumer]


def main(prefix, herdless, kafka, url):
    folder = Path(__file__).with_name(prefix)
    folder.mkdir(exist_ok=True)
    flags = ["--kafka", kafka, "--redis", url, "--prefix", prefix]
    client, producer, rng = redis.from_url(url), KafkaProducer(bootstrap_servers=kafka), random.Random(1)
    worker = subprocess.Popen([herdless, "worker", "--shards", "2", "--http-port", "16066", *flags])
    events, tables = [], {}
    try:
        while not client.keys(f"{prefix}:*workers"):
            time.sleep(0.5)
        for number, parts in enumerate([["{items-"], ["{users-"], ["{control", "{models", "deployment"]]):
            for kind, event in wave(number, rng, extras=prefix != "format1"):
                producer.send(f"{prefix}.{kind}", json.dumps(event).encode())
                events.append([kind, event])
            producer.flush()
            for command in [["status", "--wait"], ["refit", "--pin", "books"]][: 1 + (number == 0)]:
                subprocess.run([herdless, *command, *flags], check=True)
            for part in parts:
                tables |= dump(client, f"{prefix}:*{part}*")
        shutil.rmtree(folder / "export", ignore_errors=True)
        subprocess.run([herdless, "export", folder / "export", *flags], check=True)
    finally:
        worker.terminate()
    generation = json.loads(client.get(f"{prefix}:deployment"))["generation"]
    names = [f"internal.{generation}.users", f"internal.{generation}.items", "scores", "recommendations", "models"]
    topics = {f"{prefix}.{name}": records(kafka, f"{prefix}.{name}") for name in names}
    stored = json.dumps({"events": events, "tables": tables, "topics": topics})
    (folder / "stored.json.gz").write_bytes(gzip.compress(stored.encode(), mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
