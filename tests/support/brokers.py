"""A Kafka cluster on loopback, whose nodes are all both broker and controller."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from kafka.errors import KafkaError

from herdless.errors import UnreachableError
from herdless.kafka import clients
from herdless.settings.service import ConnectionSettings
from herdless.stack.kafka import KafkaServer, new_cluster_id
from herdless.stack.ports import LOOPBACK, free_port
from tests.support.servers import running, wait_until

STOCK = {
    "broker.heartbeat.interval.ms": "2000",
    "broker.session.timeout.ms": "9000",
    "auto.create.topics.enable": "true",
}
"""Kafka's own defaults, where those of `herdless up` differ."""


class Brokers(list):
    @property
    def address(self):
        return ",".join(broker.address for broker in self)

    def restore(self):
        """Wait until every replica has caught up, and give each broker its share of the leadership again."""

        def balanced():
            with (
                suppress(KafkaError, UnreachableError),
                closing(clients.admin(ConnectionSettings(self.address))) as admin,
            ):
                partitions = [partition for topic in admin.describe_topics() for partition in topic["partitions"]]
                if any(len(each["isr_nodes"]) < len(each["replica_nodes"]) for each in partitions):
                    return False
                if all(each["leader_id"] == each["replica_nodes"][0] for each in partitions):
                    return True
                admin.elect_leaders(0, raise_errors=False)

        wait_until(balanced, "the brokers to be in step")


@contextmanager
def running_brokers(folder, size=3, properties=STOCK):
    ports, cluster_id = [(free_port(), free_port()) for _ in range(size)], new_cluster_id()
    shared = {
        "controller.quorum.voters": ",".join(f"{n}@{LOOPBACK}:{port}" for n, (_, port) in enumerate(ports, 1)),
        "offsets.topic.replication.factor": str(size),
        "transaction.state.log.replication.factor": str(size),
        "transaction.state.log.min.isr": str(max(1, size - 1)),
        # So that each broker coordinates some transactions.
        "transaction.state.log.num.partitions": str(size),
        **properties,
    }

    def start(node):
        port, controller = ports[node - 1]
        own = {"node.id": str(node), "listeners": f"CLIENTS://{LOOPBACK}:{port},CONTROLLER://{LOOPBACK}:{controller}"}
        return stack.enter_context(
            running(KafkaServer, Path(folder, f"broker-{node}"), port, shared | own, (), cluster_id)
        )

    with ExitStack() as stack:
        # None is ready before most have met.
        with ThreadPoolExecutor(size) as pool:
            brokers = Brokers(pool.map(start, range(1, size + 1)))
        yield brokers
