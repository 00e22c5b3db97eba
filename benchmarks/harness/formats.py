"""The same events as a site's own topics would hold them, in each format."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import fastavro
import msgspec
import polars as pl
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.message_factory import GetMessages

from benchmarks.harness.workload import Events, published_form
from herdless.registry.framing import header

Write = Callable[[dict[str, Any]], bytes]
Fields = dict[str, Any]
"""By name, an Avro type or the fields of a nested record. Nested records may be null."""

ROW: Fields = {"user_id": "string", "item_id": "string", "rating": "int", "category": "string", "timestamp": "long"}
SOURCE = {
    "version": "3.7.1.Final",
    "connector": "postgresql",
    "name": "pg",
    "ts_ms": 1735689600000,
    "snapshot": "false",
    "db": "shop",
    "sequence": '["22265280","22265280"]',
    "ts_us": 1735689600000000,
    "ts_ns": 1735689600000000000,
    "schema": "public",
    "table": "reviews",
    "txId": 837,
    "lsn": 22265280,
    "xmin": 0,
    "origin": "",
    "origin_lsn": 0,
}
REST = {"op": "c", "ts_ms": 1735689600000, "ts_us": 1735689600000000, "ts_ns": 1735689600000000000}
"""These two are what Debezium's Postgres connector puts beside each row."""


def plain_json(fields: Fields, registry: SchemaRegistryClient) -> Write:
    return msgspec.json.encode


def connect_json(fields: Fields, registry: SchemaRegistryClient) -> Write:
    """With the schema in every record, as is Kafka Connect's default."""

    def described(kind: Any) -> dict[str, Any]:
        if isinstance(kind, str):
            return {"type": {"int": "int32", "long": "int64"}.get(kind, kind), "optional": False}
        inner = [described(each) | {"field": name} for name, each in kind.items()]
        return {"type": "struct", "fields": inner, "optional": True, "name": "pg.public.reviews.Value"}

    schema = msgspec.Raw(msgspec.json.encode(described(fields)))
    return lambda record: msgspec.json.encode({"schema": schema, "payload": record})


def avro(fields: Fields, registry: SchemaRegistryClient) -> Write:
    def described(name: str, own: Fields) -> dict[str, Any]:
        kinds = {key: kind if isinstance(kind, str) else ["null", described(key, kind)] for key, kind in own.items()}
        return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in kinds.items()]}

    schema = described("Event", fields)
    start = header(registry.register_schema("avro", Schema(json.dumps(schema), "AVRO")))
    parsed = fastavro.parse_schema(schema)

    def write(record: dict[str, Any]) -> bytes:
        fastavro.schemaless_writer(data := BytesIO(), parsed, record)
        return start + data.getvalue()

    return write


def protobuf(fields: Fields, registry: SchemaRegistryClient) -> Write:
    kinds = {name: "string" if kind == "string" else "int64" for name, kind in fields.items()}
    text = " ".join(f"{kind} {name} = {number};" for number, (name, kind) in enumerate(kinds.items(), 1))
    schema = Schema(f'syntax = "proto3"; message Event {{ {text} }}', "PROTOBUF")
    start = header(registry.register_schema("protobuf", schema)) + b"\0"
    described = [
        FieldDescriptorProto(name=name, number=number, type=f"TYPE_{kind.upper()}", label="LABEL_OPTIONAL")
        for number, (name, kind) in enumerate(kinds.items(), 1)
    ]
    file = FileDescriptorProto(
        name="event.proto", syntax="proto3", message_type=[{"name": "Event", "field": described}]
    )
    message = GetMessages([file])["Event"]
    return lambda record: start + message(**record).SerializeToString()


@dataclass(frozen=True)
class Form:
    format: str
    writer: Callable[[Fields, SchemaRegistryClient], Write]
    changes: bool = False

    def source(self, topic: str, kind: str) -> dict[str, str]:
        return {"topic": topic, "kind": kind, "format": self.format} | (
            {"envelope": "debezium"} if self.changes else {}
        )

    def records(self, events: Events, kind: str, registry: SchemaRegistryClient) -> list[tuple[bytes | None, bytes]]:
        """Keys and values. The versions of one rating are one row of a table."""
        rows, fields = published_form(events).filter(pl.col("rating").is_null() == (kind == "choices")), dict(ROW)
        if kind == "choices":
            rows = rows.drop("rating")
            del fields["rating"]
        if not self.changes:
            write = self.writer(fields, registry)
            return [(None, write(row)) for row in rows.iter_rows(named=True)]
        rows, fields = rows.with_row_index("id"), {"id": "int"} | fields
        if kind == "ratings":
            rows = rows.with_columns(pl.col("id").first().over("user_id", "item_id"))
        envelope = {"before": fields, "after": fields, "source": _typed(SOURCE)} | _typed(REST)
        key, value = self.writer({"id": "int"}, registry), self.writer(envelope, registry)
        return [
            (key({"id": row["id"]}), value({"before": None, "after": row, "source": SOURCE} | REST))
            for row in rows.iter_rows(named=True)
        ]


def _typed(example: dict[str, Any]) -> Fields:
    return {name: "string" if isinstance(value, str) else "long" for name, value in example.items()}


FORMS = {
    "JSON": Form("json", plain_json),
    "Avro": Form("avro", avro),
    "Protobuf": Form("protobuf", protobuf),
    "Debezium in JSON": Form("json", plain_json, changes=True),
    "Debezium in JSON with schemas": Form("json", connect_json, changes=True),
    "Debezium in Avro": Form("avro", avro, changes=True),
}
