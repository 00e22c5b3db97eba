"""Finding or creating the deployment that a worker is to serve."""

from herdless.admin.gaps import gaps
from herdless.errors import HerdlessError
from herdless.kafka.topics import Topics
from herdless.settings.worker import Settings
from herdless.tables.connection import connect
from herdless.tables.control import REBUILDING, Probation
from herdless.tables.deployment import Deployment
from herdless.tables.in_force import store_input_settings
from herdless.tables.reader import TableReader
from herdless.worker.upgrade import upgrade
from herdless.worker.upkeep.placing import first_placement


def open_tables(settings: Settings, topics: Topics) -> TableReader:
    prefix, scale, shards = settings.connection.prefix, settings.scoring.scale, settings.worker.shards
    client = connect(settings.connection)
    upgrade(client, settings, topics)
    # In this order: a worker that starts beside us stores the deployment before it creates the internal topics.
    used_before = topics.internal()
    if Deployment.load(client, prefix) is None:
        if used_before:
            raise HerdlessError(
                f"Kafka shows that {prefix!r} has run before, but Redis has none of its tables. "
                "Check --redis, or restore the tables from Kafka with `herdless rebuild`."
            )
        Deployment.new(prefix, scale, shards).store(client, replace=False)
    tables = TableReader(client, Deployment.require(client, prefix))
    if scale != tables.scale and _scale_is_open(tables, topics):
        fresh = TableReader(client, Deployment.new(prefix, scale, shards))
        if tables.states().changes:
            fresh.control.raise_flag(REBUILDING)
        fresh.deployment.store_instead_of(client, tables.deployment.generation)
        tables = TableReader(client, Deployment.require(client, prefix))
    tables.deployment.check(scale, shards)
    topics.create_public(tables.deployment.shards)
    if not any(state.offset for state in tables.states().users + tables.states().items):
        topics.create_internal(tables.deployment)
    check_topics(tables, topics)
    first_placement(tables, topics)
    store_input_settings(client, settings.connection)
    return tables


def _scale_is_open(tables: TableReader, topics: Topics) -> bool:
    """Whether neither ratings nor an operator have confirmed the scale, and reading the inputs again loses nothing."""
    probation = tables.control.probation()
    unconfirmed = probation is Probation.FAILED or (probation is Probation.UNRATED and not tables.deployment.rebuilt)
    return unconfirmed and not (tables.states().changes and gaps(topics, tables, None))


def check_topics(tables: TableReader, topics: Topics) -> None:
    """Offsets mean nothing in a topic that has been deleted and made again."""
    watched = [*topics.inputs, tables.deployment.topic("users"), tables.deployment.topic("items")]
    seen = topics.ids(watched)
    for topic, first_seen in tables.control.topic_ids(seen).items():
        if topic in watched and seen.get(topic) != first_seen:
            raise HerdlessError(
                f"The topic {topic} has been deleted since the tables were built from it. "
                "Going on could skip events. Run `herdless rebuild`, which says what it can restore."
            )
