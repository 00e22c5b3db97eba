"""The outputs as Avro. Their schemas follow from the same classes as their JSON does."""

import asyncio
import json
from functools import cached_property
from io import BytesIO
from typing import Any

import msgspec
from msgspec import inspect

from herdless.registry.client import Registry
from herdless.registry.framing import header, is_framed
from herdless.registry.reading import FramedReader
from herdless.settings.service import ConnectionSettings

_PRIMITIVES: dict[type, tuple[str, Any]] = {
    inspect.NoneType: ("null", None),
    inspect.BoolType: ("boolean", False),
    inspect.IntType: ("long", 0),
    inspect.FloatType: ("double", 0.0),
    inspect.StrType: ("string", ""),
}


class AvroWriter:
    """Making one registers its schema under the subject TOPIC-value, and so waits for the registry."""

    def __init__(self, connection: ConnectionSettings, topic: str, record: type) -> None:
        registry, schema = Registry(connection, "avro"), avro_schema(record)
        import fastavro

        self._header = header(registry.register_avro(f"{topic}-value", json.dumps(schema)))
        self._schema, self._write = fastavro.parse_schema(schema), fastavro.schemaless_writer

    def from_json(self, value: bytes) -> bytes:
        data = BytesIO()
        self._write(data, self._schema, msgspec.json.decode(value))
        return self._header + data.getvalue()


_writers: dict[tuple[ConnectionSettings, str], AvroWriter] = {}


async def avro_writer(connection: ConnectionSettings, topic: str) -> AvroWriter | None:
    """None if the topic is no output. A process asks the registry once for each."""
    record = output_topics(connection).get(topic)
    if record and (connection, topic) not in _writers:
        _writers[connection, topic] = await asyncio.to_thread(AvroWriter, connection, topic, record)
    return _writers.get((connection, topic))


def output_topics(connection: ConnectionSettings) -> dict[str, type]:
    """The class of each one's records."""
    from herdless.engine.output_records import RECORDS  # It brings in the whole engine.

    return {connection.topic(name): record for name, record in RECORDS.items()}


class AvroAsJson:
    """For our own readers of the outputs."""

    def __init__(self, connection: ConnectionSettings) -> None:
        self._connection = connection

    @cached_property
    def _reader(self) -> FramedReader:
        return FramedReader(Registry(self._connection, "avro"), "avro", None)

    def convert(self, records: list[Any]) -> list[Any]:
        """Some of kafka-python's records of one topic. Any that is not an output in Avro stays as it is."""
        values = [record.value or b"" for record in records]
        is_avro = self._connection.schema_registry and any(map(is_framed, values))
        if not (is_avro and records[0].topic in output_topics(self._connection)):
            return records
        self._reader.fetch(self._reader.unknown(values))
        parsed, places, _ = self._reader.read(values)
        converted = dict(zip(places, map(msgspec.json.encode, parsed), strict=True))
        return [each._replace(value=converted.get(place, each.value)) for place, each in enumerate(records)]


def avro_schema(record: type) -> dict[str, Any]:
    """Every field has a default, so that a release which adds or drops one stays compatible."""
    schema: dict[str, Any] = _described(inspect.type_info(record), set())[0]
    return schema


def _described(kind: Any, defined: set[str]) -> tuple[Any, Any]:
    """The Avro schema of a type, and a default for it."""
    if isinstance(kind, inspect.Metadata):
        return _described(kind.type, defined)
    if isinstance(kind, inspect.LiteralType | inspect.EnumType):
        example = next(iter(kind.values)) if isinstance(kind, inspect.LiteralType) else next(iter(kind.cls)).value
        return _described(inspect.type_info(type(example)), defined)
    if isinstance(kind, inspect.UnionType):
        branches = sorted((_described(each, defined) for each in kind.types), key=lambda pair: pair[0] != "null")
        return [schema for schema, _ in branches], branches[0][1]
    if isinstance(kind, inspect.CollectionType | inspect.TupleType):
        item = kind.item_types[0] if isinstance(kind, inspect.TupleType) else kind.item_type
        return {"type": "array", "items": _described(item, defined)[0]}, []
    if isinstance(kind, inspect.DictType):
        return {"type": "map", "values": _described(kind.value_type, defined)[0]}, {}
    if not isinstance(kind, inspect.StructType | inspect.DataclassType):
        return _PRIMITIVES[type(kind)]
    name = f"herdless.{kind.cls.__name__}"
    is_new = name not in defined
    defined.add(name)
    fields = {field.encode_name: _described(field.type, defined) for field in kind.fields}
    listed = [{"name": field, "type": schema, "default": default} for field, (schema, default) in fields.items()]
    defaults = {field: default for field, (_, default) in fields.items()}
    return {"type": "record", "name": name, "fields": listed} if is_new else name, defaults
