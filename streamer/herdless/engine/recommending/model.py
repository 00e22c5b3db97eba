"""Everything that recommendations take from the crowd, as of one refit."""

from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.norms import Norms, reward_of_rating
from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.shelves import Shelves
from herdless.engine.recommending.statistics import Pairs, tally
from herdless.engine.scoring.directory import Directory
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless_models.arrays import Floats, Ints, Keys, find, owners, pick, starts_of, take_rows
from herdless_models.crowd.neighbours import Neighbours, fit_neighbours
from herdless_models.crowd.policies import policy_named
from herdless_models.crowd.policy import Parameters, Tuning
from herdless_models.crowd.tallies import Tallies

SAMPLE_USERS = 60_000
SAMPLE_ENTRIES = 600_000
MAX_OPTIONS = 2048
MAX_ITEMS = 100_000
FRESH_ITEMS = 256
FRESH_CHOICES = 10
"""One of the newest items is given a chance until this many sampled users have had it."""
MERIT = 2.0
"""An item's weight is exp(MERIT × its score as a reward)."""


@dataclass(frozen=True)
class CrowdModel:
    """An item's number is its place in `items`. Nothing here identifies a user."""

    kind: str
    """What an option is. Empty before any fit."""
    norms: Norms
    option_names: list[str]
    policies: dict[str, Parameters]
    items: Keys
    """Sorted. They were available at the fit."""
    share: Floats
    """Each item's share of the sample's choices."""
    ranking: Ints
    """The items by falling share."""
    shelves: Shelves
    """One for each option."""
    neighbours: Neighbours
    fresh: Ints
    """The newest items that few have tried."""
    newest: int
    """When the newest item was first seen."""

    @classmethod
    def empty(cls, levels: int = Scale().levels) -> "CrowdModel":
        keys, none, start = np.zeros(0, np.uint64), np.zeros(0, np.int32), np.zeros(1, np.int64)
        norms, share = Norms.of(Tallies.nobody(), keys, none, levels), np.zeros(0, np.float32)
        shelves, neighbours = Shelves(start, none), Neighbours(start, none, share)
        return cls("", norms, [], {}, keys, share, none, shelves, neighbours, none, np.iinfo(np.int64).min)

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self, enc_hook=_packed)

    @classmethod
    def from_bytes(cls, packed: bytes) -> "CrowdModel":
        values = msgspec.msgpack.decode(packed, ext_hook=_unpacked)
        parts = {"norms": Norms, "shelves": Shelves, "neighbours": Neighbours}
        return cls(**values | {name: part(**values[name]) for name, part in parts.items()})


def _packed(array: Any) -> msgspec.msgpack.Ext:
    return msgspec.msgpack.Ext(0, msgspec.msgpack.encode([array.dtype.str, array.shape, array.tobytes()]))


def _unpacked(_: int, packed: memoryview) -> Any:
    dtype, shape, data = msgspec.msgpack.decode(packed)
    return np.frombuffer(data, dtype).reshape(shape)


def tuning_of(settings: RecommendingSettings, unsampled: float = 1.0) -> Tuning:
    return Tuning(settings.list_options, settings.gamma, settings.horizon, unsampled)


def fit_crowd(
    activity: Activity, directory: Directory, population: int, scale: Scale, settings: RecommendingSettings
) -> CrowdModel:
    """Fit on a sample of `population` users, in order of key. `directory` has their items, and others to offer."""
    pairs = Pairs.of(activity, scale.levels)
    known = np.union1d(pairs.items, directory.keys)
    pairs = replace(pairs, items=known, item=np.searchsorted(known, pairs.items)[pairs.item])
    membership = Membership.of(known, directory, settings.options)
    norms, crowd = _norms_and_tallies(pairs, membership, directory, scale, settings.options)
    tuning = tuning_of(settings, max(population / max(len(activity), 1), 1))
    policies = {name: policy_named(name).fit(crowd, tuning) for name in settings.arms}
    del crowd

    in_known = np.searchsorted(known, directory.keys)
    users = np.bincount(pairs.item, minlength=len(known))[in_known]
    rows = _items_to_keep(directory, users)
    kept, users = directory.take(rows), users[rows]
    share = ((users + 0.1) / (users + 0.1).sum()).astype(np.float32)
    on_merit = np.argsort(-share * np.exp(MERIT * reward_of_rating(kept.score, scale)), kind="stable")
    index, starts = take_rows(membership.starts, in_known[rows[on_merit]])
    shelf = find(norms.options, membership.keys)[membership.option[index]]
    newest = np.argsort(-kept.first_seen, kind="stable")[:FRESH_ITEMS]
    return CrowdModel(
        kind=settings.options,
        norms=norms,
        option_names=pick(membership.names, find(membership.keys, norms.options)),
        policies=policies,
        items=kept.keys,
        share=share,
        ranking=np.argsort(-share, kind="stable").astype(np.int32),
        shelves=Shelves.of(shelf, on_merit[owners(starts)], len(norms.options)),
        neighbours=_neighbours(activity, pairs, kept.keys),
        fresh=newest[users[newest] < FRESH_CHOICES],
        newest=int(directory.first_seen.max(initial=np.iinfo(np.int64).min)),
    )


def _norms_and_tallies(
    pairs: Pairs, membership: Membership, directory: Directory, scale: Scale, kind: str
) -> tuple[Norms, Tallies]:
    """For the most chosen options. The norms give the items' effects, which are then taken out of the tallies."""
    plain = tally(pairs, membership, np.zeros(len(pairs.item)))
    places = np.sort(np.argsort(-plain.by_option(plain.choices), kind="stable")[:MAX_OPTIONS])
    norms = Norms.of(plain, membership.keys[places], places, scale.levels)
    del plain
    if kind == "item":
        norms = replace(norms, item_spread=0.0)
    else:
        norms = norms.with_items(pairs, norms.standing(pairs.items, membership, directory, scale))
    standing = norms.standing(pairs.items, membership, directory, scale)
    crowd = tally(pairs, membership, standing.effects_for_raters(norms.item_spread, pairs.item, pairs.reward))
    return norms, crowd.renumbered(find(norms.options, membership.keys), len(places))


def _items_to_keep(directory: Directory, users: Ints) -> Ints:
    """The rows of the available items: the newest few, then the most chosen."""
    available = np.flatnonzero(directory.available)
    available = available[np.argsort(-directory.first_seen[available], kind="stable")]
    newest, rest = available[:FRESH_ITEMS], available[FRESH_ITEMS:]
    return np.sort(np.append(newest, rest[np.argsort(-users[rest], kind="stable")])[:MAX_ITEMS])


def _neighbours(activity: Activity, pairs: Pairs, items: Keys) -> Neighbours:
    in_order = pairs.in_order
    item = find(items, pairs.items)[pairs.item[in_order]]
    in_order, item = in_order[item >= 0], item[item >= 0]
    starts = starts_of(np.bincount(pairs.user[in_order], minlength=pairs.users))
    return fit_neighbours(starts, item, activity.time[pairs.latest[in_order]], len(items))
