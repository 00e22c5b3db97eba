"""The models in force, stored like a shard so that a refit and an operator cannot overwrite each other."""

import msgspec

from herdless.engine.recommending.model import CrowdModel
from herdless.engine.scoring.model_set import ModelSet
from herdless.tables.connection import Client
from herdless.tables.deployment import Deployment
from herdless.tables.shard import Shard, Shards
from herdless.tables.writes import Writes


class Fit(msgspec.Struct, frozen=True):
    """The last refit that succeeded, and any that failed since."""

    version: int = 0
    """Rises with each refit and each pin."""
    changes: int = 0
    """The shards' `changes` when the refit began, in all."""
    events: int = 0
    """The same, of the user shards alone."""
    settings: str = ""
    """The settings that it was fitted with."""
    request: int = 0
    """The last request that has been served, well or not."""
    ended: float = 0
    seconds: float = 0
    failure: str | None = None
    attempts: int = 0
    """Refits begun since the last one that ended."""
    published: int = 0
    """The version that the models topic shows."""
    sent: int = 0
    """The `version` field of its records. It follows the clock, as a Redis that went back sends an older fit again."""
    topic_keys: list[str] = []
    """The categories that may have a record there."""
    placed: int = 0
    """The step of the outputs' `Placement` by which it was last written."""
    pins: int = 0
    """The offset up to which the pins topic has had its effect."""

    @property
    def record_version(self) -> int:
        return max(self.sent, self.version)


class Fits:
    def __init__(self, client: Client, deployment: Deployment) -> None:
        shard = Shard(deployment.namespace, "models")
        self._shard, self._requests = Shards(client, [shard]), shard.key("requests")

    def claim(self) -> Fit:
        self._shard.claim()
        return self.latest()

    def latest(self) -> Fit:
        stored = self._get("fit")
        return msgspec.json.decode(stored, type=Fit) if stored else Fit()

    def scores(self) -> ModelSet | None:
        stored = self._get("scores")
        return msgspec.json.decode(stored, type=ModelSet) if stored else None

    def crowd(self) -> CrowdModel | None:
        stored = self._get("crowd")
        return CrowdModel.from_bytes(stored) if stored else None

    def commit(self, fit: Fit, scores: ModelSet | None = None, crowd: CrowdModel | None = None) -> None:
        writes = Writes()
        writes.put_in_state(0, "fit", msgspec.json.encode(fit))
        if scores:
            writes.put_in_state(0, "scores", msgspec.json.encode(scores))
        if crowd:
            writes.put_in_state(0, "crowd", crowd.to_bytes())
        self._shard.commit(writes)

    def request(self) -> int:
        """Ask for a refit. It has been served once `Fit.request` reaches the number given."""
        return int(self._shard.client.incr(self._requests))

    def requested(self) -> int:
        return int(self._shard.client.get(self._requests) or 0)

    def _get(self, field: str) -> bytes | None:
        stored: bytes | None = self._shard.ask_each("HGET", "state", field)[0]
        return stored
