"""Each user's candidates, described for the blend."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from herdless.engine.recommending.audience import Audience
from herdless.engine.recommending.parameters import GUARDS, QUOTAS, Quotas
from herdless.engine.recommending.pool import TRAITS, Pool
from herdless.engine.recommending.statistics import RECENCY
from herdless_models.arrays import Bools, Floats, Ints
from herdless_models.crowd.tallies import sums
from herdless_models.ranking.blend import Blend
from herdless_models.ranking.description import Found, Shaping
from herdless_models.ranking.lists import Links
from herdless_models.ranking.past import VISIT_GAP
from herdless_models.ranking.sources import SOURCES, weights_by_age

EVIDENCE = (*SOURCES, "dislikes", "disliked items")
BY_OPTION = ("expected reward", "lift", "recent lift", "disliked options")
OWN = ("viewed", "had", "purchases", "items since")
OF_USER = ("usual people", "usual delay", "items", "items this visit", "best evidence")
"""The first two are of their latest items: how well known those are, and how long after the launch they had them."""
FEATURES = (*EVIDENCE, *TRAITS, *BY_OPTION, *OWN, *OF_USER, "unusual people", "unusual age")

BY_AGE, DISLIKED = weights_by_age(), np.array([source.disliked for source in SOURCES.values()])


def linear_blend(weights: dict[str, float]) -> Blend:
    return Blend.linear(sums(np.array([*map(FEATURES.index, weights)]), np.array([*weights.values()]), len(FEATURES)))


DEFAULT_BLEND = linear_blend(
    {name: source.default_weight for name, source in SOURCES.items()}
    | {"people now": 0.4, "people of late": 0.1, "people long": -0.1, "people ever": -0.15, "age": -0.1, "score": 2.0}
    | {"dislikes": -0.2, "expected reward": 3.0, "lift": 0.5, "recent lift": 0.2}
    | {"people just now": 0.05, "viewed": 1.0, "had": 1.0, "purchases": 1.0}
)
"""For a site with too few events to learn from. Learning starts from it."""
STRANGER_BLEND = linear_blend({"people just now": 0.15, "people now": 0.35, "people long": 0.1, "score": 1.5})
"""For a user with no history, of whom a learned blend has seen none."""
ALIKE_BLEND = linear_blend(dict.fromkeys(SOURCES, 1.0) | {"people ever": -0.25, "recent lift": 0.5, "score": 1.0})
"""For items that go with one item. Being popular is no sign of that."""


@dataclass(frozen=True)
class Scope:
    """Where candidates may come from."""

    pool: Pool
    open: Bools
    """By item."""
    lists: list[tuple[Ints, int]]
    """Items in order, and how many of the first open ones every user gets."""
    quotas: Quotas = QUOTAS
    alike: bool = False
    """Whether any evidence at all makes an item `similar`."""

    @cached_property
    def slots(self) -> int:
        quotas = self.quotas
        return quotas.linked + quotas.own + quotas.options * quotas.per_option + sum(count for _, count in self.lists)

    @cached_property
    def items(self) -> tuple[Floats, Floats, Floats, Ints, Ints, Ints, Floats]:
        pool = self.pool
        of_options = pool.options_of.starts, pool.options_of.item, pool.option_shares
        return pool.trend * self.open, pool.popularity, pool.traits, pool.items.launch, *of_options

    @cached_property
    def walks(self) -> tuple[Ints, Ints, Ints]:
        by_option, (lists, counts) = self.pool.by_option, zip(*self.lists, strict=True)
        starts = np.append(by_option.starts, by_option.starts[-1] + np.cumsum([*map(len, lists)]))
        return starts, np.concatenate([by_option.item, *lists], dtype=np.int32), np.array(counts)

    @cached_property
    def shaping(self) -> Shaping:
        pool, quotas = self.pool, self.quotas
        return Shaping(
            *(quotas.linked > 0, quotas.own, quotas.options, quotas.per_option, GUARDS.dislikes, GUARDS.dislike_share),
            popular=float(not self.alike),
            most_people=float(pool.traits[pool.ranking[:1], 0].sum()),
            visit_gap=VISIT_GAP,
            recency=RECENCY,
        )


def candidates_of(audience: Audience, scope: Scope, links: Links, users: slice = slice(None)) -> Found:
    from herdless_models.ranking.candidates import Items, Sources, Users, Walks, gather

    (first, stop, _), history, tallies = users.indices(len(audience)), audience.history, audience.tallies
    features = np.empty((stop - first, len(FEATURES), scope.slots), np.float32)
    item, reason, because, averse = np.empty((4, stop - first, scope.slots), np.int32)
    found = Found(item, reason, because, averse, features)
    events = history.item, history.time, history.strength, history.liking, history.final, history.purchases
    options = tallies.starts, tallies.option, tallies.choices, audience.disliked_options
    own = Users(audience.starts, *events, audience.ruled_out, *options, audience.expected)
    sources = Sources(links.starts, links.item, links.weight, BY_AGE, DISLIKED)
    gather(first, own, Items(*scope.items), sources, Walks(*scope.walks), scope.shaping, found)
    return found
