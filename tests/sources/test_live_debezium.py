"""Postgres, Kafka Connect and Debezium, all real, against a worker that is killed again and again."""

import gzip
import json
import os
import re
import secrets
import signal
import time
from functools import partial

import pytest

from tests.sources.captured import CAPTURED, TABLES
from tests.sources.debezium import FORMS, LAST_ROWS, Connect, Shop, running_postgres
from tests.sources.recipes import assert_as_in_sql, debezium_config
from tests.support.servers import wait_until
from tests.support.site import LiveSite

KILLS, CHANGES = 3, 60


@pytest.mark.sources
def test_every_histogram_ends_equal_to_sqls(tmp_path, kafka, redis_server):
    prefix, (killed, *others) = f"pg{secrets.token_hex(4)}", FORMS

    def site_for(form):
        (tmp_path / f"{form}.toml").write_text(debezium_config(f"{prefix}-{form}"))
        return LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url)

    def start_worker(site, form):
        return site.start_worker("--config", f"{form}.toml", "--shards", 2)

    with running_postgres() as postgres, site_for(killed) as site:
        shop = Shop(postgres, seed=int(os.environ.get("SEED", 1)))
        with Connect(tmp_path / "connect", kafka.address, postgres, prefix) as connect:
            connect.wait_until_streaming()
            for _ in range(KILLS):
                worker = start_worker(site, killed)
                shop.change(CHANGES)
                time.sleep(shop.random.uniform(0, 1))
                shop.change(CHANGES)
                worker.end(signal.SIGKILL)
            shop.finish()
            topics = [(form, table) for form in FORMS for table in TABLES]
            records = {each: wait_until(partial(complete, site, connect.topic(*each)), each) for each in topics}
        truth = shop.truth()
        start_worker(site, killed)
        assert_as_in_sql(site, truth)
    for form in others:
        with site_for(form) as site:
            start_worker(site, form)
            assert_as_in_sql(site, truth)
    if os.environ.get("CAPTURE"):
        captured = {form: {table: records[form, table] for table in TABLES} for form in FORMS}
        CAPTURED.write_bytes(gzip.compress(json.dumps({"truth": truth, "records": captured}).encode(), mtime=0))


def complete(site, topic):
    """The topic's records, once the last changes are among them."""
    records = [
        (record.partition, record.offset, record.timestamp, record.key.decode(), record.value and record.value.decode())
        for record in site.records(topic)
    ]
    found = {name for *_, value in records for name in re.findall(r'"last\d"', value or "")}
    return sorted(records) if len(found) == LAST_ROWS else None
