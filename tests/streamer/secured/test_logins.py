"""Client certificates and bearer tokens. Every server here, the OAuth one too, is the test's own."""

import json
import os
import socket
import ssl
import threading
import time
from base64 import b64decode, urlsafe_b64decode, urlsafe_b64encode
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlsplit

import pytest
from cryptography.hazmat.primitives import serialization

from herdless.errors import DeniedError, InputError, UnreachableError
from herdless.kafka import clients
from herdless.kafka.brokers import client_options
from herdless.kafka.tokens import Tokens
from herdless.kafka.topics import create_topics
from herdless.settings.service import ConnectionSettings
from herdless.stack.ports import LOOPBACK
from tests.support.secure_servers import SESSION_MS, USERNAME
from tests.support.servers import wait_until

pytestmark = pytest.mark.service

SECRET = "client: s3cret+%"
NO_PASSWORD = {"kafka_username": None, "kafka_password": None}


def token(seconds=600, scope="kafka"):
    claims = {"sub": USERNAME, "iat": int(time.time()) - 1000, "exp": int(time.time()) + seconds, "scope": [scope]}
    parts = (urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({"alg": "none"}, claims))
    return ".".join([*parts, ""])


@pytest.fixture
def oauth(site, broker):
    """The settings for an OAuth server, and the tokens that it has given."""
    given = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            login = b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode().split(":")
            if [*map(unquote_plus, login), form["grant_type"]] != [USERNAME, SECRET, "client_credentials"]:
                return self.send_error(401)
            given.append(token(scope=form["scope"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": given[-1], "expires_in": "600"}).encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(broker.identity)
    with ThreadingHTTPServer((LOOPBACK, 0), Endpoint) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        login = {"kafka_sasl": "OAUTHBEARER", "kafka_password": SECRET, "kafka_scope": "kafka"}
        yield replace(site.connection, kafka_token_url=f"https://{LOOPBACK}:{server.server_port}/token", **login), given
        server.shutdown()


def assert_scores(site, count):
    site.produce("ratings", [{"user_id": f"u{count}", "item_id": "lamp", "rating": 4}])
    wait_until(lambda: site.latest("scores").get("lamp", {}).get("count") == count, "the score")


def test_a_worker_logs_in_with_oauth_and_outlives_its_sessions(site, oauth):
    site.connection, given = oauth
    site.connection = replace(site.connection, kafka_sasl_extensions=(("logicalCluster", "lkc-1"),))
    worker = site.start_worker("--shards", 1)
    assert_scores(site, 1)
    time.sleep(SESSION_MS / 1000)
    assert_scores(site, 2)
    assert len(given) <= 3, "one token each for the agents, the refit process and this one"
    assert not any(secret in worker.output for secret in (SECRET, *given))


def test_a_refused_secret_or_token_is_named(oauth):
    connection, _ = oauth
    with pytest.raises(DeniedError, match=r"/token refused the login.*--kafka-password"):
        clients.admin(replace(connection, kafka_password="wrong"))
    with pytest.raises(DeniedError, match=r"Kafka at .* refused the login"):
        clients.admin(replace(connection, kafka_scope="mail"))


def test_a_token_file_is_read_for_each_login(site, tmp_path):
    (file := tmp_path / "token").write_text(token(seconds=-600))
    connection = replace(site.connection, kafka_sasl="OAUTHBEARER", kafka_token_file=file, **NO_PASSWORD)
    with pytest.raises(DeniedError, match="refused the login"):
        clients.admin(connection)
    file.write_text(f"{token()}\n")
    create_topics(connection, 1)


def test_a_worker_logs_in_with_its_certificate(site, broker, tmp_path):
    anonymous = replace(site.connection, kafka=broker.mutual, kafka_sasl=None, **NO_PASSWORD)
    with pytest.raises(UnreachableError, match="TLS"):
        clients.admin(anonymous)
    key = serialization.load_pem_private_key(broker.identity.read_bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"open")
    (tmp_path / "key.pem").write_bytes(key.private_bytes(*form))
    locked = replace(anonymous, kafka_cert_file=broker.identity, kafka_key_file=tmp_path / "key.pem")
    with pytest.raises(InputError, match="--kafka-key-password"):
        clients.admin(locked)
    site.connection = replace(locked, kafka_key_password="open")
    site.start_worker("--shards", 1)
    assert_scores(site, 1)


def test_msk_gets_a_signed_request_as_its_token(monkeypatch, tmp_path):
    def no_network(*arguments, **_):
        pytest.fail(f"looking for credentials must not use the network: {arguments}")

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setattr(socket.socket, "connect", no_network)
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG":
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    settings = ConnectionSettings(kafka_sasl="AWS_MSK_IAM", kafka_aws_region="eu-west-1")
    with pytest.raises(DeniedError, match="no AWS credentials"):
        Tokens(settings).token()

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "INVENTED")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "invented")
    url = urlsplit(urlsafe_b64decode(Tokens(settings).token() + "==").decode())
    query = dict(parse_qsl(url.query))
    assert (url.hostname, query["Action"]) == ("kafka.eu-west-1.amazonaws.com", "kafka-cluster:Connect")
    assert query["X-Amz-Credential"].startswith("INVENTED/") and len(query["X-Amz-Signature"]) == 64
    options = client_options(settings)
    assert (options["security_protocol"], options["sasl_mechanism"]) == ("SASL_SSL", "OAUTHBEARER")


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"kafka_username": "ann"}, "without --kafka-sasl"),
        ({"kafka_sasl": "PLAIN", "kafka_username": "ann"}, "--kafka-username and --kafka-password"),
        ({"kafka_sasl": "OAUTHBEARER"}, "--kafka-token-url .* or with --kafka-token-file"),
        ({"kafka_sasl": "AWS_MSK_IAM"}, "--kafka-aws-region"),
        (
            {"kafka_sasl": "OAUTHBEARER", "kafka_token_url": "http://localhost.example/token"}
            | {"kafka_username": "ann", "kafka_password": "open"},
            "https://",
        ),
    ],
)
def test_half_a_login_is_refused(settings, remedy):
    with pytest.raises(InputError, match=remedy):
        ConnectionSettings(**settings)
