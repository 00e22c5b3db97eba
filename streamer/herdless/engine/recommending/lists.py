"""From an audience to the options and items of each user's record."""

import numpy as np

from herdless.engine.ordering import mix
from herdless.engine.recommending.audience import Audience
from herdless.engine.recommending.baselines import rating_of_reward
from herdless.engine.recommending.eligibility import Eligibility
from herdless.engine.recommending.exploration import explore
from herdless.engine.recommending.features import Scope
from herdless.engine.recommending.ranking import REASONS, Ranked, Ranker
from herdless.engine.recommending.records import Listed, RecommendedItem, RecommendedOption
from herdless.engine.recommending.request import Request
from herdless.settings.recommending import RecommendingSettings
from herdless_models.arrays import Floats, Ints, pick
from herdless_models.crowd.appetite import APPETITE

TIE_BREAK = 1e-6
"""Equal indices are ordered differently for each user, so that the crowd tries every new option."""
DECIMALS = 4


def lists_of(
    audience: Audience, scope: Scope, request: Request, settings: RecommendingSettings
) -> tuple[Listed[RecommendedOption], Listed[RecommendedItem]]:
    pool, count = audience.pool, request.count or settings.list_items
    excluded = np.zeros(0, np.int64) if request.exclude is None else pool.numbers(request.exclude)
    eligibility = Eligibility(audience, excluded[excluded >= 0])
    index = _index(audience)
    ties = (mix(audience.keys[:, None], pool.options) >> np.uint64(40)).astype(np.int32) * (TIE_BREAK / 2**24)
    options = eligibility.best_options(index + ties, settings.list_options)
    ranked = Ranker(audience, scope, eligibility, request, count).rank()
    if audience.personal and request.explores and not settings.no_exploration and count > 1:
        explore(ranked, audience, eligibility, options)
    return _options(audience, index, options), _items(audience, ranked)


def _index(audience: Audience) -> Floats:
    """The paper's policies are left as published."""
    if audience.policy != "crowd":
        return audience.index
    pool = audience.pool
    return audience.index - APPETITE.penalty(APPETITE.shares(audience.tallies, pool.option_shares), pool.model.uptake)


def _options(audience: Audience, index: Floats, table: Ints) -> Listed[RecommendedOption]:
    pool, listed = audience.pool, table >= 0
    user, option = listed.nonzero()[0], table[listed]
    indices, expected = index[user, option].round(DECIMALS + 2).tolist(), audience.expected[user, option]
    records = map(
        RecommendedOption, pick(pool.option_names, option), indices, _ratings(audience, expected), strict=True
    )
    return Listed.of(listed, pool.options[option], records)


def _items(audience: Audience, ranked: Ranked) -> Listed[RecommendedItem]:
    pool, listed = audience.pool, ranked.item >= 0
    user, because = listed.nonzero()[0], ranked.because[listed]
    named = (because >= 0).nonzero()[0]
    rows = pool.rows(np.concatenate([ranked.item[listed], because[named]]))
    rows, reasons, column = rows[: len(user)], rows[len(user) :], pool.inventory.column
    names = np.full(len(user), None, object)
    names[named] = np.where(column["known"][reasons], column["name"][reasons], names[named])
    records = map(
        RecommendedItem,
        column["name"][rows].tolist(),
        column["score"][rows].tolist(),
        _ratings(audience, pool.rewards(audience.expected, user, rows) + audience.recent_bias[user]),
        REASONS[ranked.reason[listed]].tolist(),
        names.tolist(),
        strict=True,
    )
    return Listed.of(listed, column["keys"][rows], records)


def _ratings(audience: Audience, reward: Floats) -> list[float]:
    ratings: list[float] = rating_of_reward(reward, audience.pool.scale).round(DECIMALS).tolist()
    return ratings
