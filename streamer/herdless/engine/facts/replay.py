"""Users' facts taken one at a time, so that what each one changes cannot depend on how they were batched.

Facts are known by their row. A *slot* is one user's facts of one identity, and a *pair* is one user's facts about their
rating of one item: one slot, and another for each review id. Both are numbered by their first row.
"""

from typing import NamedTuple

import numpy as np

from herdless.engine.facts.rules import EXPERIENCED, IMPRESSION, MOVED, Facts, is_about_rating, tie_breaks
from herdless.engine.ordering import mix
from herdless.events.batches import WITHDRAWN
from herdless_models.arrays import Bools, Ints, Keys
from herdless_models.compiled import kernel

STEPS = 2 + 2 * EXPERIENCED
"""The most changes from one event: a removal and an addition, and the same for each rating whose `earlier` shifts."""


class Replay(NamedTuple):
    kept: Ints
    """The row that each slot ends with."""
    stands: Bools
    """By row. Of a pair's kept facts at most one stands, and a withdrawal never does."""
    earlier: Ints
    """By row, for ratings that stand."""
    changes: Ints
    """(changes, 3): STEPS × the event's row + a step that is even for a removal; the fact's row; its `earlier`."""


def replay(facts: Facts, held: int) -> Replay:
    """The first `held` rows were there before, so what they change is not reported."""
    owner, about_rating = facts.owner.astype(np.int64), is_about_rating(facts.stamp)
    # Copies, as the compiler would take a strided or read-only array for another type.
    identity, item, stamp = np.array(facts.identity, np.uint64), np.array(facts.item, np.uint64), np.array(facts.stamp)
    pair = slot = _first_rows(owner, identity, mix(owner.view(np.uint64), identity))
    if "review" in facts.details.used:
        subject = np.where(about_rating, item, identity)
        pair = _first_rows(owner, subject, mix(owner.view(np.uint64), subject))
    ranks = np.array(facts.details.revision), stamp, item, tie_breaks(facts.details)
    return Replay(*_replay(owner, slot, np.where(about_rating, pair, -1), identity != item, *ranks, held))


@kernel
def _first_rows(owner: Ints, key: Keys, hashed: Keys) -> Ints:
    """For each row, the first that has its owner and key."""
    size = 2
    while size < 2 * len(key):
        size *= 2
    table, first = np.full(size, -1), np.empty(len(key), np.int64)
    for row in range(len(key)):
        at = np.int64(hashed[row] >> np.uint64(1)) & size - 1
        while table[at] >= 0 and (key[table[at]] != key[row] or owner[table[at]] != owner[row]):
            at = at + 1 & size - 1
        if table[at] < 0:
            table[at] = row
        first[row] = table[at]
    return first


@kernel
def _replay(
    owner: Ints, slot: Ints, pair: Ints, reviewed: Bools, revision: Ints, stamp: Ints, item: Keys, tie: Keys, held: int
) -> tuple[Ints, Bools, Ints, Ints]:
    rows, users = len(owner), owner.max() + 1 if len(owner) else 0
    kept, standing = np.full(rows, -1), np.full(rows, -1)  # The row, by slot and by pair.
    next_slot, next_pair, first_pair = np.full(rows, -1), np.full(rows, -1), np.full(users, -1)  # Linked lists.
    oldest, before = np.full((users, EXPERIENCED), -1), np.empty(EXPERIENCED, np.int64)
    earlier = np.full(rows, EXPERIENCED, np.uint8)
    changes, count = np.empty(((rows - held) * STEPS, 3), np.int64), 0

    def report(event: int, step: int, fact: int) -> int:
        if event < held or fact < 0:
            return count
        changes[count, 0], changes[count, 1], changes[count, 2] = (event - held) * STEPS + step, fact, earlier[fact]
        return count + 1

    def rank_by_age(user: int, fact: int) -> None:
        for place in range(EXPERIENCED):
            other = oldest[user, place]
            if fact >= 0 and (other < 0 or (stamp[fact] >> 8, item[fact]) < (stamp[other] >> 8, item[other])):
                oldest[user, place], fact = fact, other

    for row in range(rows):
        user, old, new = owner[row], kept[slot[row]], row
        if old >= 0 and (revision[row], stamp[row], item[row], tie[row]) <= (
            (revision[old], stamp[old], item[old], tie[old])
        ):
            continue
        kept[slot[row]], own = row, pair[row]
        if own < 0:
            if stamp[row] & 255 != IMPRESSION:
                count = report(row, 0, old)
                count = report(row, 1, new)
            continue
        if own == row:
            next_pair[own], first_pair[user] = first_pair[user], own
        elif slot[row] == row:
            next_slot[row], next_slot[own] = next_slot[own], row
        old, new = standing[own], _standing(own, next_slot, kept, reviewed, stamp, tie)
        if old == new:
            continue
        standing[own], count = new, report(row, 0, old)
        for place in range(EXPERIENCED):
            before[place] = oldest[user, place]
        if old >= 0 and earlier[old] < EXPERIENCED:
            earlier[old], oldest[user], each = EXPERIENCED, -1, first_pair[user]
            while each >= 0:
                rank_by_age(user, standing[each])
                each = next_pair[each]
        else:
            rank_by_age(user, new)
        for place in range(EXPERIENCED):
            if new >= 0 and oldest[user, place] == new:
                earlier[new] = place
        count, step = report(row, 1, new), 2
        # Each other rating that is among the oldest, or just was, is sent again if its place has shifted.
        for at in range(2 * EXPERIENCED):
            other, now = before[at] if at < EXPERIENCED else oldest[user, at - EXPERIENCED], EXPERIENCED
            for place in range(EXPERIENCED):
                if oldest[user, place] == other:
                    now = place
            if other >= 0 and earlier[other] != now:
                count = report(row, step, other)
                earlier[other] = now
                count, step = report(row, step + 1, other), step + 2

    stands = np.zeros(rows, np.bool_)
    for row in range(rows):
        fact = kept[row] if pair[row] < 0 else standing[row]
        if fact >= 0:
            stands[fact] = True
    return kept[kept >= 0], stands, earlier, changes[:count]


@kernel
def _standing(slot: int, next_slot: Ints, kept: Ints, reviewed: Bools, stamp: Ints, tie: Keys) -> int:
    """The row of a pair's rating, or -1: the latest among its reviews that are still there and its plain fact.

    A plain rating that is no later than a review which has gone is taken for a copy of it, and goes with it.
    """
    latest, plain, gone = -1, -1, -1
    while slot >= 0:
        row, slot = int(kept[slot]), int(next_slot[slot])
        if not reviewed[row]:
            plain = row
        elif stamp[row] & 255 >= MOVED:
            if gone < 0 or stamp[row] > stamp[gone]:
                gone = row
        elif latest < 0 or (stamp[row], tie[row]) > (stamp[latest], tie[latest]):
            latest = row
    if plain >= 0 and (latest < 0 or stamp[plain] > stamp[latest]):
        if stamp[plain] & 255 == WITHDRAWN:
            return -1
        if gone < 0 or stamp[plain] > stamp[gone]:
            return plain
    return latest
