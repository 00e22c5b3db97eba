"""Asking a schema registry. Only its word that a schema does not exist is final: any other failure is an outage."""

import re
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from herdless.errors import InputError, UnreachableError
from herdless.settings.service import ConnectionSettings

TIMEOUT_SECONDS = 10
_NO_SUCH_SCHEMA = 40401, 40402, 40403
"""The registry's codes for an unknown subject, version and id. A bare 404 may come from a proxy or a wrong URL."""
_REJECTED = 409, 422
_MODULES = {
    "avro": ("fastavro", "authlib", "confluent_kafka"),
    "protobuf": ("grpc_tools", "authlib", "confluent_kafka"),
}


class SchemaError(ValueError):
    """The records that name this schema cannot be read. The message is the reason."""


@dataclass(frozen=True)
class Schema:
    format: str
    """`avro`, `protobuf` or `json`."""
    text: str
    references: dict[str, Schema]
    """The schemas that it imports, by the names that it gives them."""


class Registry:
    def __init__(self, connection: ConnectionSettings, format: str) -> None:
        if not all(map(find_spec, _MODULES[format])):
            raise InputError(f"{format} needs an extra: in the clone of herdless, run pip install '.[{format}]'")
        if not re.match("https?://", connection.schema_registry or ""):
            raise InputError(f'{format} needs a registry; above any [[sources]], set schema_registry = "https://..."')
        from confluent_kafka.schema_registry import SchemaRegistryClient

        self._shown = re.sub(r"(?<=//)[^/]*@", "", connection.schema_registry or "")
        options = {"url": connection.schema_registry, "timeout": TIMEOUT_SECONDS, "max.retries": 0}
        if connection.schema_registry_ca_file:
            options["ssl.ca.location"] = str(connection.schema_registry_ca_file)
        self._client = SchemaRegistryClient(options)

    def schema(self, schema_id: int) -> Schema:
        if schema_id >= 2**31:
            raise SchemaError(f"{schema_id} cannot be the id of a schema")
        try:
            return self._resolved(self._client.get_schema(schema_id))
        except Exception as error:  # The client lets through the errors of HTTP, TLS and JSON alike.
            if getattr(error, "error_code", None) in _NO_SUCH_SCHEMA:
                raise SchemaError(f"the registry has no schema {schema_id}; check schema_registry") from None
            raise self._outage(error) from None

    def register_avro(self, subject: str, text: str) -> int:
        """The schema's id, which is the same each time."""
        from confluent_kafka import schema_registry

        try:
            return self._client.register_schema(subject, schema_registry.Schema(text, "AVRO"))
        except Exception as error:
            if getattr(error, "http_status_code", None) in _REJECTED:
                raise InputError(f"the registry at {self._shown} rejects our schema for {subject}: {error}") from None
            raise self._outage(error) from None

    def _resolved(self, found: Any) -> Schema:
        if not isinstance(found.schema_str, str):
            self._client.clear_caches()  # type: ignore[no-untyped-call]
            raise ValueError("its answer holds no schema")
        references = {
            each.name: self._resolved(self._client.get_version(each.subject, each.version, True).schema)
            for each in found.references or ()
        }
        return Schema((found.schema_type or "avro").lower(), found.schema_str, references)

    def _outage(self, error: Exception) -> UnreachableError:
        return UnreachableError(f"cannot use the schema registry at {self._shown} ({error}); check --schema-registry")
