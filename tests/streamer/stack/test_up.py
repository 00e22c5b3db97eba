import json
import signal
import socket
from urllib.request import ProxyHandler, build_opener

import pytest
from kafka import KafkaConsumer, KafkaProducer
from redis import Redis

from herdless.stack.ports import free_port
from tests.support.commands import herdless
from tests.support.processes import alive, listening
from tests.support.servers import wait_until

# These fixtures fetch the servers, or say why the tests cannot run.
pytestmark = pytest.mark.usefixtures("kafka", "redis_server")


@pytest.fixture
def ports():
    return {"--kafka-port": free_port(), "--redis-port": free_port(), "--http-port": free_port()}


@pytest.fixture
def up(tmp_path, ports):
    flags = [word for pair in ports.items() for word in pair]
    return lambda *more, **variables: herdless(tmp_path, "up", "--data-dir", "data", *flags, *more, **variables)


def rate(ports, *ratings, topic="herdless.ratings"):
    producer = KafkaProducer(bootstrap_servers=f"127.0.0.1:{ports['--kafka-port']}")
    for user, rating in ratings:
        producer.send(topic, json.dumps({"user_id": user, "item_id": "kettle", "rating": rating}).encode())
    producer.close()


def score_at(ports, count, topic):
    scores = KafkaConsumer(
        topic,
        bootstrap_servers=f"127.0.0.1:{ports['--kafka-port']}",
        auto_offset_reset="earliest",
        consumer_timeout_ms=120_000,
    )
    found = next(score for record in scores if (score := json.loads(record.value))["count"] == count)
    scores.close()
    return found


@pytest.mark.stack
def test_up_scores_ratings_and_keeps_them_across_a_restart(up, ports, tmp_path):
    (tmp_path / "models.py").write_text("raise SystemExit('the wrong models')")
    flags = ["--scale", "0:10", "--prefix", "shop"]
    with up(*flags, HERDLESS_KAFKA_TLS="true", HERDLESS_REDIS_PASSWORD="of-another-deployment") as first:
        first.wait_for("herdless is ready")
        assert first.output.startswith("herdless is ready")
        first.wait_for(
            f"--kafka 127.0.0.1:{ports['--kafka-port']} --redis redis://127.0.0.1:{ports['--redis-port']} --prefix shop"
        )
        assert (
            build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{ports['--http-port']}/health/ready").status == 200
        )
        assert {host for child in alive(first.descendants()) for host, _ in listening(child.pid)} == {"127.0.0.1"}
        rate(ports, ("ann", 10), ("bob", 0), topic="shop.ratings")
        assert score_at(ports, 2, "shop.scores")["raw_mean"] == 5
        assert first.end(signal.SIGINT) == 0
        assert "Traceback" not in first.output
    with up(*flags) as second:
        second.wait_for("herdless is ready")
        rate(ports, ("cy", 8), topic="shop.ratings")
        assert score_at(ports, 3, "shop.scores")["raw_mean"] == 6
        second.end(signal.SIGKILL)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, pytest.param(signal.SIGHUP, marks=pytest.mark.stack)])
def test_no_worker_makes_the_topics_and_a_signal_ends_it(up, ports, signal_number, request):
    # `up` leaves SIGHUP ignored if it inherits that, as it would from tests that run under nohup.
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, inherited))
    with up("--no-worker") as running:
        running.wait_for("herdless is ready")
        consumer = KafkaConsumer(bootstrap_servers=f"127.0.0.1:{ports['--kafka-port']}")
        assert consumer.topics() >= {"herdless.ratings", "herdless.scores"}
        consumer.close()
        assert running.end(signal_number) == 0


def test_ctrl_c_while_kafka_starts_leaves_nothing(up, tmp_path):
    with up() as running:
        wait_until((tmp_path / "data/kafka/server.log").exists, "Kafka to be launched")
        assert running.end(signal.SIGINT) == 0
        assert running.output == ""


@pytest.mark.stack
def test_a_data_folder_in_use_is_refused_and_a_dead_server_is_reported(up, ports):
    with up("--no-worker") as first:
        first.wait_for("herdless is ready")
        with up() as second:
            assert second.process.wait(60) == 1
            assert "in use by another `herdless up`" in second.output
        descendants = first.descendants()
        Redis(port=ports["--redis-port"], host="127.0.0.1", retry=None).shutdown()
        assert first.process.wait(60) == 1
        assert "Redis stopped unexpectedly" in first.output
        assert not alive(descendants)


@pytest.mark.parametrize("flag", ["--kafka-port", "--redis-port", "--http-port"])
def test_a_taken_port_is_named_with_its_flag(up, ports, flag):
    with socket.create_server(("127.0.0.1", ports[flag])), up() as running:
        assert running.process.wait(60) == 1
        assert f":{ports[flag]}" in running.output and flag in running.output
        assert "ready" not in running.output


@pytest.mark.stack
def test_a_worker_that_stops_on_a_wrong_scale_ends_up_with_its_message(up, ports):
    with up() as running:
        running.wait_for("herdless is ready")
        rate(ports, *((f"user-{number}", 1 + number % 10) for number in range(1000)))
        assert running.process.wait(120) == 2
        assert "1:10" in running.output
