"""Who may reach the HTTP server."""

import hmac
import ipaddress
import socket
from http import HTTPStatus

from herdless.errors import InputError
from herdless.http.errors import RequestError
from herdless.settings.http import HttpSettings


def check_exposure(settings: HttpSettings) -> None:
    """Refuse an address that is unsafe, before anything else starts."""
    host = settings.http_host
    if not (_is_loopback(host) or settings.http_token or settings.private_network):
        raise InputError(f"--http-host {host} is beyond loopback: set --http-token, or --private-network if it is so")


class Gate:
    """Admits a request by its token or, where there is none, by the name that it calls the server.

    A web page can point its own domain at 127.0.0.1 and so read a local server, but it cannot change the Host header.
    """

    def __init__(self, settings: HttpSettings) -> None:
        self._token = (settings.http_token or "").encode()
        self._any_name = not (settings.http_names or _is_loopback(settings.http_host))
        names = ["localhost", settings.http_host, *(settings.http_names or "").split(",")]
        self._names = {name.strip().lower() for name in names}

    def admit(self, host: str, authorization: str) -> None:
        """Takes the values of those two headers, and raises RequestError."""
        if self._token:
            scheme, _, given = authorization.partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(errors="replace"), self._token):
                message = "send the worker's --http-token in the header `Authorization: Bearer TOKEN`"
                raise RequestError(HTTPStatus.UNAUTHORIZED, "unauthorized", message)
        elif not (self._any_name or self._knows(host)):
            message = "this worker does not answer to that host name; use its address, or add the name to --http-names"
            raise RequestError(HTTPStatus.FORBIDDEN, "unknown_host", message)

    def _knows(self, host: str) -> bool:
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name.lower() in self._names
        return True


def _is_loopback(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        raise InputError(f"--http-host {host} is no address of this machine: {error.strerror}") from None
    return all(ipaddress.ip_address(address[4][0]).is_loopback for address in addresses)
