"""A site as some release stored it, put back on running servers under another prefix."""

import gzip
import json
from collections import Counter, defaultdict
from contextlib import closing

import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.events.texts import keys_of
from herdless.kafka import clients
from herdless.kafka.topics import Topics
from herdless.tables.connection import connect
from tests.support.reference import Reference


class Sample:
    def __init__(self, folder):
        stored = json.loads(gzip.decompress((folder / "stored.json.gz").read_bytes()))
        self.folder, self._prefix, self._tables, self._topics = folder, folder.name, stored["tables"], stored["topics"]
        self.generation = json.loads(bytes.fromhex(self._tables[f"{self._prefix}:deployment"]))["generation"]
        self.events = defaultdict(list)
        for kind, event in stored["events"]:
            self.events[kind].append(event)

    def restore(self, site):
        """The inputs have the offsets that were read, and all their records have expired."""
        client, prefix = connect(site.connection), site.connection.prefix

        def renamed(text):
            return bytes.fromhex(text).replace(self._prefix.encode(), prefix.encode())

        for key, value in self._tables.items():
            key = key.replace(self._prefix, prefix)
            if isinstance(value, dict) and "scores" in value:
                client.zadd(key, {bytes.fromhex(member): score for member, score in value["scores"].items()})
            elif isinstance(value, dict):
                client.hset(key, mapping={renamed(field): bytes.fromhex(entry) for field, entry in value.items()})
            elif isinstance(value, list):
                client.sadd(key, *map(bytes.fromhex, value))
            else:
                client.set(key, renamed(value))

        control = f"{prefix}:{self.generation}:{{control}}"
        internal = [topic.replace(self._prefix, prefix) for topic in self._topics if ".internal." in topic]
        with Topics(site.connection) as topics, closing(clients.admin(site.connection)) as admin:
            topics.create_public(2)
            admin.create_topics({topic: {"num_partitions": 2} for topic in internal})
            with closing(clients.producer(site.connection)) as producer:
                for topic, records in self._topics.items():
                    for partition, *parts in records:
                        key, value = (part and bytes.fromhex(part) for part in parts)
                        producer.send(topic.replace(self._prefix, prefix), value, key, partition=partition)
                for place, offset in client.hgetall(f"{control}:inputs").items():
                    topic, _, partition = place.decode().partition("/")
                    for _ in range(int(offset) if partition else 0):
                        producer.send(topic, b"expired", partition=int(partition))
                producer.flush()
            assert not topics.cut(topics.ends(topics.inputs))
            client.hset(f"{control}:topics", mapping=topics.ids([*topics.inputs, *internal]))

    def assert_held_by(self, tables):
        reference = Reference(*(self.events[kind] for kind in ("ratings", "choices", "catalog", "erasures")))
        about = list(tables.scan_descriptions())
        items = {key: name for page in about for key, name in zip(page.keys.tolist(), page.name.tolist(), strict=True)}
        activity = Activity.concatenate([page.activity() for page in tables.scan_users()])
        pairs = zip(np.repeat(activity.names, activity.lengths), map(items.get, activity.item.tolist()), strict=True)
        entries = list(zip(pairs, activity.level.tolist(), strict=True))
        assert {pair: level + 1 for pair, level in entries if level != CHOSEN} == reference.ratings
        assert Counter(pair for pair, level in entries if level == CHOSEN) == reference.choices

        histograms = reference.histograms()
        assert tables.logs(keys_of(list(histograms))).histories(5).histograms().tolist() == list(histograms.values())
        for page in about:
            assert page.category.tolist() == [reference.categories[name] for name in page.name.tolist()]
            assert page.available.tolist() == [name not in reference.unavailable for name in page.name.tolist()]
        erased = {event["user_id"]: event["timestamp"] * 10**6 for event in self.events["erasures"]}
        assert tables.users(keys_of(list(erased))).erased_until.tolist() == list(erased.values())
