"""Ports to listen on."""

import errno
import random
import socket

from herdless.errors import HerdlessError

LOOPBACK = "127.0.0.1"

# Below the range that systems give to outgoing connections, so none takes a port while its server starts or restarts.
_candidates = iter(random.Random().sample(range(12_000, 32_000), 20_000))
_promised: set[int] = set()


def require_free(port: int, flag: str, host: str = LOOPBACK) -> None:
    """`free_port` will not give it out, though its server may not be listening yet."""
    _promised.add(port)
    if error := _refusal(port, host):
        # The system's wording for a taken port holds "ready", which scripts wait for.
        reason = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror or error
        raise HerdlessError(f"Cannot listen on {host}:{port}: {reason}. Choose another port with {flag}.")


def free_port() -> int:
    """A port that is free now, and that this process has not handed out before."""
    return next(port for port in _candidates if port not in _promised and _refusal(port, LOOPBACK) is None)


def _refusal(port: int, host: str) -> OSError | None:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        return error
    return None
