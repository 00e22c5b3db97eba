"""Several Redis servers on loopback: a Redis Cluster, a primary with a replica, and Sentinels."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

from redis import Redis

from herdless.stack.ports import LOOPBACK, free_port
from herdless.stack.redis import RedisServer
from tests.support.servers import running, running_redis, wait_until

SLOTS = 16384
PRIMARY_NAME = "tables"
EAGER = {"repl-diskless-sync-delay": "0"}


def command(server, *words):
    with Redis.from_url(server.url, socket_timeout=60) as client:
        return client.execute_command(*words)


def follow(replica, primary):
    """Return once the replica has all that the primary has now."""
    command(replica, "REPLICAOF", LOOPBACK, primary.port)
    wait_for_copy(replica, primary)


def wait_for_copy(replica, primary):
    written = command(primary, "INFO", "replication")["master_repl_offset"]

    def copied():
        link = command(replica, "INFO", "replication")
        return link.get("master_link_status") == "up" and link["slave_repl_offset"] >= written

    wait_until(copied, "the replica to catch up")


def promote(replica):
    command(replica, "REPLICAOF", "NO", "ONE")


@contextmanager
def redis_pair(folder, options=None):
    """Yields a primary and its replica."""
    options = EAGER | (options or {})
    with running_redis(folder / "first", options) as primary, running_redis(folder / "second", options) as replica:
        follow(replica, primary)
        yield primary, replica


class Sentinel(RedisServer):
    name = "Sentinel"
    started_line = b"+monitor"

    def __init__(self, folder, port, downloads, primary, password):
        super().__init__(folder, port, downloads)
        self._lines = [
            f"bind {LOOPBACK}",
            f"port {port}",
            f"requirepass {password}",
            f"sentinel monitor {PRIMARY_NAME} {LOOPBACK} {primary.port} 2",
            f"sentinel down-after-milliseconds {PRIMARY_NAME} 2000",
            f"sentinel failover-timeout {PRIMARY_NAME} 5000",
        ]

    def prepare(self):
        (file := self.folder / "sentinel.conf").write_text("\n".join([*self._lines, ""]))
        return [self.program, file, "--sentinel"]


@contextmanager
def sentinels(folder, primary, password):
    """Yields three, once they know each other and the replica."""
    with ExitStack() as stack:
        nodes = [
            stack.enter_context(running(Sentinel, folder / f"sentinel-{n}", free_port(), primary, password))
            for n in range(3)
        ]
        for node in nodes:
            with Redis.from_url(node.url, password=password, protocol=2) as client:

                def acquainted(client=client):
                    known = client.sentinel_master(PRIMARY_NAME)
                    return (known["num-other-sentinels"], known["num-slaves"]) == (2, 1)

                wait_until(acquainted, "the Sentinels to meet")
        yield nodes


@contextmanager
def redis_cluster(folder, size=3, spare=False):
    """Yields the nodes once each serves its share of the slots. The `url` of any of them reaches the cluster.

    With `spare`, a last node is a replica of the first, and takes over when that dies.
    """
    with ExitStack() as stack:
        nodes = []
        for index in range(size + spare):
            options = EAGER | {"cluster-enabled": "yes", "cluster-port": str(free_port())}
            options |= {"cluster-node-timeout": "2000"} if spare else {}
            nodes.append(node := stack.enter_context(running_redis(Path(folder, f"node-{index}"), options)))
            if index < size:
                command(node, "CLUSTER", "ADDSLOTSRANGE", SLOTS * index // size, SLOTS * (index + 1) // size - 1)
            command(node, "CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            for other in nodes[:-1]:
                command(node, "CLUSTER", "MEET", LOOPBACK, other.port, other.options["cluster-port"])
        wait_until(lambda: all(command(node, "CLUSTER INFO")["cluster_state"] == "ok" for node in nodes), "the cluster")
        if spare:
            command(nodes[-1], "CLUSTER", "REPLICATE", command(nodes[0], "CLUSTER", "MYID"))
            wait_for_copy(nodes[-1], nodes[0])
            wait_until(
                lambda: all(b"slave" in command(n, "CLUSTER", "NODES") for n in nodes), "all to know the replica"
            )
        yield nodes
