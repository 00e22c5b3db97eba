"""Three brokers with Kafka's own timeouts."""

import time
from dataclasses import replace

import pytest
from confluent_kafka.admin import AdminClient

from herdless.kafka.topics import Topics
from tests.chaos.load import Load
from tests.chaos.rig import Rig, frozen
from tests.chaos.traffic import Traffic
from tests.chaos.verdict import faults_in
from tests.support.brokers import running_brokers
from tests.support.servers import wait_until
from tests.support.site import LiveSite

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def brokers(tmp_path_factory):
    with running_brokers(tmp_path_factory.mktemp("brokers")) as started:
        yield started


def copies(connection):
    """The replicas of each new topic, and how many of them a write must reach."""
    with Topics(connection) as topics:
        topics.create_public(2)
        names = topics.inputs + topics.outputs
        replicas = {
            len(each["replica_nodes"]) for topic in topics.cluster.describe(names) for each in topic["partitions"]
        }
        return replicas, {config.values["min.insync.replicas"] for config in topics.cluster.configs(names).values()}


def test_topics_get_three_replicas_even_while_a_broker_is_away(tmp_path, brokers):
    def new(**settings):
        return replace(LiveSite(tmp_path, kafka=brokers.address).connection, **settings)

    assert copies(new()) == ({3}, {"2"})
    assert copies(new(replication_factor=2)) == ({2}, {"1"})
    with frozen(brokers[0].pid):
        wait_until(lambda: brokers_known_to(brokers[1]) == 2, "the cluster to drop the broker")
        assert copies(new()) == ({3}, {"2"})
    brokers.restore()


def brokers_known_to(broker):
    return len(AdminClient({"bootstrap.servers": broker.address, "log_level": 0}).list_topics(timeout=60).brokers)


def test_work_goes_on_while_any_one_broker_is_frozen(tmp_path, brokers, redis_server, capsys):
    traffic, waits = Traffic(4, users=2000, items=100), []
    with Rig(tmp_path, 4, kafka=brokers.address, redis=redis_server.url) as rig:
        worker = rig.add_worker()
        rig.wait_until_ready()
        with Load(rig.connection, traffic, 50) as load:
            # One of them is the controller, one coordinates the workers' group, and each some of the transactions.
            for broker in brokers:
                rig.catch_up()
                with frozen(broker.pid):
                    began = time.monotonic()
                    time.sleep(1)
                    load.wait_for_acknowledgements()
                    rig.catch_up()
                    rig.wait_until_ready()
                    waits.append(time.monotonic() - began)
                brokers.restore()
                # One request, with no patience of the test's around it: the broker that is back must be known again.
                assert rig.topics.ends(rig.topics.inputs)
            with frozen(brokers[0].pid):
                rig.add_worker()
                rig.run("status")
                rig.remove(worker)
                rig.wait_until_ready()
                rig.catch_up()
            brokers.restore()
        rig.settle()
        assert faults_in(rig, traffic) == []
    with capsys.disabled():
        print("\nSeconds from a broker's freeze until the worker had caught up:", *(f"{wait:.0f}" for wait in waits))
