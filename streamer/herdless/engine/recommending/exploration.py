"""The slot that some lists give up, so that new items and the policy's untried options get a chance."""

import numpy as np

from herdless.engine.ordering import mix
from herdless.engine.recommending.audience import Audience
from herdless.engine.recommending.eligibility import Eligibility
from herdless.engine.recommending.parameters import EXPLORATION
from herdless.engine.recommending.ranking import EXPLORE, NEW, Ranked
from herdless_models.arrays import Floats, Ints, Keys, find, take_rows
from herdless_models.crowd.picking import pair_codes
from herdless_models.ranking.lists import ItemLists


def explore(ranked: Ranked, audience: Audience, eligibility: Eligibility, options: Ints) -> None:
    """Change the last slot of some full lists. `options` are each user's best, or -1.

    The draws go by the user's id and number of choices, so the same facts give the same list.
    """
    choices = np.rint(audience.tallies.by_user(audience.tallies.choices)).astype(np.uint64)
    seeds = mix(audience.keys, choices)
    users = ((seeds < int(EXPLORATION.share * 2**64) - 1) & (choices > 0) & (ranked.item[:, -1] >= 0)).nonzero()[0]
    if not len(users):
        return
    tallies, entries = audience.tallies.take(users), take_rows(audience.tallies.starts, users)[0]
    disliked, options = audience.disliked_options[entries], options[users]
    row, column = np.nonzero((options >= 0) & (np.take_along_axis(tallies.table(1.0 * disliked), options, 1) == 0))
    by_option = np.full(options.shape, -1)
    by_option[row, column] = eligibility.first(audience.pool.by_option, options[row, column], users[row], 1)[:, 0]
    new = _new_items(audience.pool.new_by_option, tallies.table(tallies.choices * ~disliked), seeds[users])
    new[new >= 0] = np.where(eligibility.allows(users[new >= 0], new[new >= 0]), new[new >= 0], -1)
    offers = np.column_stack([np.where(_draw(seeds[users], 1) < 0.5, new, -1), by_option, new])
    offers[(offers[:, :, None] == ranked.item[users, None]).any(axis=2)] = -1
    # An item that is bought again may be offered, but it has nothing to teach.
    history, free = audience.history, ~audience.ruled_out
    had = np.sort(pair_codes(history.user[free], history.item[free]))
    offers[find(had, pair_codes(users[:, None], offers.clip(0))) >= 0] = -1
    item = offers[np.arange(len(users)), (offers >= 0).argmax(axis=1)]
    users, reason, item = users[item >= 0], np.where(item == new, NEW, EXPLORE)[item >= 0], item[item >= 0]
    ranked.item[users, -1], ranked.reason[users, -1], ranked.because[users, -1] = item, reason, -1


def _new_items(new: ItemLists, liked: Floats, seeds: Keys) -> Ints:
    """For each user a new item, or -1. Its option is drawn from their own, as often as they choose and like it."""
    if not len(new.item):
        return np.full(len(seeds), -1)
    chances = np.cumsum(liked * (new.lengths > 0), axis=1)
    option = (chances > _draw(seeds, 2)[:, None] * chances[:, -1:]).argmax(axis=1)
    item = new.item.take(new.starts[option] + (_draw(seeds, 3) * new.lengths[option]).astype(int), mode="clip")
    return np.where(chances[:, -1] > 0, item, -1)


def _draw(seeds: Keys, number: int) -> Floats:
    """From 0 up to 1."""
    return (mix(seeds, np.array([number], np.uint64)) >> np.uint64(11)) / 2.0**53
