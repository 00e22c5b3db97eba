"""Learning a site's blend, by making lists again for the moments before its latest events."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.facts.recent import Recent
from herdless.engine.ordering import mix
from herdless.engine.recommending.audience import Audience
from herdless.engine.recommending.baselines import liking_of_level
from herdless.engine.recommending.features import DEFAULT_BLEND, FEATURES, Scope, candidates_of
from herdless.engine.recommending.history import History
from herdless.engine.recommending.items import Takers
from herdless.engine.recommending.parameters import QUOTAS
from herdless.engine.recommending.pool import site_time
from herdless.engine.recommending.recommender import Recommender
from herdless.engine.sampling import portions
from herdless_models.arrays import Floats, Ints, Keys, mean_rows, owners, take_rows
from herdless_models.ranking.blend import Blend, Examples, Trainer
from herdless_models.ranking.description import Found
from herdless_models.ranking.lists import Links
from herdless_models.ranking.sources import fit_links

SALT = np.array([0x626C656E64], np.uint64)


@dataclass(frozen=True)
class Learning:
    events: int = 20_000
    """The most that are held out and learned from."""
    per_user: tuple[int, int] = (6, 12)
    """The most of one user's; and the most on a site where that gives fewer than `events`."""
    entries: int = 1_500_000
    """The most that the histories before those events may hold in all, which bounds the work."""
    evenness: float = 0.6
    """Each of a user's events weighs their number to the minus this."""
    recency: float = 1.0
    """The latest event weighs e to this power times as much as the earliest."""
    hidden: float = 0.2
    """The share of the steps from one item to the next that may be hidden from the links at a time..."""
    turns: int = 5
    """...unless that takes more fits than these."""
    periods: int = 8
    """The events are split into so many, each of which sees the popularity of its start."""
    slots: int = 32
    """Of its candidates, an example keeps the one chosen and a sample of the rest."""
    least_examples: int = 200
    checked_one_in: int = 10
    """Of users, whose examples are kept to compare the new blend with the old."""
    middling: float = 3.0
    """A rating's liking is raised to this power, so that a middling one counts for little."""
    trainer: Trainer = Trainer()


LEARNING = Learning()


@dataclass(frozen=True)
class Lessons:
    blend: Blend
    uptake: float


@dataclass(frozen=True)
class Period:
    """Some of the held-out entries, by their places among them, and the popularity before the first."""

    places: Ints
    start: int
    recent: Recent
    people: Floats


@dataclass(frozen=True)
class Evidence:
    """All that learning needs of a sample's history, which is large and need not be kept for it."""

    entries: Ints
    links: list[Links]
    periods: list[Period]

    @classmethod
    def of(cls, sample: Activity, history: History, row_of_entry: Ints, takers: Takers) -> Evidence:
        """`history` is of the whole sample, and `row_of_entry` has each entry's row there, or -1."""
        if not len(entries := held_out(sample)):
            return cls(entries, [], [])
        links = _links_without(entries, sample, history, row_of_entry, len(takers.campaigns.held_back))
        events, before = Recent.of_activity(sample), sample.time < sample.time[entries[0]]
        early, late = events.take(np.flatnonzero(before)).newest(), events.take(np.flatnonzero(~before))
        periods = []
        for places in np.array_split(np.arange(len(entries)), min(LEARNING.periods, -(-len(entries) // 100))):
            start = int(sample.time[entries[places[0]]])
            recent = Recent.concatenate([early, late.take(np.flatnonzero(late.time < start))]).newest()
            periods.append(Period(places, start, recent, takers.people(start)))
        return cls(entries, links, periods)


def held_out(sample: Activity) -> Ints:
    """The entries to learn from, in order of time: the latest, but only a few of any user's, and at most half."""
    user, entry = owners(sample.starts), np.arange(len(sample.item))
    before, after = entry - sample.starts[user], sample.starts[user + 1] - 1 - entry
    # Another event on the item that the user is already looking at is not one that a list could have led to.
    usable, (few, many) = (after < before) & (sample.item != np.roll(sample.item, 1)), LEARNING.per_user
    most = few if np.count_nonzero(usable & (after < few)) >= LEARNING.events else many
    entry = np.flatnonzero(usable & (after < most))
    entry = entry[np.argsort(-sample.time[entry], kind="stable")[: LEARNING.events]]
    return entry[np.cumsum(before[entry]) <= LEARNING.entries][::-1]


def learn(served: Recommender, sample: Activity, evidence: Evidence) -> Lessons:
    entries, links, random = evidence.entries, evidence.links, np.random.default_rng(0)
    if not len(entries):
        return Lessons(served.model.blend, 0.0)
    user, shortfalls, places = _users_of(entries, sample), np.zeros(2), np.zeros(0, np.int64)
    examples = Examples.room_for(len(entries), len(FEATURES), LEARNING.slots)
    weight = served.model.kinds.of(sample.details.kind[entries]) / np.bincount(user)[user] ** LEARNING.evenness
    weight *= liking_of_level(sample.level[entries], served.scale.levels) ** LEARNING.middling
    weight *= np.exp(np.linspace(-LEARNING.recency, 0, len(entries)))
    for period, then in _periods(served, evidence.periods):
        scope = Scope(then.pool, then.pool.maybe_on_offer, [(then.pool.ranking, QUOTAS.popular)])
        for turn, unaware in enumerate(links):
            own = period[user[period] % len(links) == turn]
            for some, audience in then.audiences(portions(sample, user[own], sample.starts[user[own]], entries[own])):
                chosen = then.pool.numbers(sample.item[entries[own[some]]])
                shortfalls += _shortfalls(audience, chosen, served.settings.list_options).sum(axis=0)
                found, rows = _examples(candidates_of(audience, scope, unaware), chosen, weight[own[some]], random)
                examples.put(len(places), found)
                places = np.append(places, own[some][rows])
    uptake = float(1 - shortfalls[0] / shortfalls[1]) if shortfalls[1] else 0.0
    blend = better_blend(examples.take(slice(len(places))), sample.users[user[places]], served.model.blend)
    return Lessons(blend, uptake)


def better_blend(examples: Examples, users: Keys, old: Blend) -> Blend:
    """A new one, unless it does worse than the `old` for users that neither has learned from."""
    checked = mix(users, SALT) % np.uint64(LEARNING.checked_one_in) == 0
    if np.count_nonzero(~checked) < LEARNING.least_examples or not checked.any():
        return old
    new = LEARNING.trainer.fit(examples, DEFAULT_BLEND, np.flatnonzero(~checked))
    check = examples.take(np.flatnonzero(checked))
    return new if check.loss(new) < check.loss(old) else old


def _links_without(entries: Ints, sample: Activity, history: History, row_of_entry: Ints, items: int) -> list[Links]:
    """Links that had seen an event would seem to foretell it, so they are fitted again without the `entries`.

    If those are so large a part of the site that the rest would give much weaker links, users take turns: of n tables,
    number t lacks the entries of the users whose row is t modulo n.
    """
    user, row, steps = _users_of(entries, sample), row_of_entry[entries], len(history) - len(sample)
    turns = min(math.ceil(len(entries) / max(LEARNING.hidden * steps, 1)), LEARNING.turns)
    first = np.append(history.first_time, 0)[row] == sample.time[entries]
    past = history.past(len(sample))
    return [fit_links(past.without(row[first & (user % turns == turn)]), items) for turn in range(turns)]


def _users_of(entries: Ints, sample: Activity) -> Ints:
    return sample.starts.searchsorted(entries, "right") - 1


def _periods(served: Recommender, periods: list[Period]) -> Iterator[tuple[Ints, Recommender]]:
    """Each one's places, with a recommender that knows only of the popularity before it."""
    for period in periods:
        items = replace(served.model.items, people=period.people, offered=served.model.items.launch < period.start)
        then = replace(served.model, items=items, latest=site_time(period.recent.time))
        yield period.places, Recommender(then, period.recent, served.lookup, served.scale, served.settings)


def _examples(found: Found, chosen: Ints, weight: Floats, random: np.random.Generator) -> tuple[Examples, Ints]:
    """Of the users whose chosen item counts and is a candidate, with their rows. The other slots are drawn."""
    is_chosen = (found.item == chosen[:, None]) & (found.item >= 0)
    rows = np.flatnonzero(is_chosen.any(axis=1) & (weight > 0))
    item = found.item[rows]
    slot = np.argsort(random.random(item.shape) + (item < 0) - is_chosen[rows], axis=1)[:, : LEARNING.slots]
    padding = np.where(np.take_along_axis(item, slot, 1) < 0, -1e4, 0).astype(np.float32)
    features = np.ascontiguousarray(found.features[rows[:, None], :, slot].transpose(0, 2, 1))
    return Examples(features, padding, weight[rows].astype(np.float32)), rows


def _shortfalls(audience: Audience, chosen: Ints, picks: int) -> Floats:
    """How far each user's chosen item's options, and an option at random, lie below their top ones, as (users, 2)."""
    options_of, index = audience.pool.options_of, audience.index
    if index.shape[1] <= picks:
        return np.zeros((len(chosen), 2))
    below = np.maximum(np.partition(index, -picks, axis=1)[:, -picks, None] - index, 0)
    at_random = below.mean(axis=1)
    entries, starts = take_rows(options_of.starts, chosen.clip(0))
    own = mean_rows(np.column_stack([below, at_random])[owners(starts), options_of.item[entries]], starts)
    return np.column_stack([own, at_random]) * (chosen >= 0)[:, None]
