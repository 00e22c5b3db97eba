"""Bearer tokens for Kafka's OAUTHBEARER login: from an OAuth server, from a file, or signed for Amazon MSK."""

import ssl
import threading
import time
from base64 import b64encode
from functools import cache
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

import msgspec

from herdless.errors import DeniedError, InputError, UnreachableError
from herdless.settings.service import AWS_MSK_IAM, ConnectionSettings

REQUEST_SECONDS = 4
USED_SHARE = 0.5
"""A token serves new connections for this share of its life, since a broker may end a connection when it expires."""


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60
    """Seconds."""


class Tokens:
    """Safe to share between threads."""

    def __init__(self, settings: ConnectionSettings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._token, self._renew_at = "", 0.0

    def token(self) -> str:
        with self._lock:
            if (now := time.monotonic()) >= self._renew_at:
                grant = self._obtain()
                self._token, self._renew_at = grant.access_token, now + USED_SHARE * grant.expires_in
            return self._token

    def extensions(self) -> dict[str, str]:
        return dict(self._settings.kafka_sasl_extensions)

    def _obtain(self) -> _Grant:
        settings = self._settings
        if settings.kafka_sasl == AWS_MSK_IAM:
            return _sign_for_msk(settings)
        if path := settings.kafka_token_file:
            try:
                return _Grant(path.read_text("ascii").strip(), expires_in=0)
            except OSError, UnicodeDecodeError:
                raise DeniedError(f"cannot read a token from {path}; check --kafka-token-file") from None
        return _ask_server(settings)


@cache
def tokens_for(settings: ConnectionSettings) -> Tokens:
    """The same for all of a process's connections, which would otherwise each ask for a token."""
    return Tokens(settings)


def _ask_server(settings: ConnectionSettings) -> _Grant:
    """The client credentials grant: RFC 6749, sections 2.3.1 and 4.4."""
    url, scope = str(settings.kafka_token_url), {"scope": settings.kafka_scope} if settings.kafka_scope else {}
    request = Request(url, urlencode({"grant_type": "client_credentials"} | scope).encode())
    login = f"{quote_plus(settings.kafka_username or '')}:{quote_plus(settings.kafka_password or '')}"
    request.add_unredirected_header("Authorization", f"Basic {b64encode(login.encode()).decode()}")
    context = ssl.create_default_context()
    if settings.kafka_ca_file:
        context.load_verify_locations(settings.kafka_ca_file)
    try:
        with urlopen(request, timeout=REQUEST_SECONDS, context=context) as response:
            return msgspec.json.decode(response.read(), type=_Grant, strict=False)
    except msgspec.DecodeError:
        raise DeniedError(f"{url} gave no access_token; check --kafka-token-url") from None
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError) and error.code in (400, 401, 403):
            raise DeniedError(
                f"{url} refused the login ({error}); check --kafka-username, --kafka-password and --kafka-scope"
            ) from None
        raise UnreachableError(f"cannot get a token for Kafka from {url} ({error}); check --kafka-token-url") from None


def _sign_for_msk(settings: ConnectionSettings) -> _Grant:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise InputError(f"--kafka-sasl {AWS_MSK_IAM} needs herdless's `msk` extra: pip install '.[msk]'") from None
    try:
        token, expires_at_ms = MSKAuthTokenProvider.generate_auth_token(settings.kafka_aws_region)
    except AttributeError, ValueError:  # The signer's two ways of finding none.
        raise DeniedError("found no AWS credentials to log in to Kafka with") from None
    except (BotoCoreError, ClientError) as error:
        raise DeniedError(f"cannot get AWS credentials to log in to Kafka with ({error})") from None
    # The credentials behind a token may be renewed long before it expires, and signing costs little.
    return _Grant(token, min(_Grant("").expires_in, expires_at_ms / 1000 - time.time()))
