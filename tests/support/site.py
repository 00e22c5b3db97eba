"""A deployment of its own on running servers, driven as a user drives it."""

import json
import secrets
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack, closing
from itertools import chain

import confluent_kafka

from herdless.cli.options import environment
from herdless.kafka import clients
from herdless.kafka.reading import read_topic
from herdless.settings.service import ConnectionSettings
from herdless.stack.child import without_settings
from herdless.stack.ports import free_port
from herdless.tables.reader import TableReader
from tests.support.commands import herdless
from tests.support.servers import wait_until


class LiveSite(ExitStack):
    """`settings` are ConnectionSettings fields. Its workers are stopped on exit."""

    def __init__(self, folder, **settings):
        super().__init__()
        self.folder = folder
        self.connection = ConnectionSettings(**{"prefix": f"test-{secrets.token_hex(4)}"} | settings)

    def start_worker(self, *flags, wait=True):
        """The result has the worker's `url`."""
        port = free_port()
        worker = self.enter_context(
            herdless(self.folder, "worker", "--http-port", port, *flags, **environment(self.connection))
        )
        worker.url = f"http://127.0.0.1:{port}"
        if wait:
            wait_until(
                lambda: is_ready(worker) or worker.process.poll() is not None, f"a ready worker: see {worker.log}"
            )
            assert worker.process.poll() is None, worker.output
        return worker

    def run(self, *arguments, status=0):
        result = subprocess.run(
            [sys.executable, "-P", "-m", "herdless.cli.main", *map(str, arguments)],
            cwd=self.folder,
            env=without_settings() | environment(self.connection),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def settle(self):
        return json.loads(self.run("status", "--wait", "--json").stdout)

    def wait_for_markers(self):
        """Kafka acknowledges the end of a transaction first. Readers see it only once each partition has a marker."""
        with closing(clients.admin(self.connection)) as admin:

            def ending():
                listed = admin.list_transactions(state_filters=["PrepareCommit", "PrepareAbort"]).values()
                return any(each.transactional_id.startswith(self.connection.prefix) for each in chain(*listed))

            wait_until(lambda: not ending(), "Kafka to write its transaction markers")

    def produce(self, kind, events, **options):
        """With no keys. An event is a dict, or the bytes of a record."""
        with closing(clients.producer(self.connection, batch_size=16384, **options)) as producer:
            for event in events:
                producer.send(
                    self.connection.topic(kind), json.dumps(event).encode() if isinstance(event, dict) else event
                )
            producer.flush()

    def hold_back(self, name, key="gone", value=None):
        """Readers stop at this producer's open transaction, as they do at one whose commit has not yet arrived."""
        topic = self.connection.topic(name)
        options = {"transactional.id": topic, "transaction.timeout.ms": 600_000}
        producer = confluent_kafka.Producer({"bootstrap.servers": self.connection.kafka} | options)
        producer.init_transactions(60)
        producer.begin_transaction()
        producer.produce(topic, value, key, partition=0)
        assert not producer.flush(60)
        return producer

    def records(self, name):
        self.wait_for_markers()
        return [
            record for batch in read_topic(self.connection, name, from_start=True, follow=False) for record in batch
        ]

    def latest(self, name):
        """The topic as it would be once compacted."""
        last = {record.key.decode(): record.value for record in self.records(name)}
        return {key: json.loads(value) for key, value in last.items() if value is not None}

    def tables(self):
        return TableReader.connect(self.connection)


def is_ready(worker):
    try:
        with urllib.request.urlopen(f"{worker.url}/health/ready", timeout=5):
            return True
    except urllib.error.URLError, OSError:
        return False
