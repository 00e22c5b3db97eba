"""Against Kafka's own authorizer."""

from dataclasses import replace

import pytest

from herdless.errors import DeniedError
from herdless.kafka.topics import Topics, create_topics
from tests.support.secure_servers import ACLS
from tests.support.servers import wait_until
from tests.support.site import LiveSite, is_ready

pytestmark = pytest.mark.service


def test_a_worker_waits_out_each_lost_permission(site, broker):
    prefix, operator = site.connection.prefix, LiveSite(site.folder)
    operator.connection = replace(operator.connection, kafka=broker.operator, prefix=prefix)
    worker, control = site.start_worker("--shards", 1), site.tables().control

    def denied():
        assert worker.process.poll() is None, worker.output
        return any("Authorization" in (heartbeat.trouble or "") for heartbeat in control.heartbeats())

    for count, (kind, operations) in enumerate(ACLS.items(), 1):
        broker.revoke(prefix, {kind: operations})
        operator.produce("ratings", [{"user_id": kind, "item_id": "lamp", "rating": 4}])
        wait_until(denied, f"the worker to miss its ACLs on the {kind}")
        broker.grant(prefix, {kind: operations})
        wait_until(lambda n=count: operator.latest("scores").get("lamp", {}).get("count") == n, "the score")
        wait_until(lambda: not denied(), "the trouble to pass")
    wait_until(lambda: is_ready(worker), "a ready worker")
    assert "deleted" not in worker.output
    assert "Traceback" not in worker.output


def test_what_we_may_not_see_is_never_taken_for_absent(site, broker):
    with Topics(site.connection) as topics:
        topics.create_public(1)
        broker.revoke(site.connection.prefix)
        for ask in topics.ids, topics.starts, topics.ends, topics.compacted, lambda _: topics.internal():
            with pytest.raises(DeniedError, match="ACLs"):
                ask(topics.inputs)


def test_a_missing_acl_is_named_and_does_not_keep_a_worker_from_starting(site, broker, caplog):
    create_topics(site.connection, 1)
    broker.revoke(site.connection.prefix, {"TOPIC": ("DELETE", "DESCRIBE_CONFIGS", "ALTER_CONFIGS")})
    with Topics(site.connection) as topics:
        topics.require(["Read", "Write"], topics.inputs)
        with pytest.raises(DeniedError, match="denies Delete and DescribeConfigs on the topic"):
            topics.require(["Read", "Delete", "DescribeConfigs"], topics.inputs)
        with pytest.raises(DeniedError, match="denies DescribeConfigs"):
            topics.compacted(topics.inputs)
        topics.create_public(1)
    assert "grant DescribeConfigs" in caplog.text
