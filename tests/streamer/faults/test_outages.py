import json
import signal
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from redis import Redis

from tests.chaos.rig import Rig, frozen
from tests.chaos.traps import IMPATIENT
from tests.support.processes import alive
from tests.support.servers import running_kafka, running_redis, wait_until


def reason_not_ready(worker):
    """None if it is ready."""
    try:
        urllib.request.urlopen(f"{worker.url}/health/ready", timeout=60).close()
    except urllib.error.HTTPError as refusal:
        assert refusal.code == 503
        return json.load(refusal)["reason"]


def assert_unready_and_ends_in_time(rig):
    worker = rig.workers[0]
    rig.wait_for(lambda: reason_not_ready(worker), "readiness to turn false, with a reason")
    processes = worker.processes()
    worker.signal(signal.SIGTERM)
    worker.wait(10)
    assert worker.status == 0, worker.log.read_text()
    rig.workers.remove(worker)
    wait_until(lambda: not alive(processes), "its children to end")


@pytest.mark.service
def test_a_worker_whose_server_is_down_or_frozen_is_not_ready_and_obeys_sigterm(tmp_path, kafka, redis_server):
    with ExitStack() as stack:

        def rig(name, kafka, redis, workers=1):
            (tmp_path / name).mkdir()
            made = stack.enter_context(Rig(tmp_path / name, 2, kafka=kafka.address, redis=redis.url))
            for _ in range(workers):
                made.add_worker()
            return made

        dead_redis, still_redis = (stack.enter_context(running_redis(tmp_path / name)) for name in ("dead", "still"))
        rigs = [rig("redis-down", kafka, dead_redis), rig("redis-frozen", kafka, still_redis)]
        own_kafka = stack.enter_context(running_kafka(tmp_path / "kafka"))
        rigs.append(rig("kafka-frozen-then-down", own_kafka, redis_server, workers=2))
        for each in rigs:
            each.wait_until_ready()
            each.produce("ratings", [{"user_id": f"u{n}", "item_id": f"i{n % 50}", "rating": 3} for n in range(2000)])

        dead_redis.kill()
        with frozen(still_redis.pid), frozen(own_kafka.pid), ThreadPoolExecutor() as pool:
            list(pool.map(assert_unready_and_ends_in_time, rigs))
        own_kafka.kill()
        assert_unready_and_ends_in_time(rigs[-1])


def test_a_worker_goes_on_after_an_outage_of_redis_that_outlasts_its_place_in_the_group(tmp_path, kafka):
    with (
        running_redis(tmp_path / "redis") as redis,
        Rig(tmp_path, 1, variables={IMPATIENT: "1"}, kafka=kafka.address, redis=redis.url) as rig,
    ):
        rig.add_worker()
        rig.wait_until_ready()
        with Redis.from_url(redis.url, retry=None) as client:
            client.shutdown(save=True)
        redis.stop()
        time.sleep(6)
        redis.start()
        rig.produce("ratings", [{"user_id": "ann", "item_id": "lamp", "rating": 3}])
        rig.wait_for(lambda: "lamp" in rig.latest("scores"), "the score")
