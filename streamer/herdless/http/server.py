"""An HTTP process of a worker."""

import asyncio
import gc
import logging
import sys

from aiohttp import web
from prometheus_client import disable_created_metrics

from herdless.http.app import build_app
from herdless.http.backend import Backend
from herdless.worker.children import Parent

SWITCH_INTERVAL = 0.0002
"""Seconds. A quick request needs the interpreter again after each round trip, while a costly one may be holding it."""


def main(parent: Parent) -> None:
    sys.setswitchinterval(SWITCH_INTERVAL)
    disable_created_metrics()  # type: ignore[no-untyped-call]
    # Its report of a malformed request quotes the offending line, which may be the one with the token.
    logging.getLogger("aiohttp.server").disabled = True
    asyncio.run(_serve(parent))


async def _serve(parent: Parent) -> None:
    backend, http = Backend(parent.settings), parent.settings.http
    runner = web.AppRunner(build_app(backend, lambda: parent.heartbeat), access_log=None)
    await runner.setup()
    gc.freeze()
    await web.TCPSite(runner, http.http_host, http.http_port, reuse_port=http.http_processes > 1).start()
    await backend.keep_up()
