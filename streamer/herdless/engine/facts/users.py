"""Some users' facts, and what events do to them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.facts.rules import (
    ECHOED_CHOICE,
    IMPRESSION,
    NEVER,
    Facts,
    UserEvents,
    code_of,
    is_about_rating,
    is_choice,
    is_rating,
    time_of,
)
from herdless.engine.ordering import order_by
from herdless.events.batches import Columns, Erasures, filled, optional
from herdless.events.details import Details
from herdless_models.arrays import Bools, Ints, Keys, ranks, starts_of

if TYPE_CHECKING:
    from herdless.engine.facts.replay import Replay

__all__ = ["NEVER", "RECENT", "Changes", "Users", "Window"]


class Window(NamedTuple):
    """How many of a user's latest facts of each sort."""

    ratings: int
    choices: int
    impressions: int


RECENT = Window(ratings=4000, choices=2000, impressions=500)
"""What recommendations see of a user. It bounds the cost of their list, and their share of a refit's sample."""


@dataclass(frozen=True)
class Changes(Columns):
    """Ratings and choices that came to stand or ceased to, in order of `cause`. Batching has no bearing on them."""

    user: Keys
    identity: Ints
    item: Ints
    stamp: Ints
    removed: Bools
    cause: Ints
    """STEPS times the row of the event, plus a step; for erasures, a running number."""
    earlier: Ints = optional(filled(0, np.uint8))
    """As in `Logs`."""
    reissued: Bools = optional(filled(False, np.bool_))
    """Whether the rating is only taken out and put back, with another `earlier`."""
    details: Details = optional(Details.of)

    def news(self) -> Changes:
        return self.take(np.flatnonzero(~self.reissued)) if self.reissued.any() else self


@dataclass(frozen=True)
class Users:
    keys: Keys
    names: list[str]
    """Empty for a user of whom nothing but an erasure's marker is kept."""
    erased_until: Ints
    facts: Facts
    """The one kept for each identity, withdrawals included."""
    paged: Bools
    """Whether the history is so long that it is stored in pages. `facts` then has only the part that was asked for."""

    @classmethod
    def new(cls, keys: Keys) -> Users:
        no_keys, no_numbers = np.zeros(0, np.uint64), np.zeros(0, np.int64)
        facts = Facts(no_numbers, no_keys, no_keys, no_numbers)
        return cls(keys, [""] * len(keys), np.full(len(keys), NEVER), facts, np.zeros(len(keys), bool))

    def absorb(self, events: UserEvents, owner: Ints, names: list[str]) -> tuple[Users, Changes, Ints]:
        """Apply events, given each one's user as a row and each row's name. Also gives the rows that changed."""
        from herdless.engine.facts.replay import STEPS

        rows, held = np.flatnonzero(time_of(events.stamp) > self.erased_until[owner]), len(self.facts)
        arrived = Facts(owner, events.identity, events.item, events.stamp, events.details).take(rows)
        facts = Facts.concatenate([self.facts, arrived])
        result = _replay(facts, held)
        (event, step), moved = np.divmod(result.changes[:, 0], STEPS), facts.take(result.changes[:, 1])
        changes = self._changes(moved, step % 2 == 0, rows[event] * STEPS + step, result.changes[:, 2], step > 1)
        changed = np.flatnonzero(np.bincount(facts.owner[result.kept[result.kept >= held]]))
        names = [new or known for new, known in zip(names, self.names, strict=True)]
        return replace(self, names=names, facts=facts.take(result.kept)), changes, changed

    def erase(self, erasures: Erasures) -> tuple[Users, Changes]:
        """Drop each user's facts up to the erasure's time. `keys` must be sorted and hold all the erasures' keys."""
        owner = np.searchsorted(self.keys, erasures.key)
        until = self.erased_until.copy()
        np.maximum.at(until, owner, erasures.time)
        # The name is needed once more, as the key of the tombstone.
        names = self.names.copy()
        for row, name in zip(owner.tolist(), erasures.user.tolist(), strict=True):
            names[row] = names[row] or name
        before = _replay(self.facts, len(self.facts))
        order = before.kept[order_by(self.facts.owner[before.kept], self.facts.identity[before.kept])]
        facts, stood, was = self.facts.take(order), before.stands[order], before.earlier[order]
        left = np.flatnonzero(time_of(facts.stamp) > until[facts.owner])
        after, stands, earlier = _replay(facts.take(left), len(left)), np.zeros(len(facts), bool), was.copy()
        stands[left], earlier[left] = after.stands, after.earlier
        differs = ((stands != stood) | (earlier != was)) & (code_of(facts.stamp) != IMPRESSION)
        gone, come = np.flatnonzero(differs & stood), np.flatnonzero(differs & stands)
        moved, cause = np.append(gone, come), np.arange(len(gone) + len(come))
        changes = self._changes(facts.take(moved), cause < len(gone), cause, earlier[moved], (stands & stood)[moved])
        return replace(self, names=names, erased_until=until, facts=facts.take(left)), changes

    def deduplicated(self) -> Facts:
        """The facts without the copies that reading a history's pages brings."""
        return self.facts.take(_replay(self.facts, len(self.facts)).kept) if self.paged.any() else self.facts

    def standing(self) -> Facts:
        """The ratings, choices and impressions that count, by user and then oldest first."""
        facts = self.facts
        if "review" in facts.details.used:
            stands = _replay(facts, len(facts)).stands
        else:
            stands = is_rating(facts.stamp) | ~is_about_rating(facts.stamp)
        facts = facts.take(np.flatnonzero(stands))
        return facts.take(order_by(facts.owner, time_of(facts.stamp), facts.item, facts.stamp, facts.identity))

    def activity(self) -> Activity:
        facts = self.standing()
        if len(facts) > min(RECENT):
            facts = facts.take(np.flatnonzero(within(facts, RECENT)))
        shown = code_of(facts.stamp) == IMPRESSION
        if not shown.any():
            return self._activity(facts, None)
        impressions = self._activity(facts.take(np.flatnonzero(shown)), None)
        return self._activity(facts.take(np.flatnonzero(~shown)), impressions)

    def _activity(self, facts: Facts, impressions: Activity | None) -> Activity:
        code = code_of(facts.stamp)
        return Activity(
            users=self.keys,
            names=self.names,
            starts=starts_of(np.bincount(facts.owner, minlength=len(self.keys))),
            item=cast(Keys, facts.item),
            time=time_of(facts.stamp),
            level=np.where(is_rating(facts.stamp), code.astype(np.int8), CHOSEN),
            echoed=code == ECHOED_CHOICE,
            details=facts.details,
            impressions=impressions,
        )

    def _changes(self, facts: Facts, removed: Bools, cause: Ints, earlier: Ints, reissued: Bools) -> Changes:
        fact = self.keys[facts.owner], facts.identity, facts.item, facts.stamp
        return Changes(*fact, removed, cause, earlier.astype(np.uint8), reissued, facts.details)


def within(facts: Facts, window: Window) -> Bools:
    """Of facts as `Users.standing` gives them, those among their user's latest."""
    inside, stamp = np.ones(len(facts), bool), facts.stamp
    for most, sort in zip(window, (is_rating(stamp), is_choice(stamp), code_of(stamp) == IMPRESSION), strict=True):
        counts = np.bincount(facts.owner[sort])
        if counts.max(initial=0) > most:
            inside[sort] = ranks(counts) >= np.repeat(counts - most, counts)
    return inside


def _replay(facts: Facts, held: int) -> Replay:
    # Imported here, so that scoring a file does not wait for the compiler.
    from herdless.engine.facts.replay import replay

    return replay(facts, held)
