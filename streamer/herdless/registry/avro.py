"""Reading Avro. Each record is read with the schema that wrote it, so schemas can evolve as they like."""

import json
from collections.abc import Callable, Set
from io import BytesIO
from typing import Any

import fastavro

from herdless.registry.client import Schema, SchemaError
from herdless.registry.framing import HEADER_BYTES

_CONVERTED = "decimal", "date"
"""Other logical types are left as texts and epoch numbers, which are read faster than objects are made of them."""


def reader(schema: Schema, wanted: Set[str] | None) -> Callable[[bytes], Any]:
    """Reads a framed record. Only the fields whose names are `wanted`, at any depth, need be right; None is all."""
    try:
        written = json.loads(schema.text)
        # Debezium's account of where a change came from follows the row, and takes longer to read.
        is_change = _field_names(written)[:2] == ["before", "after"] and "op" in _field_names(written)
        if is_change := is_change and wanted is not None and "after" in wanted:
            written["fields"] = written["fields"][:2]
        named: dict[str, Any] = {}
        _parse_references(schema, wanted, named)
        # Only a record keeps the named types with it, and a record of one field is written as that field is.
        field = {"name": "value", "type": _simplified(written, wanted)}
        parsed = fastavro.parse_schema({"type": "record", "name": "herdless.Framed", "fields": [field]}, named)
    except Exception as error:
        raise SchemaError(f"its Avro schema is unusable: {error!r}") from None

    def read(value: bytes) -> Any:
        data = BytesIO(value)
        data.seek(HEADER_BYTES)
        record: Any = fastavro.schemaless_reader(data, parsed)
        if not is_change and data.read(1):
            raise ValueError("it is longer than its schema says")
        return record["value"]

    return read


def _field_names(schema: Any) -> list[str]:
    return [field["name"] for field in schema.get("fields", ())] if isinstance(schema, dict) else []


def _parse_references(schema: Schema, wanted: Set[str] | None, named: dict[str, Any]) -> None:
    for name, reference in schema.references.items():
        if name not in named:
            _parse_references(reference, wanted, named)
            fastavro.parse_schema(_simplified(json.loads(reference.text), wanted), named)


def _simplified(schema: Any, wanted: Set[str] | None, is_wanted: bool = True) -> Any:
    """Less the logical types that nothing needs, and with a renamed field under its old name if that is wanted."""
    if isinstance(schema, list):
        return [_simplified(branch, wanted, is_wanted) for branch in schema]
    if not isinstance(schema, dict):
        return schema
    simple = dict(schema)
    if not ((is_wanted or "name" in schema) and schema.get("logicalType") in _CONVERTED):
        simple.pop("logicalType", None)
    if schema.keys() & {"items", "values"}:
        part = "items" if "items" in schema else "values"
        simple[part] = _simplified(schema[part], wanted, is_wanted)
    if "fields" in schema:
        simple["fields"] = [_simplified_field(field, wanted) for field in schema["fields"]]
    return (
        simple["type"]
        if simple["type"] in ("int", "long", "string", "bytes") and "logicalType" not in simple
        else simple
    )


def _simplified_field(field: dict[str, Any], wanted: Set[str] | None) -> dict[str, Any]:
    names = [name for name in (field["name"], *field.get("aliases", ())) if wanted is None or name in wanted]
    return {"name": [*names, field["name"]][0], "type": _simplified(field["type"], wanted, bool(names))}
