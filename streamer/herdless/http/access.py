"""Who may reach the HTTP server."""

import hmac
import ipaddress
import socket
from collections.abc import Mapping
from functools import lru_cache
from http import HTTPStatus

from herdless.errors import InputError
from herdless.http.errors import RequestError
from herdless.settings.http import HttpSettings

PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")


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
        self._on_loopback = _is_loopback(settings.http_host)
        self._any_name = not (settings.http_names or self._on_loopback)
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

    def admit_write(self, headers: Mapping[str, str]) -> None:
        """What an admitted request must also show to change anything. Raises RequestError.

        A page can send JSON to another site only if that site agrees beforehand, which this server never does. That
        still holds where a proxy adds the token for whoever has logged in.
        """
        if headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            raise RequestError(HTTPStatus.FORBIDDEN, "cross_site", "another site's page may not write here")
        if headers.get("Content-Type", "").partition(";")[0].strip().lower() != "application/json":
            message = "send the parameters as JSON, with the header `Content-Type: application/json`"
            raise RequestError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "not_json", message)
        if not (self._token or self._is_local(headers)):
            message = "writing needs a token beyond loopback or through a proxy; start the worker with --http-token"
            raise RequestError(HTTPStatus.FORBIDDEN, "token_required", message)

    def _is_local(self, headers: Mapping[str, str]) -> bool:
        """A proxy calls from loopback too, but its headers or the page's origin give it away."""
        host = headers.get("Host", "localhost")
        address = _address_in(host)
        return (
            self._on_loopback
            and (address.is_loopback if address else _name_in(host) == "localhost")
            and headers.get("Origin", f"http://{host}") == f"http://{host}"
            and not any(name in headers for name in PROXY_HEADERS)
        )

    def _knows(self, host: str) -> bool:
        return bool(_address_in(host)) or _name_in(host) in self._names


def _name_in(host: str) -> str:
    """A Host header without its port."""
    return (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]).lower()


@lru_cache(maxsize=16)
def _address_in(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(_name_in(host))
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        raise InputError(f"--http-host {host} is no address of this machine: {error.strerror}") from None
    return all(ipaddress.ip_address(address[4][0]).is_loopback for address in addresses)
