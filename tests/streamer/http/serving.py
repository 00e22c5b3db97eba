"""A client, and the server in this process, for tests that need other settings than the shared worker's."""

import asyncio
import json
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlencode

from aiohttp import web

from herdless.http.app import build_app
from herdless.http.backend import Backend
from herdless.settings.http import HttpSettings
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import WorkerSettings
from herdless.settings.worker import Settings
from herdless.stack.ports import free_port
from herdless.tables.connection import connect
from herdless.tables.control import Heartbeat
from herdless.tables.deployment import Deployment
from tests.support.servers import wait_until


@dataclass
class Reply:
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


@dataclass
class Client:
    url: str

    def ask(self, path, body=None, headers=(), method=None, **parameters):
        query = f"?{urlencode(parameters, doseq=True)}" if parameters else ""
        with closing(HTTPConnection(self.url.removeprefix("http://"), timeout=60)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path + query, body, dict(headers))
            response = connection.getresponse()
            return Reply(response.status, dict(response.headers), response.read().decode())

    def get(self, path, **parameters):
        reply = self.ask(path, **parameters)
        assert reply.status == 200, reply.text
        return reply.json

    def items(self, path, **parameters):
        """The list once it is complete."""
        return wait_until(lambda: (found := self.get(path, **parameters))["complete"] and found, path)["items"]

    def wait_until_ready(self):
        wait_until(lambda: self.ask("/health/ready").status == 200, "the server to read the tables")
        return self


@contextmanager
def serving(connection, **http):
    """It listens on loopback, whatever `http_host` says."""
    settings = Settings(connection, WorkerSettings(), ScoringSettings(), RecommendingSettings(), HttpSettings(**http))
    port, listening, done = free_port(), threading.Event(), threading.Event()

    async def serve():
        backend = Backend(settings)
        runner = web.AppRunner(build_app(backend, lambda: Heartbeat("test", time.time(), None)), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        keeper = asyncio.create_task(backend.keep_up())
        listening.set()
        await asyncio.to_thread(done.wait)
        await runner.cleanup()
        keeper.cancel()
        with suppress(asyncio.CancelledError):
            await keeper

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        assert listening.wait(60)
        yield Client(f"http://127.0.0.1:{port}")
    finally:
        done.set()
        thread.join()


def new_tables(connection, scale=None):
    """Empty tables, in place of any that the prefix has."""
    Deployment.new(connection.prefix, scale or Scale(), 2).store(connect(connection), replace=True)
