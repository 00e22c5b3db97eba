"""An operator's changes to the models in force. They go through a Kafka topic, so that they outlive a loss of Redis."""

from collections.abc import Callable
from contextlib import closing, suppress
from itertools import chain

import msgspec
from msgspec.structs import replace

from herdless.engine.scoring.model_set import Category, ModelSet
from herdless.errors import InputError
from herdless.events.times import next_version
from herdless.kafka import clients
from herdless.kafka.reading import read_between
from herdless.kafka.topics import Topics
from herdless.settings.scale import Scale
from herdless.settings.scoring import ScoringSettings
from herdless.tables.fits import Fits
from herdless.tables.reader import TableReader
from herdless.tables.shard import FencedError


class Pin(msgspec.Struct):
    """The record of a category on the pins topic."""

    scale: Scale
    category: Category | None
    """None once it is unpinned."""


def change_pin(tables: TableReader, topics: Topics, name: str, change: Callable[[ModelSet], ModelSet]) -> None:
    if (models := tables.fits.scores()) is None:
        raise InputError("no model has been fitted yet; run `herdless refit` first")
    record_pins(topics, tables.scale, {name: change(models).categories[name]})
    restore_pins(tables, topics, ScoringSettings(tables.scale))


def record_pins(topics: Topics, scale: Scale, categories: dict[str, Category]) -> None:
    with closing(clients.producer(topics.connection)) as producer, clients.explained(topics.connection):
        for name, category in categories.items():
            value = msgspec.json.encode(Pin(scale, category if category.pinned else None))
            producer.send(topics.pins, value, name.encode(), partition=0).get()


def pins_end(topics: Topics) -> int:
    return topics.ends([topics.pins]).get((topics.pins, 0), 0)


def restore_pins(tables: TableReader, topics: Topics, scoring: ScoringSettings) -> None:
    """Bring the models up to the pins topic. A refit under way loses its claim by this, and runs again on top of it."""
    fits, place = Fits(tables.client, tables.deployment), (topics.pins, 0)
    # Asked without our claim, which a worker that does the same may have taken.
    while tables.fits.latest().pins != (end := pins_end(topics)):
        with suppress(FencedError):
            fit, held = fits.claim(), fits.scores() or ModelSet.default(scoring)
            models = held
            for record in chain.from_iterable(read_between(topics.connection, {place: 0}, {place: end})):
                models = _applied(models, record.key, record.value, tables.scale)
            if models == held:
                fits.commit(replace(fit, pins=end))
            else:
                fits.commit(replace(fit, pins=end, version=next_version(fit.version)), models)


def _applied(models: ModelSet, key: bytes | None, value: bytes | None, scale: Scale) -> ModelSet:
    """A record that is no pin, or is one on another scale, changes nothing."""
    with suppress(ValueError):
        name, pin = (key or b"").decode(), msgspec.json.decode(value or b"", type=Pin)
        if pin.scale == scale and pin.category:
            return replace(models, categories=models.categories | {name: pin.category})
        if pin.scale == scale and name in models.categories:
            return models.pinned(name, False)
    return models
