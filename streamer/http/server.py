"""The HTTP process of a worker."""

import time

from aiohttp import web

from herdless.streamer.service.children import Parent
from herdless.streamer.tables.control import PULSE_LIFE


def main(parent: Parent) -> None:
    async def live(_: web.Request) -> web.Response:
        return web.json_response({"live": True})

    async def ready(_: web.Request) -> web.Response:
        pulse = parent.pulse
        trouble = pulse.trouble or ("the agents do not answer" if time.time() - pulse.time > PULSE_LIFE else None)
        return web.json_response({"ready": not trouble, "reason": trouble}, status=503 if trouble else 200)

    app = web.Application()
    app.add_routes([web.get("/health/live", live), web.get("/health/ready", ready)])
    http = parent.settings.http
    web.run_app(app, host=http.http_host, port=http.http_port, print=None, access_log=None, handle_signals=False)
