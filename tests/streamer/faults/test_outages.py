import json
import signal
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tests.chaos.rig import Rig, frozen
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
