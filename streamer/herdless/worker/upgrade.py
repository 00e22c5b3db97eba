"""Migrating an earlier release's tables into a new generation, as a worker starts.

Nothing that the old format uses is changed before the one write that switches to the new generation. So old workers
may go on meanwhile, and a migration that is killed is simply begun again.
"""

import asyncio
import logging
from collections.abc import Iterator
from itertools import chain

from herdless.admin.gaps import Coverage, gaps
from herdless.admin.pinning import record_pins
from herdless.errors import HerdlessError, UnreachableError
from herdless.events.times import next_version
from herdless.kafka.reading import read_between
from herdless.kafka.topics import Topics
from herdless.migration import format1
from herdless.migration.models import score_models
from herdless.settings.worker import Settings
from herdless.tables.connection import Client
from herdless.tables.control import REBUILDING, Probation
from herdless.tables.deployment import Deployment
from herdless.tables.fits import Fit, Fits
from herdless.tables.generations import Generations
from herdless.tables.reader import TableReader
from herdless.worker.building.builder import Builder
from herdless.worker.building.inputs import reading_inputs
from herdless.worker.building.loopback import Loopback

log = logging.getLogger(__name__)


def upgrade(client: Client, settings: Settings, topics: Topics) -> None:
    """Return once the tables, if there are any, have today's format."""
    prefix = settings.connection.prefix
    if not format1.Tables.find(client, prefix):
        return
    generations = Generations(client, prefix)
    with generations.exclusively() as held:
        if not held:
            raise UnreachableError("another worker is migrating the tables")
        if not (old := format1.Tables.find(client, prefix)):
            return
        # A rebuilt deployment's scale is trusted, so one that has yet to be tried must not pass for that.
        confirmed = old.probation() is Probation.PASSED
        new = TableReader(client, Deployment.new(prefix, old.scale, old.shards, rebuilt=confirmed))
        # The switch stops the old workers, so this one must be able to take over.
        if confirmed or settings.scoring.scale == old.scale or not _inputs_are_whole(old, topics):
            new.deployment.check(settings.scoring.scale, settings.worker.shards)
        log.info("Migrating the tables to format %d", new.deployment.format)
        for unfinished in {generation for generation, _ in generations.all_keys()} - {old.generation}:
            generations.drop(unfinished)
        asyncio.run(_copy(old, new, settings, topics))
        topics.create_internal(new.deployment)
        if not (held.owned() and new.deployment.store_instead_of(client, old.generation)):
            raise UnreachableError("the tables changed during their migration, which begins again")
    if models := new.fits.scores():
        topics.create_public(old.shards)
        record_pins(topics, old.scale, {name: each for name, each in models.categories.items() if each.pinned})


def _inputs_are_whole(old: format1.Tables, topics: Topics) -> bool:
    """Whether they can be read again on another scale."""
    return not (gaps(topics, None, None) or Coverage(old.input_offsets(), old.topic_ids()).remade(topics))


async def _copy(old: format1.Tables, new: TableReader, settings: Settings, topics: Topics) -> None:
    # Upstream first: whatever an old worker moves on meanwhile is then met again further down, which is harmless.
    new.control.store_offsets(old.input_offsets())
    in_flight = _in_flight(old, topics)
    async with reading_inputs(settings.connection) as inputs:
        builder = Builder(Loopback(settings, new, topics), inputs, log.info)
        await builder.open()
        for batch in chain(in_flight, old.batches()):
            await builder.load(batch)
        _carry_models(old, new)
        await builder.derive()
    builder.finish()
    new.control.topic_ids({topic: id_ for topic, id_ in old.topic_ids().items() if topic in topics.inputs})
    new.control.count_dead_letters(old.dead_letters())
    new.control.store_probation(old.probation())
    new.control.raise_flag(REBUILDING)
    _carry_models(old, new)  # Again, for a pin that was made meanwhile.


def _in_flight(old: format1.Tables, topics: Topics) -> Iterator[format1.Batch]:
    """What lies between the agents now."""
    offsets = old.internal_offsets()
    names = {topic for topic, _ in offsets}
    starts, ends = topics.starts(names), topics.ends(names)
    for place, offset in offsets.items():
        if not starts.get(place, 0) <= offset <= ends.get(place, 0):
            raise HerdlessError(
                f"Kafka no longer holds offset {offset} of {place[0]}, partition {place[1]}, which the tables need. "
                "Nothing has changed. Run `herdless rebuild` with the version that made them, then upgrade."
            )
    records = chain.from_iterable(read_between(topics.connection, {place: offsets[place] for place in ends}, ends))
    return filter(None, (format1.unpack_record(record.value) for record in records))


def _carry_models(old: format1.Tables, new: TableReader) -> None:
    fit, scores, fits = old.models("fit"), old.models("scores"), Fits(new.client, new.deployment)
    fits.claim()
    version = next_version(fit["version"]) if scores else 0
    fits.commit(Fit(version, topic_keys=fit.get("topic_keys", [])), score_models(scores) if scores else None)
