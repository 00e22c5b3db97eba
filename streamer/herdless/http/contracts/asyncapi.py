"""The AsyncAPI document, and a JSON Schema for each topic."""

from importlib.metadata import version
from inspect import getdoc
from typing import Any

import msgspec

from herdless.engine.output_records import RECORDS
from herdless.events.schemas import SCHEMAS, schema
from herdless.http.contracts.openapi import Json
from herdless.settings.service import INPUTS, ConnectionSettings

KEYS = {"scores": "item_id", "recommendations": "user_id", "models": "category", "alerts": "item_id@start"}
DEAD_LETTER = {
    "summary": "A refused record, with its bytes unchanged. Its headers give its origin and the reason.",
    "contentType": "application/octet-stream",
}


def json_schemas(connection: ConnectionSettings) -> dict[str, Json]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {name: dialect | msgspec.json.schema(kind) for name, kind in _types(connection).items()}


def asyncapi(connection: ConnectionSettings) -> Json:
    types = _types(connection)
    payloads, schemas = msgspec.json.schema_components(types.values(), ref_template="#/components/schemas/{name}")
    messages = {name: _message(name, payload) for name, payload in zip(types, payloads, strict=True)}
    messages["dead-letters"] = DEAD_LETTER
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "herdless", "version": version("herdless")},
        "defaultContentType": "application/json",
        "channels": {
            name: {"address": connection.topic(name), "messages": {name: message}} for name, message in messages.items()
        },
        "operations": {
            name: {"action": "receive" if name in INPUTS else "send", "channel": {"$ref": f"#/channels/{name}"}}
            for name in messages
        },
        "components": {"schemas": schemas},
    }


def _types(connection: ConnectionSettings) -> dict[str, Any]:
    return {kind: schema(kind, connection.fields) for kind in SCHEMAS} | RECORDS


def _message(name: str, payload: Json) -> Json:
    if name in SCHEMAS:
        return {"summary": getdoc(SCHEMAS[name]), "payload": payload}
    return {
        "summary": "Compacted. A null value means that the thing is gone, and `version` never falls for a key.",
        "payload": payload,
        "bindings": {"kafka": {"key": {"type": "string", "description": KEYS[name]}}},
    }
