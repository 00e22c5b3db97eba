"""Some users' facts, and what events do to them."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.facts.rules import ECHOED_CHOICE, Facts, UserEvents, code_of, is_choice, time_of
from herdless.engine.ordering import order_by
from herdless.events.batches import WITHDRAWN, Columns, Erasures
from herdless_models.arrays import Bools, Ints, Keys, starts_of

NEVER = -(2**62)
"""Earlier than any time."""


@dataclass(frozen=True)
class Changes(Columns):
    """Facts that came to stand or ceased to, in order of `cause`. They do not depend on how events were batched."""

    user: Keys
    identity: Ints
    item: Ints
    stamp: Ints
    removed: Bools
    cause: Ints
    """Twice the row of the event, plus one for an addition; for erasures, a running number."""


@dataclass(frozen=True)
class Users:
    keys: Keys
    names: list[str]
    """Empty for a user of whom nothing but an erasure's marker is kept."""
    erased_until: Ints
    facts: Facts
    """The standing facts, withdrawals included."""

    @classmethod
    def new(cls, keys: Keys) -> "Users":
        no_keys, no_numbers = np.zeros(0, np.uint64), np.zeros(0, np.int64)
        return cls(keys, [""] * len(keys), np.full(len(keys), NEVER), Facts(no_numbers, no_keys, no_keys, no_numbers))

    def absorb(self, events: UserEvents, owner: Ints, names: list[str]) -> tuple["Users", Changes, Ints]:
        """Apply events, given each one's user as a row and each row's name. Also gives the rows that changed."""
        rows = np.flatnonzero(time_of(events.stamp) > self.erased_until[owner])
        held = len(self.facts)
        facts = Facts.concatenate([self.facts, Facts(owner, events.identity, events.item, events.stamp).take(rows)])
        stood, replaced = facts.successions()
        standing = stood[np.roll(replaced < 0, -1)]

        added, replaced = stood[stood >= held], replaced[stood >= held]
        cause = 2 * rows[added - held]
        causes = np.concatenate([cause[replaced >= 0], cause + 1])
        order = np.argsort(causes)
        moved = facts.take(np.concatenate([replaced[replaced >= 0], added])[order])
        changes = self._changes(moved, causes[order] % 2 == 0, causes[order])
        changed = np.flatnonzero(np.bincount(moved.owner))
        return replace(self, names=names, facts=facts.take(standing)), changes, changed

    def erase(self, erasures: Erasures) -> tuple["Users", Changes]:
        """Drop each user's facts up to the erasure's time. `keys` must be sorted and hold all the erasures' keys."""
        owner = np.searchsorted(self.keys, erasures.key)
        until = self.erased_until.copy()
        np.maximum.at(until, owner, erasures.time)
        # The name is needed once more, as the key of the tombstone.
        names = self.names.copy()
        for row, name in zip(owner.tolist(), erasures.user.tolist(), strict=True):
            names[row] = names[row] or name
        dropped = time_of(self.facts.stamp) <= until[self.facts.owner]
        gone = self.facts.take(np.flatnonzero(dropped))
        gone = gone.take(order_by(gone.owner, gone.identity))
        changes = self._changes(gone, np.ones(len(gone), bool), np.arange(len(gone)))
        return Users(self.keys, names, until, self.facts.take(np.flatnonzero(~dropped))), changes

    def activity(self) -> Activity:
        facts = self.facts.take(np.flatnonzero(code_of(self.facts.stamp) != WITHDRAWN))
        facts = facts.take(order_by(facts.owner, time_of(facts.stamp), facts.item, facts.stamp))
        code = code_of(facts.stamp)
        return Activity(
            users=self.keys,
            names=self.names,
            starts=starts_of(np.bincount(facts.owner, minlength=len(self.keys))),
            item=cast(Keys, facts.item),
            time=time_of(facts.stamp),
            level=np.where(is_choice(facts.stamp), CHOSEN, code.astype(np.int8)),
            echoed=code == ECHOED_CHOICE,
        )

    def _changes(self, facts: Facts, removed: Bools, cause: Ints) -> Changes:
        return Changes(self.keys[facts.owner], facts.identity, facts.item, facts.stamp, removed, cause)
