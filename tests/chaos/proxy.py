"""A loopback proxy in front of a test's Redis, which can lose a reply or be slow."""

import socket
import threading
import time
from contextlib import suppress

from herdless.stack.ports import LOOPBACK, free_port

CHUNK = 1 << 20


class RedisProxy:
    def __init__(self, redis_port):
        self.redis_port, port = redis_port, free_port()
        """Changing it moves new connections only, as changing a name's address does."""
        self._listener = socket.create_server((LOOPBACK, port))
        self.url = f"redis://{LOOPBACK}:{port}"
        self.delay = 0.0
        """Seconds for which each request is held."""
        self._marks = ()
        self._dropped = threading.Event()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)

    def drop_reply(self, *marks):
        """Let Redis run the next request that holds all these bytes, then hang up. Gives an event that says when."""
        self._dropped, self._marks = threading.Event(), marks
        return self._dropped

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        doomed = threading.Event()
        with suppress(OSError), client, socket.create_connection((LOOPBACK, self.redis_port)) as server:
            for end in client, server:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._answer, args=[server, client, doomed], daemon=True).start()
            while data := client.recv(CHUNK):
                if self._marks and all(mark in data for mark in self._marks):
                    self._marks = ()
                    doomed.set()
                time.sleep(self.delay)
                server.sendall(data)
            _hang_up(server)

    def _answer(self, server, client, doomed):
        with suppress(OSError):
            while data := server.recv(CHUNK):
                if doomed.is_set():
                    self._dropped.set()
                    break
                client.sendall(data)
        _hang_up(client)


def _hang_up(end):
    """Closing alone would not wake a thread that waits on it."""
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
