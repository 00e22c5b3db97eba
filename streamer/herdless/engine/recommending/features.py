"""Each user's candidates, described for the blend."""

from dataclasses import dataclass

import numpy as np

from herdless.engine.recommending.audience import Audience
from herdless.engine.recommending.parameters import GUARDS, QUOTAS, Quotas
from herdless.engine.recommending.pool import TRAITS
from herdless.engine.recommending.statistics import recency
from herdless.events.limits import DAY
from herdless_models.arrays import Bools, Floats, Ints, owners, take_rows
from herdless_models.crowd.picking import highest
from herdless_models.crowd.tallies import ratio, sums
from herdless_models.ranking.blend import Blend
from herdless_models.ranking.lists import Links
from herdless_models.ranking.sources import SOURCES

EVIDENCE = (*SOURCES, "dislikes", "disliked items")
BY_OPTION = ("expected reward", "lift", "recent lift", "disliked options")
OWN = ("viewed", "had", "purchases", "items since")
OF_USER = ("usual people", "usual delay", "items", "items this visit", "best evidence")
"""The first two are of their latest items: how well known those are, and how long after the launch they had them."""
FEATURES = (*EVIDENCE, *TRAITS, *BY_OPTION, *OWN, *OF_USER, "unusual people")

FAINT = 1.5e-4
"""Evidence enters as log(1 + evidence / this)."""
PSEUDO_CHOICES, PSEUDO_RECENT = 10.0, 0.2
"""How much of the crowd's shares of options is mixed into a user's, and into their recent ones."""
REASONS_FROM = 20
"""A list may name one of so many of the user's latest items as its reason."""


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

    open: Bools
    """By item."""
    lists: list[tuple[Ints, int]]
    """Items in order, and how many of the first open ones every user gets."""
    quotas: Quotas = QUOTAS


@dataclass(frozen=True)
class Candidates:
    """Each array is (users, slots), but for `features`, which is (users, FEATURES, slots)."""

    item: Ints
    """-1 in an empty slot."""
    features: Floats
    because: Ints
    """The user's item that speaks most for it, or -1."""
    averse: Floats
    """1 if it is like items that the user keeps disliking, and 1 more if it is in such options."""

    @property
    def evidence(self) -> Floats:
        """The features that are from SOURCES."""
        return self.features[:, : len(SOURCES)]

    def feature(self, name: str) -> Floats:
        return self.features[:, FEATURES.index(name)]


def candidates_of(audience: Audience, scope: Scope, links: Links) -> Candidates:
    from herdless_models.ranking.candidates import Found, Histories, Items, Walks, gather

    pool, users, quotas = audience.pool, len(audience), scope.quotas
    recent = recency(audience.past.age) * audience.past.strength
    by_option, favourites = _option_tables(audience, recent)
    walks = Walks(*_walks(audience, scope, favourites))
    slots = quotas.linked + quotas.own + int(walks.quota.sum())
    features = np.zeros((users, len(FEATURES), slots), np.float32)
    groups = np.cumsum([len(group) for group in (EVIDENCE, TRAITS, BY_OPTION, OWN, OF_USER)])
    evidence, traits, options, _, of_user, unusual = np.split(features, groups, axis=1)
    item, because = np.full((2, users, slots), -1, np.int32)
    items = Items(
        scope.open, pool.trend, pool.traits, pool.options_of.starts, pool.options_of.item, *vars(links).values()
    )
    gather(
        Histories(*_histories(audience, quotas)), items, walks, by_option, quotas.linked, Found(item, features, because)
    )

    liked, disliked, dislikes = evidence[:, -3], evidence[:, -2], evidence[:, -1]
    unwelcome = (dislikes >= GUARDS.dislikes) & (disliked >= GUARDS.dislike_share * (liked + disliked))
    averse = np.add(unwelcome, options[:, -1] >= 0.5, dtype=np.float32)
    evidence[:, :-1] *= 1 / FAINT
    np.log1p(evidence, out=evidence)
    of_user[...] = _context(audience, recent, evidence[:, 0].max(axis=1))[:, :, None]
    np.abs(traits[:, :1] - of_user[:, :1], out=unusual)
    return Candidates(item, features, because, averse)


def _histories(audience: Audience, quotas: Quotas) -> tuple[Ints, Ints, Floats, Bools, Bools, Floats, Floats, Floats]:
    history, past, ruled_out = audience.history, audience.past, audience.ruled_out
    weights = np.array([source.weigh(past) for source in SOURCES.values()], np.float32)
    offered = ~ruled_out & (history.liking > 0)
    later = np.cumsum(offered)
    offered &= later[past.starts[past.user + 1] - 1] - later < quotas.own
    credit = (history.liking == 1) * (past.age < REASONS_FROM) * history.strength / np.sqrt(past.age + 1)
    dislike = [*SOURCES.values()][-1].weigh(past.with_liking(1.0 * (history.liking == 0)))
    own = np.zeros((len(history), len(OWN)), np.float32)
    rows = np.flatnonzero(~ruled_out)
    final = history.final[rows]
    own[rows] = np.column_stack([~final, final, np.log1p(history.purchases[rows]), np.log1p(past.age[rows])])
    return past.starts, past.item.astype(np.int64), weights, ruled_out, offered, credit, dislike, own


def _option_tables(audience: Audience, recent: Floats) -> tuple[Floats, Floats]:
    """(users, options + 1, BY_OPTION), and each option's weight in each user's latest items."""
    pool, tallies, past = audience.pool, audience.tallies, audience.past
    width, shares = tallies.options + 1, pool.model.baselines.shares(tallies.options)
    rows = np.flatnonzero(recent > 1e-3)
    index, starts = take_rows(pool.options_of.starts, past.item[rows])
    row, share = rows[owners(starts)], (recent[rows] / np.diff(starts)).repeat(np.diff(starts))
    lately = sums(past.user[row] * width + pool.options_of.item[index], share, len(audience) * width)
    lately = lately.reshape(-1, width)[:, :-1]

    table = np.zeros((len(audience), width, len(BY_OPTION)), np.float32)
    table[:, :, 0] = audience.expected - (audience.expected[:, :-1] * shares).sum(axis=1, keepdims=True) / (
        shares.sum() or 1
    )
    for column, (own, pseudo) in enumerate(
        [(tallies.table(tallies.choices), PSEUDO_CHOICES), (lately, PSEUDO_RECENT)], 1
    ):
        table[:, :-1, column] = np.log((own / shares + pseudo) / (own.sum(axis=1, keepdims=True) + pseudo))
    table[tallies.user, tallies.option, 3] = audience.disliked_options(tallies)
    return table, lately


def _walks(audience: Audience, scope: Scope, favourites: Floats) -> tuple[Ints, Ints, Ints, Ints]:
    """The lists of the scope, for everyone, and those of each user's favourite options."""
    lists, quotas = audience.pool.by_option, scope.quotas
    starts = np.append(lists.starts, lists.starts[-1] + np.cumsum([len(items) for items, _ in scope.lists]))
    item = np.concatenate([lists.item, *(items for items, _ in scope.lists)], dtype=np.int32)
    top = highest(favourites, quotas.options)
    top = np.where(np.take_along_axis(favourites, top, 1) > 0, top, -1)
    shared = np.tile(len(lists.lengths) + np.arange(len(scope.lists)), (len(audience), 1))
    quota = [*(wanted for _, wanted in scope.lists), *[quotas.per_option] * top.shape[1]]
    return starts, item, np.ascontiguousarray(np.hstack([shared, top])), np.array(quota)


def _context(audience: Audience, recent: Floats, best_evidence: Floats) -> Floats:
    """(users, OF_USER)"""
    past, users, pool = audience.past, len(audience), audience.pool

    def mean(values: Floats, weights: Floats, otherwise: float) -> Floats:
        return ratio(sums(past.user, weights * values, users), sums(past.user, weights, users), otherwise)

    people = mean(pool.traits[past.item, 0], recent, pool.traits[pool.ranking[:1], 0].sum())
    delay = mean(np.log1p(np.maximum(past.time - pool.items.launch[past.item], 0) / DAY), 1 / (past.age + 5), 0)
    counts = np.log1p([np.diff(past.starts), sums(past.user, past.in_last_visit, users)])
    return np.column_stack([people, delay, *counts, best_evidence])
