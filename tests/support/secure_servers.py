"""Servers that ask for TLS and credentials. Each helper yields the server and the ConnectionSettings fields for it."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from herdless.settings.service import WITH_PASSWORD
from herdless.stack.kafka import KafkaServer
from herdless.stack.ports import LOOPBACK, free_port
from herdless.stack.redis import RedisServer
from tests.support.servers import running, unavailable, wait_until

PREFIXED = ResourcePatternType.PREFIXED
USERNAME = "worker"
PASSWORD = "s3cret-for-tests"
SESSION_MS = 3000
"""After which the broker ends a connection that logged in with a token, as it does when a token expires."""
ACLS = {
    "TOPIC": ("CREATE", "READ", "WRITE", "DELETE", "DESCRIBE_CONFIGS", "ALTER_CONFIGS"),
    "GROUP": ("READ",),
    "TRANSACTIONAL_ID": ("WRITE",),
}
"""As docs/deployment.md lists them."""


def certificates(folder):
    """Write a new authority's certificate, and one file with a key and certificate for loopback and for USERNAME."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    authority = trustme.CA()
    issued = authority.issue_cert(LOOPBACK, "localhost", common_name=USERNAME)
    # Kafka reads a key only as PKCS #8.
    key = load_pem_private_key(issued.private_key_pem.bytes(), None)
    key_pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (folder / "authority.pem").write_bytes(authority.cert_pem.bytes())
    (folder / "server.pem").write_bytes(key_pem + issued.cert_chain_pems[0].bytes())
    return folder / "authority.pem", folder / "server.pem"


class SecureKafka(KafkaServer):
    """It has an authorizer and CappedTopics.java, and creates any topic that a client asks for, as stock brokers do.

    `address` takes SASL, `mutual` a client's certificate, and `operator` anyone, who may then do anything.
    """

    def __init__(self, folder, port, downloads):
        self.authority, self.identity = certificates(folder)
        self.mutual, self.operator, controller = (f"{LOOPBACK}:{free_port()}" for _ in range(3))
        security, listener = "org.apache.kafka.common.security", "listener.name.clients"
        properties = {
            "listeners": (
                f"CLIENTS://{LOOPBACK}:{port},MUTUAL://{self.mutual},OPERATOR://{self.operator},CONTROLLER://{controller}"
            ),
            "listener.security.protocol.map": "CLIENTS:SASL_SSL,MUTUAL:SSL,OPERATOR:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": "OPERATOR",
            "controller.quorum.voters": f"1@{controller}",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "create.topic.policy.class.name": "CappedTopics",
            "auto.create.topics.enable": "true",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(self.identity),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(self.authority),
            "ssl.principal.mapping.rules": "RULE:^.*CN=([a-z]+).*$/$1/",
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join([*WITH_PASSWORD, "OAUTHBEARER"]),
            f"{listener}.plain.sasl.jaas.config": (
                f'{security}.plain.PlainLoginModule required user_{USERNAME}="{PASSWORD}";'
            ),
            f"{listener}.scram-sha-256.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
            f"{listener}.scram-sha-512.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
            # Kafka's own validator of unsigned tokens, which checks their expiry and scope.
            f"{listener}.oauthbearer.sasl.jaas.config": (
                f'{security}.oauthbearer.OAuthBearerLoginModule required unsecuredValidatorRequiredScope="kafka" '
                'unsecuredLoginStringClaim_sub="broker";'
            ),
            f"{listener}.oauthbearer.connections.max.reauth.ms": str(SESSION_MS),
        }
        users = [f"--add-scram={mechanism}=[name={USERNAME},password={PASSWORD}]" for mechanism in WITH_PASSWORD[1:]]
        super().__init__(folder, port, downloads, properties, users)
        self._add_policy()
        self._admin = AdminClient({"bootstrap.servers": self.operator, "log_level": 0})

    def _add_policy(self):
        if not (compiler := self.java.resolve().with_name("javac")).exists():
            unavailable(f"{self.java} has no compiler beside it")
        source = Path(__file__).with_name("CappedTopics.java")
        quick = "-J-XX:TieredStopAtLevel=1", "-proc:none"
        subprocess.run([compiler, *quick, "-cp", self.class_path, "-d", self.folder / "policy", source], check=True)
        self.class_path += f"{os.pathsep}{self.folder / 'policy'}"

    def grant(self, prefix, acls=ACLS):
        """To USERNAME, on every name with this prefix."""
        self._change(self._admin.create_acls, AclBinding, prefix, acls)
        wait_until(lambda: all(self._granted(prefix, kind) >= {*acls[kind]} for kind in acls), "the ACLs")

    def revoke(self, prefix, acls=ACLS):
        self._change(self._admin.delete_acls, AclBindingFilter, prefix, acls)
        wait_until(lambda: not any(self._granted(prefix, kind) & {*acls[kind]} for kind in acls), "the ACLs to go")

    def _granted(self, prefix, kind):
        """The operations that the broker allows by now."""
        anything = None, None, AclOperation.ANY, AclPermissionType.ANY
        found = self._admin.describe_acls(AclBindingFilter(ResourceType[kind], prefix, PREFIXED, *anything)).result()
        return {entry.operation.name for entry in found}

    def _change(self, request, entry, prefix, acls):
        who = PREFIXED, f"User:{USERNAME}", "*"
        entries = [
            entry(ResourceType[kind], prefix, *who, AclOperation[operation], AclPermissionType.ALLOW)
            for kind, operations in acls.items()
            for operation in operations
        ]
        for outcome in request(entries).values():
            outcome.result()


@contextmanager
def secure_kafka(folder):
    """The fields name PLAIN, for a user who has yet to be granted anything."""
    with running(SecureKafka, folder, free_port()) as server:
        login = {"kafka_sasl": "PLAIN", "kafka_username": USERNAME, "kafka_password": PASSWORD}
        yield server, {"kafka": server.address, "kafka_tls": True, "kafka_ca_file": server.authority, **login}


@contextmanager
def secure_redis(folder):
    """TLS, a client's certificate and a password, with no plain port."""
    authority, identity = certificates(folder)
    port = free_port()
    options = {
        "port": "0",
        "tls-port": str(port),
        "tls-cert-file": str(identity),
        "tls-key-file": str(identity),
        "tls-ca-cert-file": str(authority),
        "requirepass": PASSWORD,
    }
    with running(RedisServer, folder, port, options) as server:
        files = {"redis_ca_file": authority, "redis_cert_file": identity}
        yield server, {"redis": server.url, "redis_password": PASSWORD, **files}
