"""Schema registries for tests, and confluent-kafka's own serializers to fill them."""

import json
import tarfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.serialization import MessageField, SerializationContext

from herdless.stack.cache import cached
from herdless.stack.jars import Jar, download
from herdless.stack.ports import LOOPBACK, free_port
from herdless.stack.programs import JAVA, find_program
from herdless.stack.server import Server
from tests.support.servers import DOWNLOADS


class SmallRegistry(ThreadingHTTPServer):
    """The few calls of Confluent's API that clients make, with schemas given back as they were registered.

    While `failure` is a status and a body, that is its answer to everything.
    """

    def __init__(self):
        super().__init__((LOOPBACK, 0), _Handler)
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.schemas, self.subjects, self.failure, self.requests = [], {}, None, 0

    def answer(self, path, body):
        match [unquote(part) for part in path.strip("/").split("/")]:
            case ["schemas", "ids", number] if 0 < int(number) <= len(self.schemas):
                return 200, self.schemas[int(number) - 1]
            case ["schemas", "ids", _]:
                return 404, {"error_code": 40403, "message": "Schema not found"}
            case ["subjects", subject, "versions", version]:
                return 200, self._registered(subject, self.subjects[subject][int(version) - 1])
            case ["subjects", subject] | ["subjects", subject, "versions"] if body:
                return 200, self._registered(subject, body)
        return 404, {"error_code": 404, "message": "Not Found"}

    def _registered(self, subject, schema):
        lists = self.schemas, self.subjects.setdefault(subject, [])
        for known in lists:
            known += [schema] * (schema not in known)
        return schema | {"subject": subject, "id": lists[0].index(schema) + 1, "version": lists[1].index(schema) + 1}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests += 1
        status, answer = self.server.failure or self.server.answer(urlsplit(self.path).path, sent and json.loads(sent))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    do_GET = do_POST = respond

    def log_message(self, *_):
        pass


@contextmanager
def small_registry():
    with SmallRegistry() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@dataclass(frozen=True)
class _Archive(Jar):
    @property
    def name(self):
        return f"{self.artifact}-{self.version}-all.tar.gz"


class Apicurio(Server):
    """Apicurio Registry, in memory, through its Confluent-compatible API."""

    name = "Apicurio"
    started_line = b"Listening on"
    ARCHIVE = _Archive(
        "io.apicurio",
        "apicurio-registry-app",
        "2.3.1.Final",
        "be3a1b4358cf0e4a1b11a8a4dca04ea9c25f575fb70a9fc93d3f2df0f8fbbfd8",
    )

    def __init__(self, folder):
        super().__init__(folder, free_port())
        self.url = f"http://{LOOPBACK}:{self.port}/apis/ccompat/v6"

    def prepare(self):
        folder = cached(DOWNLOADS.cache_dir / f"apicurio-{self.ARCHIVE.version}", self.name, self._fetch)
        options = [f"-Dquarkus.http.host={LOOPBACK}", f"-Dquarkus.http.port={self.port}", "-XX:TieredStopAtLevel=1"]
        return [find_program(JAVA, DOWNLOADS), "-Xmx384m", *options, "-jar", *folder.glob("*-runner.jar")]

    def _fetch(self, folder: Path):
        download([self.ARCHIVE], DOWNLOADS.maven_repository, folder)
        with tarfile.open(folder / self.ARCHIVE.name) as archive:
            archive.extractall(folder, filter="data")


def serializer(kind, registry, schema, topic, part=MessageField.VALUE, **options):
    """A function from a record to its framed bytes. `kind` is one of confluent-kafka's serializers."""
    client = SchemaRegistryClient({"url": registry.url})
    conf = {"subject.name.strategy.type": "TOPIC"} | options
    made = kind(**{"schema_registry_client": client, "conf": conf, _SCHEMA_ARGUMENT[kind.__name__]: schema})
    return lambda record: made(record, SerializationContext(topic, part))


_SCHEMA_ARGUMENT = {"AvroSerializer": "schema_str", "JSONSerializer": "schema_str", "ProtobufSerializer": "msg_type"}
