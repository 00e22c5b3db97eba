"""Creating the topics that are missing, and making sure that those which exist are fit for their job."""

import logging

from kafka.errors import InvalidConfigurationError, InvalidReplicationFactorError, PolicyViolationError

from herdless.errors import HerdlessError
from herdless.kafka import clients
from herdless.kafka.cluster import Cluster, NewTopic, TopicConfig
from herdless.kafka.topic_specs import OUTPUT, TopicSpec, Wanted, keeps_last_records

DEFAULT_REPLICAS = 3
_NOT_ALLOWED = InvalidConfigurationError, PolicyViolationError

log = logging.getLogger(__name__)


def provide(cluster: Cluster, wanted: Wanted) -> None:
    existing = {topic["name"] for topic in cluster.describe(wanted)}
    if missing := {name: wanted[name] for name in wanted if name not in existing}:
        _create(cluster, missing)
        cluster.wait_for(missing)
    # New ones too: a client may have had one created just before us.
    configs = cluster.configs(wanted)
    for name, config in configs.items():
        _mend(cluster, name, wanted[name][1], config)
    if unread := sorted(existing - configs.keys()):
        log.warning("Cannot check the settings of %s: grant DescribeConfigs on them", ", ".join(unread))


def _create(cluster: Cluster, missing: Wanted) -> None:
    replicas = cluster.connection.replication_factor or _possible_replicas(cluster, next(iter(missing)))
    # With all but one replica required, a broker can fail without stopping the writes or losing one.
    in_sync = {"min.insync.replicas": (str(max(1, replicas - 1)),)}
    specs = {name: TopicSpec(spec.needed, {**spec.preferred, **in_sync}) for name, (_, spec) in missing.items()}
    topics = {name: NewTopic(missing[name][0], replicas, spec.config) for name, spec in specs.items()}
    refusals = cluster.create(topics)
    if modest := [name for name, error in refusals.items() if isinstance(error, _NOT_ALLOWED)]:
        topics |= {name: _allowed(cluster, name, topics[name], specs[name]) for name in modest}
        refusals = cluster.create({name: topics[name] for name in refusals})
    for error in refusals.values():
        if isinstance(error, InvalidReplicationFactorError):
            raise HerdlessError(f"Kafka cannot keep {replicas} replicas ({error}); change --replication-factor")
        with clients.explained(cluster.connection):
            raise error


def _possible_replicas(cluster: Cluster, name: str) -> int:
    """Counting the brokers would miss one that is down just now, and leave the topics short of a replica for good."""
    for replicas in range(DEFAULT_REPLICAS, 1, -1):
        refusal = cluster.create({name: NewTopic(1, replicas, {})}, dry_run=True).get(name)
        if not isinstance(refusal, InvalidReplicationFactorError):
            return replicas
    return 1


def _allowed(cluster: Cluster, name: str, topic: NewTopic, spec: TopicSpec) -> NewTopic:
    """The topic with as much of what is preferred as this Kafka takes."""
    topic = topic._replace(config=spec.needed)
    for setting, values in spec.preferred.items():
        trials = (topic._replace(config={**topic.config, setting: value}) for value in values)
        topic = next((trial for trial in trials if not cluster.create({name: trial}, dry_run=True)), topic)
    return topic


def _mend(cluster: Cluster, name: str, spec: TopicSpec, config: TopicConfig) -> None:
    """Under our prefix, replace the brokers' defaults. What an operator chose stays, unless it loses our results."""
    unfit = spec is OUTPUT and not keeps_last_records(config.values)
    ours = name.startswith(f"{cluster.connection.prefix}.")
    if unfit:
        if refusal := cluster.set_config(name, "cleanup.policy", "compact") if ours else "it is outside --prefix":
            raise _not_compacted(cluster, name, refusal)
        log.info("Made %s a compacted topic", name)
        config.chosen.add("cleanup.policy")
    if not ours:
        return
    wanted = {**spec.preferred, **{key: (value,) for key, value in spec.needed.items()}}
    # The policy last, or records could expire under the brokers' retention before ours is set.
    for setting, values in sorted(wanted.items(), key=lambda entry: entry[0] == "cleanup.policy"):
        if setting in config.chosen or config.values.get(setting) in values:
            continue
        if any(cluster.set_config(name, setting, value) is None for value in values):
            log.info("Replaced the brokers' default for %s of %s", setting, name)
        elif setting in spec.needed:
            log.warning("Kafka refused to change %s of %s. Set it to %s yourself", setting, name, values[0])


def _not_compacted(cluster: Cluster, name: str, why: str) -> HerdlessError:
    return HerdlessError(
        f"The topic {name} must be compacted and never expire, or results that seldom change would vanish. "
        f"herdless cannot change it ({why}). Run: "
        f"kafka-configs.sh --bootstrap-server {cluster.connection.kafka} --alter --topic {name} "
        "--add-config cleanup.policy=compact"
    )
