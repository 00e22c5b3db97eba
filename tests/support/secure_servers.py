"""Servers that ask for TLS and credentials. Each helper yields the server and the ConnectionSettings fields for it."""

from contextlib import contextmanager
from pathlib import Path

import trustme
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from herdless.stack.ports import LOOPBACK, free_port
from herdless.stack.redis import RedisServer
from tests.support.servers import running, running_kafka

USERNAME = "worker"
PASSWORD = "s3cret-for-tests"
MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


def certificates(folder):
    """Write a new authority's certificate, and a key and certificate for loopback. Returns the two files."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    authority = trustme.CA()
    issued = authority.issue_cert(LOOPBACK, "localhost")
    # Kafka reads a key only as PKCS #8.
    key = load_pem_private_key(issued.private_key_pem.bytes(), None)
    key_pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / "authority.pem").write_bytes(authority.cert_pem.bytes())
    (folder / "server.pem").write_bytes(key_pem + issued.cert_chain_pems[0].bytes())
    return folder / "authority.pem", folder / "server.pem"


@contextmanager
def secure_kafka(folder):
    """TLS and SASL. The fields name PLAIN; set `kafka_sasl` to any of MECHANISMS."""
    authority, identity = certificates(folder)
    security = "org.apache.kafka.common.security"
    scram_login = f"{security}.scram.ScramLoginModule required;"
    properties = {
        "listener.security.protocol.map": "CLIENTS:SASL_SSL,CONTROLLER:PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(identity),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(authority),
        "sasl.enabled.mechanisms": ",".join(MECHANISMS),
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "listener.name.clients.plain.sasl.jaas.config": (
            f"{security}.plain.PlainLoginModule required "
            f'username="{USERNAME}" password="{PASSWORD}" user_{USERNAME}="{PASSWORD}";'
        ),
        "listener.name.clients.scram-sha-256.sasl.jaas.config": scram_login,
        "listener.name.clients.scram-sha-512.sasl.jaas.config": scram_login,
    }
    users = [f"--add-scram={mechanism}=[name={USERNAME},password={PASSWORD}]" for mechanism in MECHANISMS[1:]]
    with running_kafka(folder, properties, users) as server:
        yield (
            server,
            {
                "kafka": server.address,
                "kafka_tls": True,
                "kafka_ca_file": authority,
                "kafka_sasl": "PLAIN",
                "kafka_username": USERNAME,
                "kafka_password": PASSWORD,
            },
        )


@contextmanager
def secure_redis(folder):
    """TLS and a password, with no plain port."""
    authority, identity = certificates(folder)
    port = free_port()
    options = {
        "port": "0",
        "tls-port": str(port),
        "tls-cert-file": str(identity),
        "tls-key-file": str(identity),
        "tls-auth-clients": "no",
        "requirepass": PASSWORD,
    }
    with running(RedisServer, folder, port, options) as server:
        yield server, {"redis": server.url, "redis_password": PASSWORD, "redis_ca_file": authority}
