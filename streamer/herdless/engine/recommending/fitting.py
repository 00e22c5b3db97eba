"""From a sample of users to the crowd's model."""

from dataclasses import replace

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.facts.recent import Recent
from herdless.engine.facts.rules import NEVER
from herdless.engine.recommending.baselines import Baselines
from herdless.engine.recommending.campaigns import Campaigns
from herdless.engine.recommending.features import DEFAULT_BLEND, FEATURES
from herdless.engine.recommending.history import History
from herdless.engine.recommending.items import ItemTable, LabelIndex, Takers
from herdless.engine.recommending.kinds import Kinds
from herdless.engine.recommending.learning import Evidence, learn
from herdless.engine.recommending.model import CrowdModel, tuning_of
from herdless.engine.recommending.options import Membership
from herdless.engine.recommending.parameters import EXPLORATION
from herdless.engine.recommending.pool import CLOCK_RANK, is_new, site_time
from herdless.engine.recommending.recommender import Recommender
from herdless.engine.recommending.statistics import Pairs, tally
from herdless.engine.scoring.directory import Directory
from herdless.settings.recommending import RecommendingSettings
from herdless.settings.scale import Scale
from herdless_models.arrays import Ints, find, owners, pick, take_rows
from herdless_models.crowd.policies import policy_named
from herdless_models.crowd.tallies import Tallies
from herdless_models.ranking.blend import Blend
from herdless_models.ranking.lists import ItemLists
from herdless_models.ranking.sources import fit_links

MAX_OPTIONS = 2048
MAX_ITEMS = 150_000
MERIT = 2.0
"""Within an option, items go by their recent people × exp(MERIT × their score as a place on the scale)."""


def fit_crowd(
    sample: Activity,
    directory: Directory,
    population: int,
    scale: Scale,
    settings: RecommendingSettings,
    old: Blend = DEFAULT_BLEND,
) -> CrowdModel:
    """Fit on a sample of `population` users, in order of key. `directory` has their items, and others to offer.

    The `old` blend stays if a new one is no better.
    """
    pairs = Pairs.of(sample, scale.levels)
    known = np.union1d(pairs.items, directory.keys)
    pairs = replace(pairs, items=known, item=np.searchsorted(known, pairs.items)[pairs.item])
    membership = Membership.of(known, directory, settings.options)
    baselines, crowd = _baselines_and_tallies(pairs, membership, directory, scale, settings.options)
    tuning = tuning_of(settings, max(population / max(len(sample), 1), 1))
    policies = {name: policy_named(name).fit(crowd, tuning) for name in settings.policies}
    del crowd

    people = np.bincount(pairs.item, minlength=len(known))[np.searchsorted(known, directory.keys)]
    rows = _items_to_keep(directory, people)
    kept, kinds = directory.take(rows), Kinds.fit(sample, pairs, settings)
    history = History.of(sample, pairs, find(kept.keys, known), kinds, scale.levels)
    row_of_entry = np.where(history.item >= 0, np.cumsum(history.item >= 0) - 1, -1)[pairs.of_entry]
    history = history.numbered()
    del pairs

    takers = Takers.of(history, Campaigns.of(kept, scale), scale.levels)
    items = ItemTable.of(kept, history, takers.people(), baselines, scale)
    evidence, past = Evidence.of(sample, history, row_of_entry, takers), history.past(len(sample))
    del history, row_of_entry, takers
    links = fit_links(past, len(kept))
    del past

    index, starts = take_rows(membership.starts, np.searchsorted(known, kept.keys))
    options_of = ItemLists(starts, find(baselines.options, membership.keys)[membership.option[index]].astype(np.int32))
    on_merit = np.argsort(-(items.people[:, 0] + 0.1) * np.exp(MERIT * items.score), kind="stable")
    index, starts = take_rows(options_of.starts, on_merit)
    latest = site_time(Recent.of_activity(sample).newest(2 * CLOCK_RANK + 1).time)
    new_since = max(latest - EXPLORATION.new_for, int(np.median(sample.time)) if len(sample.time) else NEVER)
    first_had = np.where(people[rows] > 0, items.launch, np.iinfo(np.int64).max)
    new = np.flatnonzero(is_new(kept.first_seen, first_had, people[rows], new_since) & items.offered)
    model = CrowdModel(
        option_kind=settings.options,
        baselines=baselines,
        option_names=pick(membership.names, find(membership.keys, baselines.options)),
        policies=policies,
        uptake=0.0,
        kinds=kinds,
        items=items,
        options_of=options_of,
        ranking=np.argsort(-items.people[:, 1], kind="stable").astype(np.int32),
        by_option=ItemLists.of(options_of.item[index], on_merit[owners(starts)], len(baselines.options)),
        categories=LabelIndex.of(kept.category, np.arange(len(kept))),
        tags=LabelIndex.of(kept.tags, np.arange(len(kept))),
        links=links,
        features=list(FEATURES),
        blend=old,
        new=new[np.argsort(-kept.first_seen[new], kind="stable")[: EXPLORATION.new_items]],
        new_since=new_since,
        latest=latest,
    )
    lessons = learn(Recommender(model, Recent.empty(), lambda _: directory, scale, settings), sample, evidence)
    return replace(model, blend=lessons.blend, uptake=lessons.uptake)


def _baselines_and_tallies(
    pairs: Pairs, membership: Membership, directory: Directory, scale: Scale, kind: str
) -> tuple[Baselines, Tallies]:
    """For the options that most people chose. The baselines give the items' effects, which the tallies then lack."""
    plain = tally(replace(pairs, choices=np.ones_like(pairs.choices)), membership, np.zeros(len(pairs.item)))
    places = np.sort(np.argsort(-plain.by_option(plain.choices), kind="stable")[:MAX_OPTIONS])
    baselines = Baselines.of(plain, membership.keys[places], places, scale.levels)
    del plain
    if kind == "item":
        baselines = replace(baselines, item_spread=0.0)
    else:
        baselines = baselines.with_items(pairs, baselines.item_ratings(pairs.items, membership, directory, scale))
    ratings = baselines.item_ratings(pairs.items, membership, directory, scale)
    crowd = tally(pairs, membership, ratings.effects_for_raters(baselines.item_spread, pairs.item, pairs.reward))
    return baselines, crowd.renumbered(find(baselines.options, membership.keys), len(places))


def _items_to_keep(directory: Directory, people: Ints) -> Ints:
    """The rows of the newest few, then of the most chosen. One that is not available may still suggest others."""
    rows = np.flatnonzero(directory.available | (people > 0))
    rows = rows[np.argsort(-directory.first_seen[rows], kind="stable")]
    newest, rest = np.split(rows, [EXPLORATION.new_items])
    return np.sort(np.append(newest, rest[np.argsort(-people[rest], kind="stable")])[:MAX_ITEMS])
