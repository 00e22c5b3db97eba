"""Putting a generation that has been built in the place of the one in use."""

from itertools import chain

from msgspec.structs import replace
from redis.lock import Lock

from herdless.admin.gaps import Coverage
from herdless.engine.facts.rules import UserEvents
from herdless.errors import HerdlessError
from herdless.events.batches import Erasures
from herdless.events.times import next_version
from herdless.kafka.producer import BatchProducer
from herdless.kafka.reading import read_between
from herdless.kafka.topics import Topics
from herdless.settings.service import ConnectionSettings
from herdless.tables.control import REBUILDING
from herdless.tables.deployment import Deployment
from herdless.tables.fits import Fit, Fits
from herdless.tables.generations import WAY_BACK_SECONDS, Generations, Previous
from herdless.tables.packing import unpack
from herdless.tables.reader import TableReader


def carry_models(old: TableReader, new: TableReader) -> None:
    """On the same scale, the old models serve until the first refit, and pins outlive it."""
    last, scores, fits = old.fits.latest(), old.fits.scores(), Fits(new.client, new.deployment)
    fits.claim()
    fit = Fit(topic_keys=last.topic_keys)
    if scores and old.scale == new.scale:
        fit = replace(fit, version=next_version(last.version), ended=new.control.clock())
        fits.commit(fit, scores, old.fits.crowd())
    else:
        fits.commit(fit)


def hand_over(old: TableReader | None, new: TableReader, topics: Topics, held: Lock) -> None:
    """One write switches every worker and every API, and only if all is still as the rebuild found it."""
    if remade := Coverage.of(new).remade(topics):
        raise HerdlessError(f"{min(remade)} was deleted during the rebuild; nothing has changed")
    starts, built = topics.starts(topics.inputs), new.control.offsets()
    read = Coverage.of(old).valid_offsets(topics) if old else new.control.reported()
    # A rebuild sends no dead letters. Workers read again what none of them had read, and send those.
    offsets = {place: max(starts[place], min(offset, read.get(place, 0))) for place, offset in built.items()}
    reached, bases = old.control.offsets_and_bases() if old else ({}, {})
    resumed = {place for place in read if reached.get(place) == offsets.get(place)}
    new.control.store_offsets(offsets, {place: base for place, base in bases.items() if place in resumed})
    new.control.store_reported(read)
    letters = old.control.dead_letters() if old else dead_letters_sent(topics)
    new.control.count_dead_letters(letters - new.control.dead_letters())
    new.control.raise_flag(REBUILDING)
    if not held.owned():
        raise HerdlessError("the rebuild was held up, or Redis went back; nothing has changed, so run it again")
    if old:
        previous = Previous(old.deployment, old.control.clock() + WAY_BACK_SECONDS)
        Generations(new.client, new.deployment.prefix).store_previous(previous)
    if not new.deployment.store_instead_of(new.client, old.deployment.generation if old else None):
        raise HerdlessError("the tables in use were replaced or lost during the rebuild; run it again")


def finish_erasures(old: TableReader, new: Deployment, topics: Topics) -> None:
    """Those that were on their way to the old tables, which no worker will now apply there."""
    topic, generations = old.deployment.topic("users"), Generations(old.client, new.prefix)
    ends, states = topics.ends([topic]), old.states().users
    starts = {place: min(states[place[1]].offset, end) for place, end in ends.items()}
    for record in chain.from_iterable(read_between(topics.connection, starts, ends)):
        if isinstance(batch := unpack(record.value, UserEvents, Erasures), Erasures):
            generations.erase_from_previous(new, batch)


def dead_letters_sent(topics: Topics) -> int:
    return sum(topics.ends([topics.connection.topic("dead-letters")]).values())


async def fence(old: Deployment, new: Deployment, connection: ConnectionSettings) -> None:
    """A frozen worker must not wake and publish from the old tables. The new workers fence the ids that stay in use."""
    for side in "users", "items":
        for name in old.publishers(side).keys() - new.publishers(side).keys():
            await BatchProducer(connection, name).fence()
