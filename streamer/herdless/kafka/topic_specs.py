"""What the deployment's topics should be like."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from herdless.settings.service import OUTPUTS, ConnectionSettings
from herdless.tables.deployment import DEFAULT_SHARDS, RESTORED, Deployment

DAY_MS = 24 * 3600 * 1000
WEEK_MS = 7 * DAY_MS
PINS = "pins"
BUSY = ("ratings", "choices", "scores", "recommendations")
"""These get a partition for each shard, and the other public topics one."""

Config = Mapping[str, str]


@dataclass(frozen=True)
class TopicSpec:
    needed: Config
    preferred: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Settings that a managed Kafka may cap or forbid. Each takes the first of its values that is allowed, if any."""

    @property
    def config(self) -> dict[str, str]:
        """Where everything is allowed."""
        return {name: values[0] for name, values in self.preferred.items()} | dict(self.needed)


INPUT = TopicSpec({"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"})
"""A rebuild reads the inputs again, so they never expire."""
INTERNAL = TopicSpec({"cleanup.policy": "delete", "retention.ms": str(WEEK_MS), "retention.bytes": "-1"})
"""A week is how far Redis can go back and be brought up to date by the workers alone."""
OUTPUT = TopicSpec(
    {"cleanup.policy": "compact"},
    {"max.compaction.lag.ms": (str(3 * DAY_MS), str(WEEK_MS)), "segment.ms": (str(DAY_MS),)},
)
"""The lag bounds how long an erased user's last list outlives its tombstone, if the segment has ended by then."""
DEAD_LETTERS = TopicSpec(
    {"cleanup.policy": "delete", "retention.ms": str(4 * WEEK_MS)},
    {"max.message.bytes": (str(64 << 20), str(8 << 20))},
)

Wanted = dict[str, tuple[int, TopicSpec]]
"""By topic, its number of partitions and the rest."""


def public_topics(connection: ConnectionSettings, shards: int | None) -> Wanted:
    specs = dict.fromkeys((*OUTPUTS, PINS), OUTPUT) | {"dead-letters": DEAD_LETTERS}
    topics = [(source.topic, source.kind, INPUT) for source in connection.inputs]
    topics += [(connection.topic(name), name, spec) for name, spec in specs.items()]
    return {topic: ((shards or DEFAULT_SHARDS) if name in BUSY else 1, spec) for topic, name, spec in topics}


def internal_topics(deployment: Deployment) -> Wanted:
    marker = {deployment.topic(RESTORED): (1, INTERNAL)} if deployment.restored else {}
    return {deployment.topic(side): (deployment.shards, INTERNAL) for side in ("users", "items")} | marker


def keeps_last_records(config: Config) -> bool:
    """Whether each key's last record stays for ever, and a tombstone removes the earlier ones."""
    policy = config["cleanup.policy"]
    expires = "delete" in policy and any(
        config.get(limit, "-1") != "-1" for limit in ("retention.ms", "retention.bytes")
    )
    return "compact" in policy and not expires
