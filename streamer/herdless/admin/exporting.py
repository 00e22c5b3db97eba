"""The tables as events: sending them to an empty deployment gives the same facts."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from herdless.engine.facts.descriptions import UNSEEN, Descriptions, flags
from herdless.engine.facts.reviews import Places
from herdless.engine.facts.rules import (
    ECHOED_CHOICE,
    IMPRESSION,
    MOVED,
    NEVER,
    Facts,
    code_of,
    is_about_rating,
    is_choice,
    time_of,
    unnamed_identity,
)
from herdless.engine.facts.users import Users
from herdless.engine.ordering import mix
from herdless.errors import HerdlessError
from herdless.events.batches import UNSTATED, WITHDRAWN, Catalog, Choices, Erasures, Events, Impressions, Ratings
from herdless.events.details import Details
from herdless.events.texts import Texts, exported_ids
from herdless.tables.reader import TableReader
from herdless_models.arrays import Ints, Keys, present

PATIENCE = 30.0


def export_events(tables: TableReader) -> Iterator[Events]:
    for about in tables.scan_descriptions():
        yield from _catalog(about)
        if len(verdicts := about.verdicts()):
            yield verdicts
    for users in tables.scan_users():
        yield from _user_events(tables.whole(users), tables)
    for places in tables.reviews.scan():
        yield _unplaced_withdrawals(places)


def _catalog(about: Descriptions) -> Iterator[Catalog]:
    """One event for each statement, as each has a time of its own."""
    absent, unstated = Texts.absent(len(about)), np.full(len(about), UNSTATED, np.int8)
    silent = Catalog(about.name, absent, about.first_seen, absent, unstated)
    for said, events in (
        (about.listed, replace(silent, time=about.listed_at, category=about.listed)),
        (about.title, replace(silent, time=about.title_at, title=about.title)),
        (about.tags, replace(silent, time=about.tags_at, tags=about.tags)),
        (about.availability, replace(silent, time=about.availability_at, available=flags(about.availability))),
        (about.deletion, replace(silent, time=about.deletion_at, deleted=flags(about.deletion))),
    ):
        yield events.take(np.flatnonzero(said.stated))
    # An item that the catalogue has only named is on offer too, and one that has aged is not new again.
    yield silent.take(np.flatnonzero(about.first_seen != UNSEEN))


def _user_events(users: Users, tables: TableReader) -> Iterator[Events]:
    erased = np.flatnonzero(users.erased_until != NEVER)
    yield Erasures(Texts.absent(len(erased)), users.keys[erased], users.erased_until[erased])

    facts = users.deduplicated()
    facts = _departures_as_withdrawals(facts.take(np.flatnonzero(present(users.names)[facts.owner])), tables)
    keys, place = np.unique(item_keys := cast(Keys, facts.item), return_inverse=True)
    about = _described(tables, keys)
    user, item, category = Texts(facts.owner, users.names), about.name[place], about.named[place]
    when, code, details = time_of(facts.stamp), code_of(facts.stamp), facts.details
    yield Ratings(user, item, category, when, code, details).take(np.flatnonzero(is_about_rating(facts.stamp)))
    if (code == IMPRESSION).any():
        yield Impressions(user, item, when, details).take(np.flatnonzero(code == IMPRESSION))
    choice = is_choice(facts.stamp)
    ids = exported_ids(cast(Keys, facts.identity) * (choice & (facts.identity != unnamed_identity(item_keys, when))))
    choices = Choices(user, item, category, when, ids, code == ECHOED_CHOICE, tables.kinds.names(details.kind))
    yield replace(choices, details=details.without("kind")).take(np.flatnonzero(choice))


def _departures_as_withdrawals(facts: Facts, tables: TableReader) -> Facts:
    """Each withdraws the version that has gone. One that ties with the review's latest is left out: it would win."""
    moved = code_of(facts.stamp) == MOVED
    if not moved.any():
        return facts
    latest = tables.reviews.read(np.unique(facts.details.review[moved])).latest()
    living = latest.take(np.flatnonzero(~latest.withdrawn))
    own = _versions(facts.details.review, facts.details.revision, time_of(facts.stamp))
    tied = moved & np.isin(own, _versions(living.review, living.revision, living.time))
    return replace(facts, stamp=np.where(moved, facts.stamp | WITHDRAWN, facts.stamp)).take(np.flatnonzero(~tied))


def _versions(review: Keys, revision: Ints, time: Ints) -> Keys:
    return mix(mix(review, revision.astype(np.uint64)), time.astype(np.uint64))


def _unplaced_withdrawals(places: Places) -> Ratings:
    """They keep out older versions of reviews that no user holds."""
    gone = places.take(np.flatnonzero(places.withdrawn & (places.user == 0)))
    absent, details = Texts.absent(len(gone)), Details.of(len(gone), review=gone.review, revision=gone.revision)
    return Ratings(absent, absent, absent, gone.time, np.full(len(gone), WITHDRAWN, np.uint8), details)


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
