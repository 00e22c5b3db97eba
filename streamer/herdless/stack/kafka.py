"""A private Apache Kafka: one KRaft node that is both broker and controller."""

import shutil
import uuid
from base64 import urlsafe_b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path

from herdless.settings.stack import DownloadSettings
from herdless.stack.child import Child
from herdless.stack.jars import class_path
from herdless.stack.ports import LOOPBACK, free_port
from herdless.stack.programs import JAVA, find_program
from herdless.stack.server import START_SECONDS, Server

SINGLE_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "log.dirs": "data",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "CLIENTS",
    "listener.security.protocol.map": "CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
    "log.cleaner.dedupe.buffer.size": str(32 << 20),
    # Starting and stopping each wait for a heartbeat or two.
    "broker.heartbeat.interval.ms": "250",
    # After a crash, the broker cannot register again until its old session has expired.
    "broker.session.timeout.ms": "3000",
}

JAVA_OPTIONS = [
    "-Xms256m",
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:+UseCompactObjectHeaders",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    # The optimising compiler would take more CPU from the worker than it saves a broker that mostly copies bytes.
    "-XX:TieredStopAtLevel=1",
    # The codecs load native libraries.
    "--enable-native-access=ALL-UNNAMED",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd HH:mm:ss.SSS",
]


def new_cluster_id() -> str:
    return urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class KafkaServer(Server):
    """`properties` override ours, and are read at each start. `format_arguments` go to Kafka's storage tool."""

    name = "Kafka"
    started_line = b"Kafka Server started"

    def __init__(
        self,
        folder: Path,
        port: int,
        downloads: DownloadSettings,
        properties: Mapping[str, str] = {},
        format_arguments: Sequence[str] = (),
        cluster_id: str | None = None,
    ) -> None:
        super().__init__(folder, port)
        self.java = find_program(JAVA, downloads)
        self.class_path = class_path(downloads)
        self.properties = dict(properties)
        self.format_arguments = format_arguments
        self.cluster_id = cluster_id or new_cluster_id()

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    def prepare(self) -> list[str | Path]:
        controller = f"{LOOPBACK}:{free_port()}"
        properties = {
            **SINGLE_NODE,
            "listeners": f"CLIENTS://{self.address},CONTROLLER://{controller}",
            "controller.quorum.voters": f"1@{controller}",
            **self.properties,
        }
        file = self.folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        # The codecs unpack their native libraries here, and a killed broker leaves them behind.
        scratch = self.folder / "tmp"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        java: list[str | Path] = [self.java, *JAVA_OPTIONS, f"-Djava.io.tmpdir={scratch}", "-cp", self.class_path]
        if not (self.folder / "data/meta.properties").exists():
            self._format(java, file)
        return [*java, "kafka.Kafka", file]

    def _format(self, java: list[str | Path], file: Path) -> None:
        arguments = ["format", f"--cluster-id={self.cluster_id}", f"--config={file}", *self.format_arguments]
        with self.log.open("wb") as output:
            tool = Child([*java, "kafka.tools.StorageTool", *arguments], output, self.folder)
        try:
            tool.wait(START_SECONDS)
        finally:
            tool.kill()
        if tool.status != 0:
            raise self.failure("could not format its data folder")
