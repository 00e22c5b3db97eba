"""Ports on loopback."""

import random
import socket

LOOPBACK = "127.0.0.1"

# Below the range that systems give to outgoing connections, so none takes a port while its server starts or restarts.
_candidates = iter(random.SystemRandom().sample(range(12_000, 32_000), 20_000))


def refusal(port: int, host: str = LOOPBACK) -> str | None:
    """Why no server can listen there, or None if one can."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        return (error.strerror or str(error)).split(" (")[0].lower()
    return None


def free_port() -> int:
    """A port that is free now, and that this process has not handed out before."""
    return next(port for port in _candidates if refusal(port) is None)
