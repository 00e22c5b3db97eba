"""What each kind of choice is worth. A kind of strength 1 is final: the user now has the item."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.facts.activity import CHOSEN, Activity
from herdless.engine.recommending.statistics import Pairs
from herdless.events.texts import keys_of
from herdless.settings.recommending import RecommendingSettings
from herdless_models.arrays import Floats, Ints, Keys, find

USUAL = {
    0.25: ("view", "click", "view_item", "select_item", "Product Viewed", "Product Clicked"),
    0.6: ("cart", "wishlist", "add_to_cart", "add_to_wishlist", "Product Added", "Product Added to Wishlist"),
    1.0: ("", "purchase", "order", "buy", "Order Completed"),
}
"""The strengths that well-known names start from."""
UNKNOWN = 0.5
"""Of any other kind, until a refit has seen it."""
MOST_KINDS = 64
PSEUDO_PAIRS = 20
LEAST_STEPS = 5
"""A kind leads on to another if it comes just before it on so many items, and twice as often as just after."""
WEAKEST, STRONGEST = 0.1, 0.9


@dataclass(frozen=True)
class Kinds:
    keys: Keys
    """Sorted. 0 is a rating, or a choice with no kind."""
    strength: Floats
    """With one more entry, for any other kind."""
    typical: float = 1.0
    """The root mean square strength, over the users and items of the sample."""

    @classmethod
    def assumed(cls, settings: RecommendingSettings) -> Kinds:
        named = {name: strength for strength, names in USUAL.items() for name in names} | settings.strengths
        return cls._of(_by_key(named))

    @classmethod
    def fit(cls, activity: Activity, pairs: Pairs, settings: RecommendingSettings) -> Kinds:
        """A kind that leads on to others is as strong as the root of the chance that a final one comes with it."""
        assumed = cls.assumed(settings)
        if not activity.details.kind.any():
            return assumed
        keys, counts = np.unique(activity.details.kind, return_counts=True)
        keys = np.sort(keys[np.argsort(-counts, kind="stable")[:MOST_KINDS]])
        kind = find(keys, activity.details.kind)
        entries = np.flatnonzero(kind >= 0)
        entries = entries[np.unique(pairs.of_entry[entries] * len(keys) + kind[entries], return_index=True)[1]]
        entries = entries[np.lexsort((entries, pairs.of_entry[entries]))]
        pair, kind, start = pairs.of_entry[entries], kind[entries], assumed.of(keys)

        known, chosen = find(assumed.keys, keys) >= 0, activity.level[entries] == CHOSEN
        steps = _steps(pair[chosen], kind[chosen], len(keys))
        leads_on = (steps >= np.maximum(2 * steps.T, LEAST_STEPS))[:, start >= UNKNOWN].any(axis=1)
        final = np.where(known, start == 1, ~leads_on)
        completed = np.bincount(pair, final[kind])[pair] > 0
        chance = (np.bincount(kind, completed) + PSEUDO_PAIRS * start**2) / (np.bincount(kind) + PSEUDO_PAIRS)
        learned = np.where(final, 1, np.sqrt(chance).clip(WEAKEST, STRONGEST) if final.any() else start)
        table = dict(zip(assumed.keys.tolist(), assumed.strength.tolist(), strict=False))
        kinds = cls._of(table | dict(zip(keys.tolist(), learned.tolist(), strict=True)) | _by_key(settings.strengths))
        typical = np.sqrt(np.mean(pairs.greatest(kinds.of(activity.details.kind)) ** 2))
        return cls(kinds.keys, kinds.strength, max(float(typical), WEAKEST))

    def of(self, kinds: Keys) -> Floats:
        return self.strength[find(self.keys, kinds)]

    @classmethod
    def _of(cls, table: dict[int, float]) -> Kinds:
        keys = sorted(table)
        return cls(np.array(keys, np.uint64), np.array([*(table[key] for key in keys), UNKNOWN]))


def _by_key(named: dict[str, float]) -> dict[int, float]:
    return {int(keys_of([name])[0]) if name else 0: strength for name, strength in named.items()}


def _steps(pair: Ints, kind: Ints, kinds: int) -> Ints:
    """How often each kind is followed by each other, as (kinds, kinds)."""
    same = np.flatnonzero(pair[1:] == pair[:-1])
    return np.bincount(kind[same] * kinds + kind[same + 1], minlength=kinds**2).reshape(kinds, kinds)
