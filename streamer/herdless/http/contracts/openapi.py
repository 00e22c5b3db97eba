"""The OpenAPI document."""

from importlib.metadata import version
from typing import Any

import msgspec

from herdless.http.api import ROUTES
from herdless.http.api.route import Route
from herdless.http.errors import Problem

Json = dict[str, Any]

ERRORS = {
    "400": "A parameter is wrong.",
    "401": "The token is missing or wrong.",
    "403": "The Host header names a host that the worker does not answer to, or the caller may not write.",
    "404": "The id or the category is unknown.",
    "429": "Too many requests are waiting.",
    "503": "The tables cannot be read.",
}


def openapi() -> Json:
    types = [Problem, *(route.answer for route in ROUTES)]
    (problem, *answers), schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    paths = {route.path: _operations(route, answer) for route, answer in zip(ROUTES, answers, strict=True)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "herdless", "version": version("herdless")},
        "security": [{}, {"token": []}],
        "paths": paths
        | {
            "/health/live": _probe("live", "200 while the process runs.", ["200"]),
            "/health/ready": _probe("ready", "200 while the worker can work, else 503 and the reason.", ["200", "503"]),
            "/metrics": {"get": _plain("metrics", "Metrics in Prometheus's text format.", ["200"])},
        },
        "components": {
            "schemas": schemas,
            "responses": {status: _content(meaning, problem) for status, meaning in ERRORS.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operations(route: Route, answer: Json) -> Json:
    query = msgspec.json.schema_components([route.query])[1][route.query.__name__]
    parameters = [
        {
            "name": name,
            "in": "path" if f"{{{name}}}" in route.path else "query",
            "required": name in query["required"],
            "description": schema.pop("description"),
            "schema": _never_null(schema),
        }
        for name, schema in query["properties"].items()
    ]
    errors = {status: {"$ref": f"#/components/responses/{status}"} for status in ERRORS}
    get = {
        "operationId": route.handler.__name__,
        "summary": route.handler.__doc__,
        "parameters": parameters,
        "responses": {"200": _content("The answer.", answer)} | errors,
    }
    fields = [parameter for parameter in parameters if parameter["in"] == "query"]
    in_path = {"parameters": [parameter for parameter in parameters if parameter["in"] == "path"]}
    if route.writes:
        properties = {field["name"]: field["schema"] | {"description": field["description"]} for field in fields}
        body = {"type": "object", "properties": properties, "required": [f["name"] for f in fields if f["required"]]}
        return {"post": get | in_path | {"requestBody": _content("The parameters.", body) | {"required": True}}}
    if not route.posted:
        return {"get": get}
    body = {"type": "object", "properties": {field["name"]: field["schema"] for field in fields}}
    post = in_path | {
        "operationId": f"post_{route.handler.__name__}",
        "requestBody": _content("The parameters of GET, for lists too long for an address. At most 1 MiB.", body),
    }
    return {"get": get, "post": get | post}


def _never_null(schema: Json) -> Json:
    """A query string leaves a parameter out instead."""
    options: list[Json] = schema.get("anyOf", [schema])
    return next(option for option in options if option.get("type") != "null")


def _content(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _probe(name: str, summary: str, statuses: list[str]) -> Json:
    return {"get": _plain(name, summary, statuses) | {"security": []}}


def _plain(name: str, summary: str, statuses: list[str]) -> Json:
    return {"operationId": name, "summary": summary, "responses": {code: {"description": summary} for code in statuses}}
