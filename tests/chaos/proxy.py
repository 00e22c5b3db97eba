"""A loopback proxy in front of a test's Redis, which can lose a reply, be slow, or lead to another server.

It is a process of its own, since sharing the test's interpreter would slow every request. A file holds its orders.
"""

import asyncio
import json
import secrets
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from herdless.stack.child import Child
from herdless.stack.ports import LOOPBACK, free_port

CHUNK = 1 << 20


class RedisProxy(ExitStack):
    def __init__(self, redis_port):
        super().__init__()
        port, self._folder = free_port(), Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.url, self._orders = f"redis://{LOOPBACK}:{port}", {"port": redis_port, "delay": 0, "marks": []}
        self._order()
        child = Child([sys.executable, "-I", __file__, str(port), self._folder], sys.__stderr__)
        self.callback(child.kill)
        while not (self._folder / "listening").exists():
            assert child.status is None, "the proxy did not start"
            child.wait(0.02)

    def lead_to(self, redis_port):
        """This moves new connections only, as changing a name's address does."""
        self._order(port=redis_port)

    def delay(self, seconds):
        """Hold each request for so long."""
        self._order(delay=seconds)

    def drop_reply(self, *marks):
        """Let Redis run the next request that holds all these bytes, then hang up. Gives a function that says if so."""
        self._order(marks=[mark.decode() for mark in marks], name=(name := secrets.token_hex(4)))
        return (self._folder / name).exists

    def _order(self, **changes):
        self._orders |= changes
        (self._folder / "draft").write_text(json.dumps(self._orders))
        (self._folder / "draft").rename(self._folder / "orders")


async def serve(port, folder):
    taken = set()

    def orders():
        return json.loads((folder / "orders").read_text())

    async def connect(from_client, to_client):
        doomed = None

        async def ask():
            nonlocal doomed
            while data := await from_client.read(CHUNK):
                now = orders()
                if now["marks"] and now["name"] not in taken and all(mark.encode() in data for mark in now["marks"]):
                    taken.add(doomed := now["name"])
                await asyncio.sleep(now["delay"])
                to_server.write(data)

        async def answer():
            while (data := await from_server.read(CHUNK)) and not doomed:
                to_client.write(data)
            if doomed:
                (folder / doomed).touch()

        with suppress(OSError):
            from_server, to_server = await asyncio.open_connection(LOOPBACK, orders()["port"], limit=CHUNK)
            both = [asyncio.create_task(ask()), asyncio.create_task(answer())]
            await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
            for task in both:
                task.cancel()
            await asyncio.gather(*both, return_exceptions=True)
            to_server.close()
        to_client.close()

    server = await asyncio.start_server(connect, LOOPBACK, port, limit=CHUNK)
    (folder / "listening").touch()
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), Path(sys.argv[2])))
