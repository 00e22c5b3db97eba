"""Settings of a deployment: where Kafka and Redis are, and how a worker paces itself."""

import re
from dataclasses import dataclass
from pathlib import Path

from herdless.errors import InputError
from herdless.settings.fields import NamedValues, parse_pairs, setting

INPUTS = ("ratings", "choices", "catalog", "erasures")
OUTPUTS = ("scores", "recommendations", "models", "alerts", "dead-letters")
BROKER = re.compile(r"(?:\w+://)?(?:\[[\w:.%]+\]|(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)(?::(?P<port>\d{1,5}))?")


@dataclass(frozen=True)
class ConnectionSettings:
    kafka: str = setting("127.0.0.1:9092", "Kafka brokers, separated by commas.", metavar="HOST:PORT")
    kafka_tls: bool = setting(False, "Connect to Kafka with TLS.")
    kafka_ca_file: Path | None = setting(None, "Authority that signed the brokers' certificates, if not the system's.")
    kafka_sasl: str | None = setting(None, "SASL mechanism.", choices=("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"))
    kafka_username: str | None = setting(None, "SASL user.")
    kafka_password: str | None = setting(None, "SASL password.", secret=True)
    redis: str = setting(
        "redis://127.0.0.1:6379",
        "Redis, or any node of a Redis Cluster; rediss:// for TLS.",
        metavar="URL",
        secret=True,
    )
    redis_password: str | None = setting(None, "Redis password, if the URL has none.", secret=True)
    redis_ca_file: Path | None = setting(None, "Authority that signed Redis's certificate, if not the system's.")
    prefix: str = setting("herdless", "Start of every topic name and Redis key.")
    topics: NamedValues = setting((), "Your own topic names, as ratings=reviews,scores=quality.", parse=parse_pairs)
    fields: NamedValues = setting((), "Your own field names, as user_id=customer,rating=stars.", parse=parse_pairs)

    def __post_init__(self) -> None:
        for broker in self.kafka.split(","):
            if not (match := BROKER.fullmatch(broker.strip())) or int(match["port"] or 0) > 65535:
                raise InputError(f"--kafka takes HOST:PORT, or several separated by commas, not {broker!r}")
        if unknown := dict(self.topics).keys() - {*INPUTS, *OUTPUTS}:
            raise InputError(
                f"--topics names {', '.join(sorted(unknown))}; the topics are {', '.join(INPUTS + OUTPUTS)}"
            )
        names = [self.topic(name) for name in INPUTS + OUTPUTS]
        for name in self.prefix, *names:
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", name):
                raise InputError(f"{name!r} cannot name a topic: --prefix and --topics take letters, digits, . _ and -")
        if len(set(names)) < len(names):
            raise InputError("--topics gives two topics the same name")
        if bool(self.kafka_sasl) != bool(self.kafka_username and self.kafka_password):
            raise InputError("--kafka-sasl, --kafka-username and --kafka-password go together")
        for path in self.kafka_ca_file, self.redis_ca_file:
            if path and not path.is_file():
                raise InputError(f"there is no certificate file {path}")

    def topic(self, name: str) -> str:
        """The Kafka topic behind a short name such as `ratings` or `scores`."""
        return dict(self.topics).get(name, f"{self.prefix}.{name}")


@dataclass(frozen=True)
class WorkerSettings:
    shards: int | None = setting(
        None, "Parts of the tables: the most workers that can share them. New tables get 8.", low=1, high=1024
    )
    trust_scale: bool = setting(False, "Go on even if many of a new deployment's first ratings are off the scale.")
    refit_interval: float = setting(300.0, "Seconds between refits while events arrive.", low=1)
    refresh_rate: int = setting(2000, "Idle users whose lists a worker refreshes per second after a refit.", low=1)
    max_categories: int = setting(10_000, "Category names kept so that the API can tell a misspelt one.", low=1)
    session_timeout: float = setting(6.0, "Seconds of silence after which a worker's shards move to others.", low=6)
    log_format: str = setting("text", "Form of log lines.", choices=("text", "json"))
