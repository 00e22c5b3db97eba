"""Starting a new generation of tables and internal topics, which the workers then fill from the inputs."""

from msgspec.structs import replace

from herdless.events.times import now
from herdless.kafka.topics import Offsets, Topics
from herdless.tables.connection import Client
from herdless.tables.control import REBUILDING
from herdless.tables.deployment import Deployment
from herdless.tables.fits import Fit, Fits
from herdless.tables.reader import TableReader


def gaps(topics: Topics, old: TableReader | None, covered: Offsets) -> list[str]:
    """What the inputs once held, and neither they nor an export that has `covered` them up to some offsets do now."""
    ids = topics.ids(topics.inputs)
    first_seen = old.control.topic_ids(ids) if old else ids
    deleted = [topic for topic in topics.inputs if topic in first_seen and first_seen[topic] != ids.get(topic)]
    unknown = [f"{topic} has been deleted since it was first read" for topic in deleted]
    # Compaction leaves a topic's first offset as it was, and keeps only one event for each of the producer's keys.
    histories = {topics.connection.topic("ratings"), topics.connection.topic("choices")} & ids.keys()
    unknown += [f"{topic} is compacted" for topic in topics.compacted(histories)]
    return ([] if covered else unknown) + [
        f"{topic}, partition {partition}, no longer holds offsets {covered.get((topic, partition), 0)} to {start - 1}"
        for (topic, partition), start in sorted(topics.starts(topics.inputs).items())
        if start > covered.get((topic, partition), 0)
    ]


def start_generation(client: Client, topics: Topics, deployment: Deployment) -> TableReader:
    """Switch to new tables and drop all others. Running it again after an interruption is safe."""
    old, tables = Deployment.load(client, deployment.prefix), TableReader(client, deployment)
    if deployment.rebuilt:
        tables.control.raise_flag(REBUILDING)
    if old:
        _carry_models(Fits(client, old), Fits(client, deployment), same_scale=old.scale == deployment.scale)
    topics.create_internal(deployment)
    deployment.store(client, replace=True)
    topics.delete([topic for topic in topics.internal() if f".{deployment.generation}." not in topic])
    for key in client.scan_iter(f"{deployment.prefix}:{'[0-9a-f]' * 8}:{{*", count=1000):
        if not key.startswith(deployment.namespace.encode()):
            client.unlink(key)
    return tables


def _carry_models(old: Fits, new: Fits, *, same_scale: bool) -> None:
    """Pins outlive a rebuild, and the old models serve until the first refit."""
    fit, scores = Fit(topic_keys=old.latest().topic_keys), old.scores() if same_scale else None
    new.claim()
    new.commit(replace(fit, version=now()) if scores else fit, scores)
