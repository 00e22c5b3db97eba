"""Settings of a deployment: where Kafka and Redis are, and how a worker paces itself."""

from dataclasses import dataclass
from pathlib import Path

from herdless.streamer.settings.fields import Pairs, parse_pairs, setting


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
    topics: Pairs = setting((), "Your own topic names, as ratings=reviews,scores=quality.", parse=parse_pairs)
    fields: Pairs = setting((), "Your own field names, as user_id=customer,rating=stars.", parse=parse_pairs)

    def topic(self, name: str) -> str:
        """The Kafka topic behind a short name such as `ratings` or `scores`."""
        return dict(self.topics).get(name, f"{self.prefix}.{name}")


@dataclass(frozen=True)
class WorkerSettings:
    shards: int = setting(
        8, "Parts that the tables are split into: the most workers that can share them.", low=1, high=1024
    )
    refit_interval: float = setting(300.0, "Seconds between refits while events arrive.", low=1)
    refresh_rate: int = setting(2000, "Idle users whose lists a worker refreshes per second after a refit.", low=1)
    max_categories: int = setting(10_000, "Distinct categories accepted; an event that adds more is refused.", low=1)
    session_timeout: float = setting(6.0, "Seconds of silence after which a worker's shards move to others.", low=6)
    log_format: str = setting("text", "Form of log lines.", choices=("text", "json"))
