"""Settings of a deployment: where Kafka and Redis are, and how a worker paces itself."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from herdless.errors import InputError
from herdless.settings.fields import NamedValues, parse_pairs, setting
from herdless.settings.mapping import Mapping
from herdless.settings.sources import Source, parse_sources

INPUTS = ("ratings", "choices", "catalog", "erasures", "impressions", "verdicts")
OUTPUTS = ("scores", "recommendations", "models", "alerts", "dead-letters")
BROKER = re.compile(r"(?:\w+://)?(?:\[[\w:.%]+\]|(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)(?::(?P<port>\d{1,5}))?")

WITH_PASSWORD, OAUTHBEARER, AWS_MSK_IAM = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"), "OAUTHBEARER", "AWS_MSK_IAM"
_LOGINS: dict[str | None, list[tuple[str, ...]]] = {
    None: [()],
    **{mechanism: [("username", "password")] for mechanism in WITH_PASSWORD},
    OAUTHBEARER: [("token_url", "username", "password"), ("token_file",)],
    AWS_MSK_IAM: [("aws_region",)],
}
"""By SASL mechanism, each set of --kafka-... settings that it can log in with."""
_LOGIN_SETTINGS = {name for ways in _LOGINS.values() for way in ways for name in way}
_SAFE_URL = re.compile(r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)")


def _flags(names: Iterable[str]) -> str:
    return " and ".join(f"--kafka-{name.replace('_', '-')}" for name in names)


@dataclass(frozen=True)
class ConnectionSettings:
    kafka: str = setting("127.0.0.1:9092", "Kafka brokers, separated by commas.", metavar="HOST:PORT")
    kafka_tls: bool = setting(False, "Connect to Kafka with TLS.")
    kafka_ca_file: Path | None = setting(None, "Authority that signed the brokers' certificates, if not the system's.")
    kafka_cert_file: Path | None = setting(None, "Our certificate, for brokers that ask for one. Turns TLS on.")
    kafka_key_file: Path | None = setting(None, "Its key, if that is in a file of its own.")
    kafka_key_password: str | None = setting(None, "Password of that key, if it is encrypted.", secret=True)
    kafka_sasl: str | None = setting(None, "SASL mechanism.", choices=(*WITH_PASSWORD, OAUTHBEARER, AWS_MSK_IAM))
    kafka_username: str | None = setting(None, "SASL user, or OAuth client id.")
    kafka_password: str | None = setting(None, "SASL password, or OAuth client secret.", secret=True)
    kafka_token_url: str | None = setting(None, "OAUTHBEARER: the OAuth server's token endpoint.", metavar="URL")
    kafka_scope: str | None = setting(None, "OAUTHBEARER: the scope to ask that server for.")
    kafka_token_file: Path | None = setting(None, "OAUTHBEARER: a file that another program keeps a fresh token in.")
    kafka_sasl_extensions: NamedValues = setting((), "OAUTHBEARER: such as logicalCluster=lkc-1.", parse=parse_pairs)
    kafka_aws_region: str | None = setting(None, "AWS_MSK_IAM: the cluster's region.")
    replication_factor: int | None = setting(
        None, "Copies that Kafka keeps of each new topic.  [default: 3, or one on each broker]", low=1, high=32
    )
    redis: str = setting(
        "redis://127.0.0.1:6379",
        "Redis; rediss:// for TLS. Separate by commas the URLs of a cluster's nodes, of replicas, or of Sentinels.",
        metavar="URL",
        secret=True,
    )
    redis_password: str | None = setting(None, "Redis password, if the URL has none.", secret=True)
    redis_sentinel: str | None = setting(None, "The primary's name, if --redis names Sentinels.", metavar="NAME")
    redis_sentinel_password: str | None = setting(None, "The Sentinels' own password, if they have one.", secret=True)
    redis_ca_file: Path | None = setting(None, "Authority that signed Redis's certificate, if not the system's.")
    redis_cert_file: Path | None = setting(None, "Our certificate, for a Redis that asks for one.")
    redis_key_file: Path | None = setting(None, "Its key, if that is in a file of its own.")
    prefix: str = setting("herdless", "Start of every topic name and Redis key.")
    topics: NamedValues = setting((), "Your own topic names, as ratings=reviews,scores=quality.", parse=parse_pairs)
    fields: NamedValues = setting((), "Your own field names, as user_id=customer,rating=stars.", parse=parse_pairs)
    sources: str | None = setting(
        None, "Your own topics to read: the [[sources]] tables of --config, or a JSON list of them.", metavar="JSON"
    )
    schema_registry: str | None = setting(
        None,
        "For Avro and Protobuf; a login goes in the URL. Several are separated by commas.",
        metavar="URL",
        secret=True,
    )
    schema_registry_ca_file: Path | None = setting(None, "Authority that signed its certificate, if not the system's.")
    output_format: str = setting(
        "json", "Of the outputs' values. Avro needs --schema-registry.", choices=("json", "avro")
    )

    def __post_init__(self) -> None:
        for broker in self.kafka.split(","):
            if not (match := BROKER.fullmatch(broker.strip())) or int(match["port"] or 0) > 65535:
                raise InputError(f"--kafka takes HOST:PORT, or several separated by commas, not {broker!r}")
        if unknown := dict(self.topics).keys() - {*INPUTS, *OUTPUTS}:
            raise InputError(
                f"--topics names {', '.join(sorted(unknown))}; the topics are {', '.join(INPUTS + OUTPUTS)}"
            )
        for kind in INPUTS:
            Mapping.from_flag(kind, self.fields)
        names = [self.topic(name) for name in INPUTS + OUTPUTS]
        for name in self.prefix, *names:
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", name):
                raise InputError(f"{name!r} cannot name a topic: --prefix and --topics take letters, digits, . _ and -")
        names += [self.own_topic(kind) for kind in INPUTS if self.own_topic(kind) != self.topic(kind)]
        if len(set(names)) < len(names):
            raise InputError("--topics gives two topics the same name")
        for source in self.described_sources:
            if source.topic in names or source.topic.startswith(f"{self.prefix}.internal."):
                raise InputError(
                    f"a source cannot read {source.topic}, which --prefix or --topics gives another job; "
                    "name your own topic, and only in the source"
                )
        self._check_login()
        self._check_files()

    def _check_login(self) -> None:
        ways = _LOGINS[self.kafka_sasl]
        given = {name for name in _LOGIN_SETTINGS if getattr(self, f"kafka_{name}")}
        if not any(given == set(way) for way in ways):
            if not self.kafka_sasl:
                raise InputError(f"{_flags(sorted(given))} cannot be used without --kafka-sasl")
            raise InputError(f"--kafka-sasl {self.kafka_sasl} goes with exactly {'; or with '.join(map(_flags, ways))}")
        if self.kafka_token_url and not _SAFE_URL.match(self.kafka_token_url):
            raise InputError("--kafka-token-url is sent the client's secret, so it must start with https://")

    def _check_files(self) -> None:
        for name, path in vars(self).items():
            if name.endswith("_file") and path and not path.is_file():
                raise InputError(f"there is no file {path}, which --{name.replace('_', '-')} names")
        for server in "kafka", "redis":
            if getattr(self, f"{server}_key_file") and not getattr(self, f"{server}_cert_file"):
                raise InputError(f"--{server}-key-file needs --{server}-cert-file")

    @property
    def redis_urls(self) -> list[str]:
        """A password may hold a comma, so only one before a scheme separates."""
        return re.split(r",\s*(?=rediss?://)", self.redis)

    def topic(self, name: str) -> str:
        """The Kafka topic behind a short name such as `ratings` or `scores`."""
        return dict(self.topics).get(name, self.own_topic(name))

    def own_topic(self, name: str) -> str:
        """We write events only to these, and never to an input that `topics` or `sources` names."""
        return f"{self.prefix}.{name}"

    def own_fields(self, kind: str) -> NamedValues:
        """The field names in our own topic of a kind. `fields` describe the site's topic, where there is one."""
        return self.fields if self.topic(kind) == self.own_topic(kind) else ()

    @property
    def described_sources(self) -> tuple[Source, ...]:
        return parse_sources(self.sources) if self.sources else ()

    @property
    def inputs(self) -> list[Source]:
        """All that workers read."""
        own = [Source(self.own_topic(kind), Mapping.from_flag(kind, self.own_fields(kind))) for kind in INPUTS]
        named = [kind for kind in INPUTS if self.topic(kind) != self.own_topic(kind)]
        return [
            *own,
            *(Source(self.topic(k), Mapping.from_flag(k, self.fields)) for k in named),
            *self.described_sources,
        ]


@dataclass(frozen=True)
class WorkerSettings:
    shards: int | None = setting(
        None, "Parts of the users' tables, and as many of the items'. New tables get 8.", low=1, high=1024
    )
    trust_scale: bool = setting(False, "Go on even if many of a new deployment's first ratings are off the scale.")
    refit_interval: float = setting(300.0, "Seconds between refits while events arrive.", low=1)
    refresh_rate: int = setting(2000, "Idle users whose lists a worker refreshes per second after a refit.", low=1)
    max_categories: int = setting(10_000, "Category names kept so that the API can tell a misspelt one.", low=1)
    session_timeout: float = setting(6.0, "Seconds of silence after which a worker's shards move to others.", low=6)
    log_format: str = setting("text", "Form of log lines.", choices=("text", "json"))
