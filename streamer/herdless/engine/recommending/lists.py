"""From an audience to the options and items of each user's record."""

import numpy as np

from herdless.engine.ordering import mix
from herdless.engine.recommending.appraisal import Appraisal
from herdless.engine.recommending.audience import Audience
from herdless.engine.recommending.baselines import rating_of_reward
from herdless.engine.recommending.eligibility import Eligibility
from herdless.engine.recommending.exploration import explore
from herdless.engine.recommending.ranking import REASONS, Ranked, Ranker
from herdless.engine.recommending.records import Listed, RecommendedItem, RecommendedOption
from herdless.engine.recommending.request import Request
from herdless.settings.recommending import RecommendingSettings
from herdless_models.arrays import Floats, Ints, distinct, pick
from herdless_models.crowd.appetite import APPETITE

TIE_BREAK = 1e-6
"""Equal indices are ordered differently for each user, so that the crowd tries every new option."""
DECIMALS = 4


def lists_of(
    audience: Audience, request: Request, settings: RecommendingSettings
) -> tuple[Listed[RecommendedOption], Listed[RecommendedItem]]:
    pool, had, count = audience.pool, audience.ruled_out, request.count or settings.list_items
    excluded = pool.numbers(pool.options[:0] if request.exclude is None else request.exclude)
    history = audience.history
    eligibility = Eligibility(pool, len(audience), history.user[had], history.item[had], excluded[excluded >= 0])
    index = _index(audience)
    ties = (mix(audience.keys[:, None], pool.options) >> np.uint64(40)).astype(np.int32) * (TIE_BREAK / 2**24)
    options, by_option = eligibility.best_options(index + ties, settings.list_options)
    ranked = Ranker(audience, eligibility, request, count).rank()
    if audience.personal and request.explores and not settings.no_exploration and count > 1:
        disliked = audience.tallies.table(1.0 * audience.disliked_options(audience.tallies)) > 0
        by_option[np.take_along_axis(np.pad(disliked, [(0, 0), (0, 1)]), options, 1)] = -1
        explore(ranked, audience, eligibility, by_option)
    return _options(audience, index, options), _items(audience, ranked)


def _index(audience: Audience) -> Floats:
    """The paper's policies are left as published."""
    if audience.policy != "crowd":
        return audience.index
    model, tallies = audience.pool.model, audience.tallies
    return audience.index - APPETITE.penalty(
        APPETITE.shares(tallies, model.baselines.shares(tallies.options)), model.uptake
    )


def _options(audience: Audience, index: Floats, table: Ints) -> Listed[RecommendedOption]:
    pool, user, option = audience.pool, np.nonzero(table >= 0)[0], table[table >= 0]
    indices, expected = index[user, option].round(DECIMALS + 2).tolist(), audience.expected[user, option]
    records = map(RecommendedOption, pick(pool.option_names, option), indices, _ratings(audience, expected))
    return Listed(user, pool.options[option], list(records))


def _items(audience: Audience, ranked: Ranked) -> Listed[RecommendedItem]:
    pool, listed = audience.pool, ranked.item >= 0
    numbers, _ = distinct(np.append(ranked.item[listed], ranked.because[ranked.because >= 0]), len(pool))
    numbers = numbers[np.argsort(pool.items.keys[numbers], kind="stable")]
    keys, place = pool.items.keys[numbers], np.empty(len(pool) + 1, np.int64)
    place[numbers], place[-1] = np.arange(len(numbers)), -1
    directory = pool.lookup(keys)
    appraisal = Appraisal(pool, keys, directory)
    rows = np.append(appraisal.rows, -1)
    # An item may have gone between two look-ups.
    listed = rows[place[ranked.item]] >= 0

    user, item, because = np.nonzero(listed)[0], place[ranked.item[listed]], place[ranked.because[listed]]
    expected = appraisal.over_options(audience.expected, user, item) + appraisal.effect[item]
    names = np.full(len(rows), None, object)
    names[rows >= 0] = directory.name[rows[rows >= 0]].tolist()
    records = map(
        RecommendedItem,
        names[item].tolist(),
        directory.score[rows[item]].tolist(),
        _ratings(audience, expected + audience.recent_bias[user]),
        pick(REASONS, ranked.reason[listed]),
        names[because].tolist(),
    )
    return Listed(user, keys[item], list(records))


def _ratings(audience: Audience, reward: Floats) -> list[float]:
    ratings: list[float] = rating_of_reward(reward, audience.pool.scale).round(DECIMALS).tolist()
    return ratings
