"""The settings that results depend on. All workers use the same, whatever each was started with."""

from dataclasses import dataclass, fields, replace
from hashlib import sha256
from typing import Any

import msgspec

from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless.settings.service import ConnectionSettings
from herdless.settings.worker import Settings
from herdless.tables.connection import Client


@dataclass(frozen=True)
class InForce:
    scoring: ScoringSettings
    """But for its scale, which belongs to the tables."""
    recommending: RecommendingSettings

    @classmethod
    def of(cls, settings: Settings) -> InForce:
        return cls(replace(settings.scoring, scale=Scale()), settings.recommending)

    @classmethod
    def load(cls, client: Client, prefix: str) -> InForce | None:
        stored = client.hget(f"{prefix}:settings", "results")
        return msgspec.json.decode(stored, type=cls) if stored else None

    def store(self, client: Client, prefix: str) -> None:
        client.hset(f"{prefix}:settings", "results", msgspec.json.encode(self))

    @property
    def digest(self) -> str:
        """Of what differs from the defaults, so that a release with a further setting gives the same."""
        chosen = self.flags_unlike(InForce(ScoringSettings(), RecommendingSettings()))
        return sha256(" ".join(sorted(chosen)).encode()).hexdigest()[:12]

    def flags_unlike(self, other: InForce) -> list[str]:
        """Such as `--model bayesian`, with the value that it has here."""
        own, others = self._values(), other._values()
        return [f"--{name.replace('_', '-')} {value}" for name, value in own.items() if value != others[name]]

    def applied_to(self, settings: Settings) -> Settings:
        scoring = replace(self.scoring, scale=settings.scoring.scale)
        return replace(settings, scoring=scoring, recommending=self.recommending)

    def _values(self) -> dict[str, Any]:
        return vars(self.scoring) | vars(self.recommending)


def in_force(client: Client, settings: Settings) -> Settings:
    stored = InForce.load(client, settings.connection.prefix)
    return stored.applied_to(settings) if stored else settings


def store_input_settings(client: Client, connection: ConnectionSettings) -> None:
    """How a worker finds and reads its inputs, which a rebuild must do in the same way."""
    values = {name: getattr(connection, name) for name in _INPUT_SETTINGS}
    client.hset(f"{connection.prefix}:settings", "inputs", msgspec.json.encode(values))


def with_input_settings(client: Client, connection: ConnectionSettings) -> ConnectionSettings:
    """Those that are not given are taken from the worker that started last."""
    stored = client.hget(f"{connection.prefix}:settings", "inputs")
    workers, default = msgspec.json.decode(stored or b"{}", type=ConnectionSettings), ConnectionSettings()
    unset = [name for name in _INPUT_SETTINGS if getattr(connection, name) == getattr(default, name)]
    return replace(connection, **{name: getattr(workers, name) for name in unset})


_INPUT_SETTINGS = [
    field.name
    for field in fields(ConnectionSettings)
    if not field.name.startswith(("kafka", "redis", "schema_registry"))
]
"""Not the servers' addresses and logins, which are secret or differ between machines."""
