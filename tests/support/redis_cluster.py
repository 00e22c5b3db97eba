"""A Redis Cluster of three primaries on loopback."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

from redis import Redis

from herdless.stack.ports import LOOPBACK, free_port
from tests.support.servers import running_redis, wait_until

SLOTS = 16384


@contextmanager
def redis_cluster(folder, size=3):
    """Yields the nodes once each serves its share of the slots. The `url` of any of them reaches the cluster."""
    with ExitStack() as stack:
        nodes, clients = [], []
        for index in range(size):
            options = {"cluster-enabled": "yes", "cluster-port": str(free_port())}
            nodes.append(stack.enter_context(running_redis(Path(folder, f"node-{index}"), options)))
            client = stack.enter_context(Redis.from_url(nodes[-1].url))
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", SLOTS * index // size, SLOTS * (index + 1) // size - 1)
            client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", index + 1)
            for other in nodes[:-1]:
                client.execute_command("CLUSTER", "MEET", LOOPBACK, other.port, other.options["cluster-port"])
            clients.append(client)
        wait_until(lambda: all(client.cluster("INFO")["cluster_state"] == "ok" for client in clients), "the cluster")
        yield nodes
