"""The slot that some lists give up, so that new items and the policy's untried options get a chance."""

import numpy as np

from herdless.engine.ordering import mix
from herdless.engine.recommending.audience import Audience
from herdless.engine.recommending.eligibility import Eligibility
from herdless.engine.recommending.parameters import EXPLORATION
from herdless.engine.recommending.ranking import EXPLORE, NEW, Ranked
from herdless_models.arrays import Floats, Ints, Keys
from herdless_models.crowd.picking import pair_codes


def explore(ranked: Ranked, audience: Audience, eligibility: Eligibility, by_option: Ints) -> None:
    """Change the last slot of some full lists. `by_option` has an item for each of each user's best options, or -1.

    The draws go by the user's id and number of choices, so the same facts give the same list.
    """
    choices = audience.tallies.by_user(audience.tallies.choices).round().astype(np.uint64)
    seeds = mix(audience.keys, choices)
    users = np.flatnonzero((_draw(seeds, 0) < EXPLORATION.share) & (choices > 0) & (ranked.item[:, -1] >= 0))
    if not len(users):
        return
    new = _new_items(audience, eligibility, users, seeds[users])
    offers = np.column_stack([np.where(_draw(seeds[users], 1) < 0.5, new, -1), by_option[users], new])
    offers[(offers[:, :, None] == ranked.item[users, None]).any(axis=2)] = -1
    # An item that is bought again may be offered, but it has nothing to teach.
    had = pair_codes(audience.history.user, audience.history.item)
    offers[np.isin(pair_codes(users[:, None], offers.clip(0)), had)] = -1
    item = offers[np.arange(len(users)), (offers >= 0).argmax(axis=1)]
    users, reason, item = users[item >= 0], np.where(item == new, NEW, EXPLORE)[item >= 0], item[item >= 0]
    ranked.item[users, -1], ranked.reason[users, -1], ranked.because[users, -1] = item, reason, -1


def _new_items(audience: Audience, eligibility: Eligibility, users: Ints, seeds: Keys) -> Ints:
    """For each user a new item, or -1. Its option is drawn from their own, as often as they choose and like it."""
    new, tallies = audience.pool.new_by_option, audience.tallies.take(users)
    if not len(new.item):
        return np.full(len(users), -1)
    liked = tallies.choices * ~audience.disliked_options(tallies)
    chances = np.cumsum(tallies.table(liked) * (new.lengths > 0), axis=1)
    option = (chances > _draw(seeds, 2)[:, None] * chances[:, -1:]).argmax(axis=1)
    item = new.item.take(new.starts[option] + (_draw(seeds, 3) * new.lengths[option]).astype(int), mode="clip")
    return np.where((chances[:, -1] > 0) & eligibility.allows(users, item), item, -1)


def _draw(seeds: Keys, number: int) -> Floats:
    """From 0 up to 1."""
    return (mix(seeds, np.array([number], np.uint64)) >> np.uint64(11)) / 2.0**53
