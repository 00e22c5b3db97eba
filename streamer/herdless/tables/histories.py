"""Users' facts in Redis: the tables `facts` and `pages`.

A user's entry in `facts` has all their facts, until there are many more than recommendations look at. From then on the
facts are spread over `pages`, and the entry keeps a copy of the latest and of the oldest few ratings. An event reads
and writes that entry and one page, however long the history.
"""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from herdless.engine.facts.rules import (
    EXPERIENCED,
    NEVER,
    Facts,
    UserEvents,
    is_about_rating,
    is_rating,
    rating_identity,
)
from herdless.engine.facts.users import RECENT, Changes, Users, Window, within
from herdless.engine.ordering import mix
from herdless.events.batches import Erasures
from herdless.tables import sample
from herdless.tables.packing import fields_of, pack_entries, records, unpack_entries
from herdless.tables.shard import Shards
from herdless.tables.writes import Writes
from herdless_models.arrays import Bools, Ints, Keys, owners, pick, present, ranks, starts_of

RATING = np.dtype([("item", "<u8"), ("stamp", "<i8")])
CHOICE = np.dtype([("item", "<u8"), ("stamp", "<i8"), ("identity", "<u8")])
"""Of an impression too."""
PAGES = 1024
SPARE = 200
"""An entry keeps this many more of each sort than recommendations see, to take the place of any that are withdrawn."""

_encode = msgspec.msgpack.Encoder().encode
_decode_entry = msgspec.msgpack.Decoder(tuple[str, int | None, bool, bytes, bytes]).decode
_decode_page = msgspec.msgpack.Decoder(tuple[bytes, bytes]).decode
_NO_FACTS = bytes(2), bytes(2)
_UNKNOWN, _EMPTY_PAGE = _encode(("", None, False, *_NO_FACTS)), _encode(_NO_FACTS)


def absorb(
    shards: Shards, writes: Writes, keys: Keys, events: UserEvents, owner: Ints, names: list[str]
) -> tuple[Users, Changes]:
    """Apply events to the users of these sorted keys, and note who needs a new list."""
    held = read_users(shards, keys)
    sample.note(shards, writes, keys[~present(held.names)])
    touched = _touched(held, events, owner)
    users, changes, changed = _with_pages(shards, held, touched).absorb(events, owner, names)
    _store(writes, users, changed, touched)
    return users, changes


def erase(shards: Shards, writes: Writes, erasures: Erasures) -> tuple[Users, Users, Changes]:
    """The users before and after, and the changes."""
    before = whole(shards, read_users(shards, np.unique(erasures.key)))
    users, changes = before.erase(erasures)
    _store(writes, users, np.arange(len(users.keys)), _all_pages(np.flatnonzero(users.paged)))
    return before, users, changes


def read_users(shards: Shards, keys: Keys) -> Users:
    """Without their pages."""
    return unpack_users(keys, shards.read(keys, "facts")[0])


def whole(shards: Shards, users: Users) -> Users:
    """With their pages. What an entry copies from them then comes twice."""
    return _with_pages(shards, users, _all_pages(np.flatnonzero(users.paged)))


def unpack_users(keys: Keys, blobs: Sequence[bytes | None]) -> Users:
    if not len(keys):
        return Users.new(keys)
    names, erased, paged, rated, chosen = zip(*map(_decode_entry, [blob or _UNKNOWN for blob in blobs]), strict=True)
    erased_until = np.array([NEVER if time is None else time for time in erased], np.int64)
    return Users(keys, list(names), erased_until, _unpack_facts(rated, chosen), np.array(paged))


def put_users(writes: Writes, users: Users, rows: Ints) -> None:
    """Store these rows' entries."""
    erased = [None if time == NEVER else time for time in users.erased_until.tolist()]
    sections = _pack_facts(users.facts, len(users.keys))
    entries = list(zip(users.names, erased, users.paged.tolist(), *sections, strict=True))
    writes.put("facts", users.keys[rows], list(map(_encode, pick(entries, rows))))


def drop_names(writes: Writes, users: Users) -> int:
    """Of those among these users who have no facts left, as only a tombstone needs them. Gives how many."""
    bare = ~users.paged & (np.bincount(users.facts.owner, minlength=len(users.keys)) == 0)
    if len(rows := np.flatnonzero(bare & present(users.names))):
        put_users(writes, replace(users, names=[""] * len(users.keys)), rows)
    return len(rows)


def _store(writes: Writes, users: Users, rows: Ints, read: Ints) -> None:
    """`read` are the pages that `users` holds whole, each as PAGES × its user's row + its number."""
    writes.add("dirty", users.keys[rows])
    sizes = np.bincount(users.facts.owner, minlength=len(users.keys))
    long = users.paged | (sizes > min(RECENT) + 2 * SPARE)
    if not long.any():
        return put_users(writes, users, rows)
    facts = users.facts
    copied = _copied(replace(users, facts=facts.take(np.flatnonzero(long[facts.owner]))))
    whole_read = ~users.paged | (np.bincount(read // PAGES, minlength=len(sizes)) == PAGES)
    paged = long & (~whole_read | (sizes > np.bincount(copied.owner, minlength=len(sizes)) + SPARE))
    pages = np.union1d(read, _all_pages(np.flatnonzero(paged & ~users.paged)))
    _put_pages(writes, users.keys, pages[np.isin(pages // PAGES, rows)], facts.take(np.flatnonzero(paged[facts.owner])))
    parts = [facts.take(np.flatnonzero(~paged[facts.owner])), copied.take(np.flatnonzero(paged[copied.owner]))]
    put_users(writes, replace(users, facts=Facts.concatenate(parts), paged=paged), rows)


def _copied(users: Users) -> Facts:
    """What a paged user's entry holds."""
    facts = users.standing()
    return facts.take(np.flatnonzero(within(facts, Window(*(most + SPARE for most in RECENT))) | _oldest(facts)))


def _oldest(facts: Facts) -> Bools:
    """Of facts as `Users.standing` gives them, the ratings on which others' `earlier` depends."""
    oldest = is_rating(facts.stamp)
    oldest[oldest.copy()] = ranks(np.bincount(facts.owner[oldest])) < EXPERIENCED
    return oldest


def _touched(users: Users, events: UserEvents, owner: Ints) -> Ints:
    """The pages that these events need. To replace one of a user's oldest ratings, all must be searched."""
    rows = np.flatnonzero(users.paged[owner])
    if not len(rows):
        return rows
    arrived = Facts(owner[rows], events.identity[rows], events.item[rows], events.stamp[rows])
    pages, rated = np.unique(_page_of(arrived)), arrived.take(np.flatnonzero(is_about_rating(arrived.stamp)))
    if not len(rated):
        return pages
    standing = users.standing()
    oldest = standing.take(np.flatnonzero(_oldest(standing)))
    pairs = (mix(facts.owner.astype(np.uint64), facts.item.astype(np.uint64)) for facts in (rated, oldest))
    return np.union1d(pages, _all_pages(np.unique(rated.owner[np.isin(next(pairs), next(pairs))])))


def _page_of(facts: Facts) -> Ints:
    """All that bears on one rating is on one page."""
    subject = np.where(is_about_rating(facts.stamp), facts.item, facts.identity)
    pages: Ints = facts.owner.astype(np.int64) * PAGES + (subject % np.uint64(PAGES)).astype(np.int64)
    return pages


def _all_pages(rows: Ints) -> Ints:
    return (rows[:, None].astype(np.int64) * PAGES + np.arange(PAGES)).ravel()


def _page_fields(keys: Keys, pages: Ints) -> list[bytes]:
    return [b"%b%d" % pair for pair in zip(fields_of(keys[pages // PAGES]), (pages % PAGES).tolist(), strict=True)]


def _with_pages(shards: Shards, users: Users, pages: Ints) -> Users:
    if not len(pages):
        return users
    (blobs,) = shards.read(users.keys[pages // PAGES], "pages", fields=_page_fields(users.keys, pages))
    facts = _unpack_facts(*zip(*(_decode_page(blob or _EMPTY_PAGE) for blob in blobs), strict=True))
    return replace(users, facts=Facts.concatenate([users.facts, replace(facts, owner=pages[facts.owner] // PAGES)]))


def _put_pages(writes: Writes, keys: Keys, pages: Ints, facts: Facts) -> None:
    """Fill these sorted pages with those of the facts that belong there."""
    page = _page_of(facts)
    rows = np.flatnonzero(np.isin(page, pages))
    used, place = np.unique(page[rows], return_inverse=True)
    blobs = map(_encode, zip(*_pack_facts(replace(facts.take(rows), owner=place), len(used)), strict=True))
    writes.put("pages", keys[used // PAGES], list(blobs), _page_fields(keys, used))
    empty = np.setdiff1d(pages, used)
    writes.delete("pages", keys[empty // PAGES], _page_fields(keys, empty))


def _pack_facts(facts: Facts, count: int) -> list[list[bytes]]:
    """Each of so many owners' ratings, and then their choices and impressions."""
    order, sections = np.argsort(facts.owner, kind="stable"), []
    rated = is_about_rating(facts.stamp)[order]
    for dtype, part in (RATING, facts.take(order[rated])), (CHOICE, facts.take(order[~rated])):
        table = records(dtype, *(getattr(part, name) for name in dtype.names or ()))
        sections.append(pack_entries(table, part.details, starts_of(np.bincount(part.owner, minlength=count))))
    return sections


def _unpack_facts(rated: Sequence[bytes], chosen: Sequence[bytes]) -> Facts:
    table, details, starts = unpack_entries(rated, RATING)
    item = table["item"].view(np.uint64)
    ratings = Facts(owners(starts), rating_identity(item, details), item, table["stamp"].view(np.int64), details)
    table, details, starts = unpack_entries(chosen, CHOICE)
    identity, item = table["identity"].view(np.uint64), table["item"].view(np.uint64)
    return Facts.concatenate([ratings, Facts(owners(starts), identity, item, table["stamp"].view(np.int64), details)])
