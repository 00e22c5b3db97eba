"""What becomes of a sweep when the alerts topic cannot be read."""

import asyncio

import pytest

from herdless.errors import HerdlessError, UnreachableError
from herdless.kafka import reading as watching
from herdless.worker.claims import ClaimedShard, ClaimedShards
from herdless.worker.publishing import alert_audit
from tests.support.servers import wait_until


def audit_once(context):
    """Whether a shard may be swept after one reading."""

    async def run():
        audit, shard = alert_audit.AlertAudit(context), ClaimedShard(context.tables.deployment.shard("items", 0), None)
        ClaimedShards(context, [shard]).claim()
        assert audit.passed([shard]) == []
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})
        passed = audit.passed([shard])
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
        return passed == [shard]

    return asyncio.run(run())


def test_a_reading_that_stalls_is_given_up_and_begun_again(site, context, monkeypatch, caplog):
    monkeypatch.setattr(watching, "STALLED_POLLS", 2)
    producer = site.hold_back("alerts")
    assert not audit_once(context)
    assert "has stalled" in caplog.text
    producer.abort_transaction(60)


@pytest.mark.parametrize(("error", "swept"), [(HerdlessError, True), (UnreachableError, False)])
def test_a_sweep_waits_for_an_absent_kafka_but_not_for_one_that_refuses(context, monkeypatch, caplog, error, swept):
    def failing(*_):
        raise error("the cause")

    monkeypatch.setattr(alert_audit, "read_between", failing)
    assert audit_once(context) == swept
    assert "the cause" in caplog.text


def test_a_missing_topic_holds_no_sweep_back(site, context):
    context.topics.delete([topic := site.connection.topic("alerts")])
    wait_until(lambda: topic not in context.topics.existing(), "the topic to go")
    assert audit_once(context)
