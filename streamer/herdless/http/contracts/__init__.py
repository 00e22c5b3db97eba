"""OpenAPI, AsyncAPI and JSON Schema, generated from the routes and the types of events and records."""

import json

from herdless.http.contracts.asyncapi import asyncapi, json_schemas
from herdless.http.contracts.openapi import openapi
from herdless.settings.service import ConnectionSettings


def documents(connection: ConnectionSettings) -> dict[str, str]:
    """By path, with this deployment's names for topics and fields."""
    found = {"openapi.json": openapi(), "asyncapi.json": asyncapi(connection)}
    found |= {f"schemas/{name}.json": schema for name, schema in json_schemas(connection).items()}
    return {path: json.dumps(document, indent=2, ensure_ascii=False) + "\n" for path, document in found.items()}
