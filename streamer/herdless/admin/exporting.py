"""The tables as events: sending them to an empty deployment gives the same facts."""

import time
from collections.abc import Iterator
from typing import cast

import numpy as np

from herdless.engine.facts.descriptions import Descriptions
from herdless.engine.facts.rules import ECHOED_CHOICE, EXPORTED_ID, code_of, is_choice, time_of, unnamed_identity
from herdless.engine.facts.users import NEVER, Users
from herdless.errors import HerdlessError
from herdless.events.batches import UNSTATED, Catalog, Choices, Erasures, Events, Ratings
from herdless.events.texts import Texts
from herdless.tables.reader import TableReader
from herdless_models.arrays import Keys

PATIENCE = 30.0


def export_events(tables: TableReader) -> Iterator[Events]:
    for about in tables.scan_descriptions():
        yield from _catalog(about)
    for users in tables.scan_users():
        yield from _user_events(users, tables)


def _catalog(about: Descriptions) -> Iterator[Catalog]:
    """One event for each statement, as each has a time of its own."""
    absent, unstated = Texts.absent(len(about)), np.full(len(about), UNSTATED, np.int8)
    for stated, events in (
        (about.listed.stated, Catalog(about.name, about.listed, about.listed_at, absent, unstated)),
        (about.title.stated, Catalog(about.name, absent, about.title_at, about.title, unstated)),
        (about.availability.stated, Catalog(about.name, absent, about.availability_at, absent, about.available * 1)),
    ):
        yield events.take(np.flatnonzero(stated))


def _user_events(users: Users, tables: TableReader) -> Iterator[Events]:
    erased = np.flatnonzero(users.erased_until != NEVER)
    yield Erasures(Texts.absent(len(erased)), users.keys[erased], users.erased_until[erased])

    facts, item = users.facts, cast(Keys, users.facts.item)
    keys, place = np.unique(item, return_inverse=True)
    about = _described(tables, keys)
    when, code, choice = time_of(facts.stamp), code_of(facts.stamp), is_choice(facts.stamp)
    common = Texts(facts.owner, users.names), about.name[place], about.named[place], when
    yield Ratings(*common, code).take(np.flatnonzero(~choice))

    named = (choice & (facts.identity != unnamed_identity(item, when))).tolist()
    ids = [f"{EXPORTED_ID}{key:016x}" if has else "" for key, has in zip(facts.identity.tolist(), named, strict=True)]
    yield Choices(*common, Texts.of(ids), code == ECHOED_CHOICE).take(np.flatnonzero(choice))


def _described(tables: TableReader, keys: Keys) -> Descriptions:
    """Under live traffic, a new item's name can reach its shard a moment after the event has reached its user."""
    deadline = time.monotonic() + PATIENCE
    while len(about := tables.descriptions(keys)) < len(keys):
        if time.monotonic() > deadline:
            raise HerdlessError(
                "some items' names have not reached the tables; start a worker, and export to a new folder"
            )
        time.sleep(0.2)
    return about
