"""Every address that the server answers, and what is done to every request and response."""

import logging
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from herdless.errors import InputError
from herdless.http.access import Gate
from herdless.http.api import ROUTES
from herdless.http.api.route import Route, Sources
from herdless.http.backend import Backend
from herdless.http.contracts import documents
from herdless.http.errors import Problem, RequestError
from herdless.http.metrics import Metrics, Reading
from herdless.pages import assets
from herdless.tables.control import Heartbeat

HEADERS = {
    "Content-Security-Policy": assets.policy("'self'", "'self'") + "; connect-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
CODES = {404: "not_found", 405: "method_not_allowed", 413: "request_entity_too_large"}
"""For aiohttp's own refusals. Their phrases would not do, as they change with Python's version."""
ANY_ID = r"{id:[\s\S]+}"

log = logging.getLogger(__name__)


def build_app(backend: Backend, heartbeat: Callable[[], Heartbeat]) -> web.Application:
    shared = backend.settings.http.http_processes > 1
    metrics, sources = Metrics(lambda: Reading(heartbeat(), backend), shared), Sources(backend)

    async def ready(_: web.Request) -> web.Response:
        trouble = Reading(heartbeat(), backend).trouble
        return _json({"ready": not trouble, "reason": trouble}, 503 if trouble else 200)

    async def exposition(_: web.Request) -> web.Response:
        return web.Response(body=metrics.exposition(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def charts(_: web.Request) -> web.FileResponse:
        return web.FileResponse(assets.chart_library())

    # These hold no data, and the dashboard has to load before it can ask for the token.
    public = [
        web.get("/health/live", _fixed('{"live":true}', "application/json")),
        web.get("/health/ready", ready),
        web.get("/", _fixed(assets.text("dashboard.html"), "text/html")),
        web.get("/assets/style.css", _fixed(assets.text("style.css"), "text/css")),
        web.get("/assets/dashboard.js", _fixed(assets.script("dashboard"), "text/javascript")),
        web.get("/assets/plotly.js", charts),
    ]
    gate = Gate(backend.settings.http)
    app = web.Application(middlewares=[_measuring(metrics), _guarding(gate, {route.path for route in public})])
    app.add_routes([*public, web.get("/metrics", exposition)])
    for name, document in documents(backend.settings.connection).items():
        app.router.add_get(f"/{name}", _fixed(document, "application/json"))
    for route in ROUTES:
        resource = app.router.add_resource(route.path.replace("{id}", ANY_ID))
        for method in route.methods:
            resource.add_route(method, _answering(route, sources, gate))
    return app


def _answering(route: Route, sources: Sources, gate: Gate) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        if route.writes:
            gate.admit_write(request.headers)
        if not request.raw_path.isascii():
            raise InputError("the address has bytes beyond ASCII; percent-encode them as UTF-8")
        body = await request.read() if request.body_exists else b""
        query = route.parse(request.match_info, request.query.items(), body)
        return _json(await route.handler(sources, query))

    return handle


def _fixed(text: str, content_type: str) -> Handler:
    async def handle(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=content_type)

    return handle


def _measuring(metrics: Metrics) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        began = time.perf_counter()
        try:
            response = await handler(request)
        except Exception as error:
            response = _refusal(request, error)
        response.headers.update(HEADERS | ADVICE.get(response.status, {}))
        metrics.requests.labels(_route_of(request), response.status).observe(time.perf_counter() - began)
        return response

    return middleware


def _guarding(gate: Gate, public: set[str]) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        if _route_of(request) not in public:
            gate.admit(request.headers.get("Host", "localhost"), request.headers.get("Authorization", ""))
        return await handler(request)

    return middleware


def _refusal(request: web.Request, error: Exception) -> web.Response:
    if isinstance(error, RequestError):
        return _json(error.problem, error.status)
    if isinstance(error, InputError | web.RequestPayloadError | ConnectionError):
        return _json(Problem("bad_request", str(error)), HTTPStatus.BAD_REQUEST)
    if isinstance(error, web.HTTPException):
        code = CODES.get(error.status, "bad_request")
        response = _json(
            Problem(code, f"{error.reason}; /openapi.json lists the routes and their limits"), error.status
        )
        if "Allow" in error.headers:
            response.headers["Allow"] = error.headers["Allow"]
        return response
    log.error("%s failed", _route_of(request), exc_info=error)
    return _json(Problem("internal_error", "the worker's log has the cause"), HTTPStatus.INTERNAL_SERVER_ERROR)


def _route_of(request: web.Request) -> str:
    """Its pattern, which holds nothing that the caller chose."""
    resource = request.match_info.route.resource
    return resource.canonical if resource else "other"


def _json(value: Any, status: int = HTTPStatus.OK) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")
