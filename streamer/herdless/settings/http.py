"""Settings of the HTTP server."""

from dataclasses import dataclass

from herdless.errors import InputError
from herdless.settings.fields import setting


@dataclass(frozen=True)
class HttpSettings:
    http_host: str = setting("127.0.0.1", "Address that the API and dashboard listen on.")
    http_port: int = setting(6066, "Port of the API and dashboard.", low=1, high=65535)
    http_processes: int = setting(1, "Processes that share the API's port. Each can use one core.", low=1, high=64)
    http_token: str | None = setting(None, "Token that requests must carry. Needed beyond loopback.", secret=True)
    private_network: bool = setting(False, "Serve beyond loopback without a token, because the network is private.")
    http_names: str | None = setting(
        None, "Host names to answer to without a token, besides localhost, separated by commas.", metavar="NAMES"
    )

    def __post_init__(self) -> None:
        if not all("!" <= character <= "~" for character in self.http_token or ""):
            raise InputError("--http-token travels in a header, so it must be ASCII with no spaces or line ends")
