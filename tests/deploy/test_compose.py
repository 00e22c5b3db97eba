"""No Docker engine is needed: Compose resolves the file, and its settings start real servers on loopback."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from kafka import KafkaConsumer, KafkaProducer
from redis import Redis

from herdless.stack.jars import KAFKA_VERSION
from herdless.stack.kafka import JAVA_OPTIONS, KafkaServer
from herdless.stack.ports import free_port
from herdless.stack.redis import RedisServer
from tests.support.commands import herdless
from tests.support.servers import running, wait_until
from tests.support.tools import tool

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")


@pytest.fixture(scope="module")
def services():
    command = [tool("docker-compose", "docker-compose"), "--profile", "demo", "config", "--format", "json"]
    resolved = subprocess.run(command, cwd=ROOT, env={"PATH": os.defpath}, capture_output=True, text=True)
    assert (resolved.returncode, resolved.stderr) == (0, "")
    return json.loads(resolved.stdout)["services"]


def instruction(name):
    return re.search(rf"(?m)^{name} (.*)", DOCKERFILE)[1]


def test_ports_are_on_loopback_and_the_worker_can_be_scaled(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert not {"ports", "container_name"} & services["worker"].keys()
    assert int(instruction("USER")) > 0


def test_images_are_pinned_and_data_is_on_volumes(services):
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
    assert all(re.search(r":\d+\.\d+\.\d+", service["image"]) for service in services.values() if "image" in service)
    assert services["kafka"]["volumes"][0]["target"] == services["kafka"]["environment"]["KAFKA_LOG_DIRS"]
    assert services["redis"]["volumes"][0]["target"] == "/data"


@pytest.mark.stack
def test_the_settings_start_real_servers_and_a_worker_that_scores(services, tmp_path):
    ports = {port: str(free_port()) for port in ["9092", "9093", "19092", "6379", "6066", "6067"]}

    def local(text):
        """Move the containers' hosts and ports to free ports on loopback."""
        text = re.sub(r"(?<=//):|\b(kafka|redis|0\.0\.0\.0):(?=\d)", "127.0.0.1:", text).replace("0.0.0.0", "127.0.0.1")
        return re.sub(r"\b\d{4,5}\b", lambda port: ports.get(port[0], port[0]), text)

    def variables(service):
        return {name: local(value) for name, value in services[service]["environment"].items()}

    class ImageKafka(KafkaServer):
        def prepare(self):
            """As the official image does: Kafka's own wrapper turns variables into properties, and formats."""
            java = [self.java, *JAVA_OPTIONS, f"-Djava.io.tmpdir={self.folder}", "-cp", self.class_path]
            (defaults := self.folder / "defaults").mkdir()
            for name in ["server.properties", "log4j2.yaml", "tools-log4j2.yaml"]:
                (defaults / name).touch()
            folders = ["--default-configs-dir", defaults, "--mounted-configs-dir", tmp_path / "none"]
            subprocess.run(
                [*java, "kafka.docker.KafkaDockerWrapper", "setup", *folders, "--final-configs-dir", self.folder],
                env=variables("kafka") | {"KAFKA_LOG_DIRS": str(self.folder / "data")},
                check=True,
            )
            return [*java, "kafka.Kafka", self.folder / "server.properties"]

    class ImageRedis(RedisServer):
        def prepare(self):
            place = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder]
            return [self.program, *services["redis"]["command"][1:], *place]

    def succeeds(command, **extra):
        return subprocess.run(command, env=os.environ | extra, capture_output=True).returncode == 0

    image = dict(pair.split("=") for pair in shlex.split(local(instruction("ENV"))) if pair.startswith("HERDLESS_"))
    with (
        running(ImageKafka, tmp_path / "kafka", int(ports["9092"])) as kafka,
        running(ImageRedis, tmp_path / "redis", int(ports["6379"])) as redis,
    ):
        assert succeeds(map(local, services["kafka"]["healthcheck"]["test"][1:]))
        redis_check = local(services["redis"]["healthcheck"]["test"][1])
        assert succeeds(["sh", "-c", redis_check], PATH=f"{redis.program.parent}:{os.defpath}")
        assert Redis.from_url(redis.url).config_get("appendonly") == {"appendonly": "yes"}

        worker = image | variables("worker") | {"HERDLESS_HTTP_PORT": ports["6066"]}
        check = [sys.executable, *json.loads(instruction("HEALTHCHECK").partition("CMD")[2])[1:]]
        assert not succeeds(check, **worker)
        with herdless(tmp_path, *json.loads(instruction("CMD")), **worker):
            wait_until(lambda: succeeds(check, **worker), "the image's health check")
            producer = KafkaProducer(bootstrap_servers=kafka.address)
            producer.send("herdless.ratings", b'{"user_id": "ann", "item_id": "kettle", "rating": 4}')
            producer.close()
            scores = KafkaConsumer(
                "herdless.scores",
                bootstrap_servers=kafka.address,
                auto_offset_reset="earliest",
                consumer_timeout_ms=1e5,
            )
            assert json.loads(next(scores).value)["raw_mean"] == 4

            with herdless(tmp_path, *services["demo"]["command"], **image, **variables("demo")) as demo:
                demo.wait_for(" ratings ")
                assert f"127.0.0.1:{ports['6067']}" in demo.output
            assert "herdless-demo.scores" in scores.topics()
            later = [record for records in scores.poll(1000).values() for record in records]
            assert {record.key for record in later} <= {b"kettle"}
            scores.close()
