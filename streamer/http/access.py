"""Who may reach the HTTP server."""

import ipaddress
import socket

from herdless.streamer.errors import HerdlessError, InputError
from herdless.streamer.settings.http import HttpSettings


def check_listening(settings: HttpSettings) -> None:
    """Refuse an address that is unsafe or cannot be had, before anything else starts."""
    host, port = settings.http_host, settings.http_port
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError as error:
        raise InputError(f"--http-host {host} is no address of this machine: {error.strerror}") from None
    loopback = all(ipaddress.ip_address(address[4][0]).is_loopback for address in addresses)
    if not (loopback or settings.http_token or settings.private_network):
        raise InputError(f"--http-host {host} is beyond loopback: set --http-token, or --private-network if it is so")
    try:
        socket.create_server(addresses[0][4], family=addresses[0][0]).close()
    except OSError as error:
        raise HerdlessError(
            f"cannot listen on port {port} ({error.strerror}); choose another with --http-port"
        ) from None
