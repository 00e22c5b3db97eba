"""Records from confluent-kafka's own serializers, with a stand-in for a registry and with Apicurio's."""

import importlib
import json
import random
import secrets
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from herdless.engine.output_records import RECORDS
from herdless.errors import InputError, UnreachableError
from herdless.registry.framing import header
from herdless.registry.outputs import AvroWriter
from herdless.settings.service import ConnectionSettings
from tests.sources.records import Read, log
from tests.support.registry import Apicurio, serializer, small_registry

FIELDS = "user_id", "item_id", "rating", "timestamp"
WRITTEN = datetime(2024, 3, 14, 15, 9, 26, 535000, UTC)
AVRO = {"kind": "ratings", "format": "avro"}
PROTO_FILES = {
    "shop_product.proto": """
        syntax = "proto3"; package shop;
        message Product { string sku = 1; repeated string tags = 2; }""",
    "shop_events.proto": """
        syntax = "proto3"; package shop;
        import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "shop_product.proto";
        message Review {
            enum Status { APPROVED = 0; REJECTED = 1; }
            string customer_id = 1; string device = 2; Product product = 3; google.protobuf.DoubleValue stars = 4;
            google.protobuf.Timestamp written = 5; Status status = 6;
        }
        message Checkout {
            message Order { int64 buyer = 1; repeated Product lines = 2; map<string, string> context = 3; }
        }""",
}
PROTO_SOURCES = [
    {
        "kind": "ratings",
        "format": "protobuf",
        "where": {"status": "APPROVED"},
        "fields": dict(zip(FIELDS, [["customerId", "device"], "product.sku", "stars", "written"], strict=True)),
    },
    {
        "kind": "choices",
        "format": "protobuf",
        "where": {"context.type": "order"},
        "fields": {"user_id": "buyer", "item_id": "lines.sku", "category": "lines.tags"},
    },
]


@pytest.fixture(scope="module", params=["stand-in", pytest.param("apicurio", marks=pytest.mark.sources)])
def registry(request, tmp_path_factory):
    with small_registry() if request.param == "stand-in" else Apicurio(tmp_path_factory.mktemp("apicurio")) as server:
        yield server


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proto")
    for name, text in PROTO_FILES.items():
        (folder / name).write_text(text)
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", *PROTO_FILES], cwd=folder, check=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("shop_events_pb2")


def record(name, **fields):
    described = [{"name": field} | (kind if "aliases" in kind else {"type": kind}) for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": described}


def avro(registry, schema, part=MessageField.VALUE):
    schema = schema if isinstance(schema, Schema) else json.dumps(schema)
    return serializer(AvroSerializer, registry, schema, secrets.token_hex(4), part)


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


def test_avro_schemas_may_evolve_and_refer_to_others(registry):
    first = record("R", user_id="long", item_id="string", rating="int", timestamp=logical("int", "date"))
    product = Schema(json.dumps(record("shop.Product", sku="string")), "AVRO")
    SchemaRegistryClient({"url": registry.url}).register_schema("product", product)
    second = record(
        "R",
        expires=logical("long", "timestamp-micros"),
        user_id=["null", "string"],
        product="shop.Product",
        stars={"aliases": ["rating"], "type": logical("bytes", "decimal", precision=2, scale=1)},
        timestamp=logical("long", "timestamp-millis"),
    )
    second = Schema(json.dumps(second), "AVRO", [SchemaReference("shop.Product", "product", 1)])
    later = {
        "expires": 2**62,
        "user_id": "bob",
        "product": {"sku": "cup"},
        "stars": Decimal("4.5"),
        "timestamp": WRITTEN,
    }
    records = log(
        avro(registry, first)({"user_id": 7, "item_id": "mug", "rating": 3, "timestamp": date(2024, 3, 14)}),
        avro(registry, second)(later),
    )
    read = Read([AVRO | {"fields": {"item_id": ["item_id", "product.sku"]}}], records, "1:5:0.5", registry=registry)
    assert read.events("ratings", *FIELDS) == [
        ("7", "mug", 3, "2024-03-14T00:00:00.000000Z"),
        ("bob", "cup", 4.5, "2024-03-14T15:09:26.535000Z"),
    ]


def test_changes_in_avro_are_known_by_their_avro_keys(registry):
    row = record("Value", id="int", user_id="string", item_id="string", rating="int", timestamp="int")
    envelope = record(
        "Envelope", before=["null", row], after=["null", "Value"], source=record("S", lsn="long"), op="string"
    )
    key, value = avro(registry, record("Key", id="int"), MessageField.KEY), avro(registry, envelope)

    def change(id_, user, rating, op):
        cells = {"id": id_, "user_id": user, "item_id": user and "mug", "rating": rating, "timestamp": 19796}
        sides = {"before": cells, "after": None} if op == "d" else {"before": None, "after": cells}
        return key({"id": id_}), value(sides | {"source": {"lsn": 1}, "op": op})

    changes = [change(1, "a", 5, "r"), change(2, "b", 5, "c"), change(3, "c", 5, "c"), change(1, "a", 2, "u")]
    records = log(*changes, change(2, "", 0, "d"), (key({"id": 3}), None))
    read = Read([AVRO | {"envelope": "debezium"}], records, registry=registry)
    assert (read.reasons, read.ratings) == ([], {("mug", 2): 1})
    assert read.events("ratings", "timestamp")[0] == ("2024-03-14T00:00:00.000000Z",)


@pytest.mark.parametrize("as_text", [False, True])
def test_protobuf_with_imports_and_nested_messages(registry, messages, as_text):
    topic, client = secrets.token_hex(4), SchemaRegistryClient({"url": registry.url})
    review = messages.Review(device="d1", product={"sku": "mug"}, stars={"value": 4}, written=WRITTEN)
    rejected = messages.Review(customer_id="ann", product={"sku": "mug"}, stars={"value": 1}, status="REJECTED")
    order = messages.Checkout.Order(
        buyer=7, lines=[{"sku": "a", "tags": ["x", "y"]}, {"sku": "b"}], context={"type": "order"}
    )
    values = [serializer(ProtobufSerializer, registry, type(each), topic)(each) for each in (review, rejected, order)]
    if as_text:  # As Java's serializers register it.
        product, events = PROTO_FILES.values()
        client.register_schema(f"{topic}-product", Schema(product, "PROTOBUF"))
        imports = [SchemaReference("shop_product.proto", f"{topic}-product", 1)]
        schema_id = client.register_schema(f"{topic}-events", Schema(events, "PROTOBUF", imports))
        values = [header(schema_id) + value[5:] for value in values]
    read = Read(PROTO_SOURCES, log(*values), registry=registry)
    assert read.events("ratings", *FIELDS) == [("d1", "mug", 4, "2024-03-14T15:09:26.535000Z")]
    assert read.events("choices", "user_id", "item_id", "category") == [("7", "a", "x|y"), ("7", "b", None)]
    assert (read.reasons, read.skipped) == ([], 1)


def test_json_schema_needs_no_registry_to_be_read(registry):
    schema = '{"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "title": "Rating"}'
    write = serializer(JSONSerializer, registry, schema, secrets.token_hex(4))
    records = log(write({"user_id": "a", "item_id": "mug", "rating": 4}))
    assert Read([{"kind": "ratings"}], records).ratings == {("mug", 4): 1}


def test_a_record_of_another_format_names_the_setting(registry):
    value = avro(registry, record("R", user_id="string"))({"user_id": "a"})

    def reason(format, value):
        return Read([AVRO | {"format": format}], log(value), registry=registry).reasons[0]

    assert 'format = "avro"' in reason("json", value)
    assert 'format = "avro"' in reason("protobuf", value)
    assert 'format = "json"' in reason("avro", b"{}")
    assert "no schema 99999; check schema_registry" in reason("avro", header(99999) + value[5:])
    assert "not a record's" in reason("avro", avro(registry, "string")("text"))
    with pytest.raises(InputError, match="set schema_registry"):
        Read([AVRO], [])


@pytest.mark.parametrize("output", RECORDS)
def test_an_outputs_schema_is_accepted_and_has_a_default_for_every_field(registry, output):
    connection = ConnectionSettings(schema_registry=registry.url)
    value = AvroWriter(connection, f"{output}-{secrets.token_hex(4)}", RECORDS[output]).from_json(b"{}")
    read = AvroDeserializer(SchemaRegistryClient({"url": registry.url}), conf={"subject.name.strategy.type": "TOPIC"})
    assert list(read(value, SerializationContext("t", MessageField.VALUE))) == list(RECORDS[output].__struct_fields__)


def test_endless_nesting_under_a_recursive_avro_schema_is_refused():
    with small_registry() as registry:
        schema = record("R", user_id="string", item_id="string", rating="int", parent=["null", "R"])
        leaf = {"user_id": "", "item_id": "", "rating": 0, "parent": None}
        value = avro(registry, schema)({"user_id": "a", "item_id": "mug", "rating": 4, "parent": leaf})
        deep = value[:-4] + b"\0\0\0\2" * 60_000 + value[-4:]
        read = Read([AVRO], log(value, deep), registry=registry)
    assert (len(read.reasons), read.ratings) == (1, {("mug", 4): 1})


def test_damaged_records_are_refused_and_cost_no_other(messages):
    rng, fields = random.Random(0), {"user_id": "a", "item_id": "mug", "rating": 4, "category": ["x"]}
    with small_registry() as registry:
        schema = record(
            "R", user_id="string", item_id="string", rating="int", category={"type": "array", "items": "string"}
        )
        review = messages.Review(device="a", product={"sku": "mug"}, stars={"value": 4})
        protobuf = serializer(ProtobufSerializer, registry, messages.Review, "t")(review)
        for source, good in (AVRO, avro(registry, schema)(fields)), (PROTO_SOURCES[0], protobuf):
            damaged = [good[: rng.randrange(5, len(good) - 1)] + rng.randbytes(rng.randrange(12)) for _ in range(300)]
            read = Read([source], log(*damaged, b"", b"\0", good), registry=registry)
            assert len(read.reasons) > 250
            assert read.events("ratings", *FIELDS[:3])[-1] == ("a", "mug", 4)


@pytest.mark.parametrize(
    "failure", [(503, b""), (401, {"error_code": 401}), (404, b"<html>"), (200, b"<html>"), (200, {})]
)
def test_any_other_answer_than_no_such_schema_is_an_outage(failure):
    with small_registry() as registry:
        registry.failure, registry.url = failure, registry.url.replace("//", "//key:s3cret@")
        with pytest.raises(UnreachableError, match="schema registry at http://127") as raised:
            Read([AVRO], log(header(1)), registry=registry)
    assert "s3cret" not in str(raised.value)
