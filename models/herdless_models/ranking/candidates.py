"""The kernel that gathers each user's candidates and describes them. It serves one user or thousands alike."""

from typing import NamedTuple

import numpy as np

from herdless_models.arrays import Bools, Floats, Ints
from herdless_models.compiled import kernel
from herdless_models.ranking.selection import insert

FREE, RULED_OUT, PICKED = -1, -2, -3
"""States of an item while one user is served. A candidate's is its slot, from 0."""
FAINT = 5e-6
"""Evidence below this is not worth following a link for."""


class Histories(NamedTuple):
    """Ragged by user, oldest first. Every item has a number."""

    starts: Ints
    item: Ints
    weights: Floats
    """(sources, entries)"""
    ruled_out: Bools
    offered: Bools
    """Whether the item itself is a candidate."""
    credit: Floats
    """Above 0 if a list may name the item as its reason."""
    dislike: Floats
    own: Floats
    """(entries, features) that the item has as this user's candidate."""


class Items(NamedTuple):
    open: Bools
    boost: Floats
    """Evidence is multiplied by it when candidates are chosen."""
    traits: Floats
    """(items, features)"""
    option_starts: Ints
    option: Ints
    link_starts: Ints
    """Of every source's links, stacked. The last source's say which items are alike."""
    link_item: Ints
    link_weight: Floats


class Walks(NamedTuple):
    """Each user also gets the first `quota[k]` open items of the list `chosen[user, k]`, unless that is -1."""

    starts: Ints
    item: Ints
    chosen: Ints
    quota: Ints


class Found(NamedTuple):
    item: Ints
    """(users, slots), starting as -1."""
    features: Floats
    """(users, features, slots), starting as 0. In order: the evidence from each source, that from disliked items, how
    many disliked items link to it, its traits, the means over its options, and its `own` features."""
    because: Ints
    """The user's item that speaks most for each, or -1."""


@kernel
def gather(users: Histories, items: Items, walks: Walks, by_option: Floats, linked: int, found: Found) -> None:
    """Fill `found`, with up to `linked` candidates from the sources. `by_option` is (users, options, features)."""
    size, sources = len(items.open), len(users.weights)
    state = np.full(size, FREE, np.int32)
    evidence = np.zeros((size, sources), np.float32)
    seen, touched = np.zeros(size, np.bool_), np.zeros(size + 1, np.int32)
    for user in range(len(users.starts) - 1):
        first, stop, picked = users.starts[user], users.starts[user + 1], found.item[user]
        for entry in range(first, stop):
            if users.ruled_out[entry]:
                state[users.item[entry]] = RULED_OUT
        reached = _follow_links(users, items, first, stop, evidence, seen, touched)
        count = _pick_linked(items, state, evidence, touched[:reached], picked[:linked])
        count = _pick_listed(users, items, walks, user, state, picked, count)
        for slot in range(count):
            state[picked[slot]] = slot
        described = _describe(items, evidence, by_option[user], picked[:count], found.features[user])
        _trace(users, items, state, found, user, described)
        for entry in range(first, stop):
            state[users.item[entry]] = FREE
        for slot in range(count):
            state[picked[slot]] = FREE
        for item in touched[:reached]:
            seen[item] = False
            for source in range(sources):
                evidence[item, source] = 0


@kernel
def _follow_links(
    users: Histories, items: Items, first: int, stop: int, evidence: Floats, seen: Bools, touched: Ints
) -> int:
    """Add up one user's evidence. Gives how many items have any, which are put in `touched`."""
    sources, reached = len(users.weights), 0
    starts, targets, weights = items.link_starts, items.link_item, items.link_weight
    rows = (len(starts) - 1) // sources
    for source in range(sources):
        for entry in range(stop - 1, first - 1, -1):
            weight, row = users.weights[source, entry], source * rows + users.item[entry]
            if weight > 0 and users.item[entry] < rows:
                for link in range(starts[row], starts[row + 1]):
                    value, item = weight * weights[link], np.uint32(targets[link])
                    if value < FAINT:
                        break
                    evidence[item, source] += value
                    touched[reached] = item
                    reached += not seen[item]
                    seen[item] = True
    return reached


@kernel
def _pick_linked(items: Items, state: Ints, evidence: Floats, touched: Ints, picked: Ints) -> int:
    values, count, least = np.zeros(len(picked), np.float32), 0, 0.0
    for item in touched[: len(touched) if len(picked) else 0]:
        value = 0.0
        for source in range(evidence.shape[1]):
            value += evidence[item, source]
        value *= items.boost[item]
        if value > least and items.open[item] and state[item] == FREE:
            count = insert(picked, values, count, item, value)
            least = values[-1] if count == len(picked) else 0.0
    for slot in range(count):
        state[picked[slot]] = PICKED
    return count


@kernel
def _pick_listed(users: Histories, items: Items, walks: Walks, user: int, state: Ints, picked: Ints, count: int) -> int:
    """Add the user's own items that are on offer, and the fronts of their lists."""
    for entry in range(users.starts[user], users.starts[user + 1]):
        item = users.item[entry]
        if users.offered[entry] and items.open[item] and state[item] == FREE:
            picked[count], state[item] = item, PICKED
            count += 1
    for walk in range(len(walks.quota)):
        row, wanted = walks.chosen[user, walk], walks.quota[walk]
        for place in range(walks.starts[row], walks.starts[row + 1] if row >= 0 else 0):
            item = walks.item[place]
            if not wanted:
                break
            if items.open[item] and state[item] != RULED_OUT:
                wanted -= 1
                if state[item] == FREE:
                    picked[count], state[item] = item, PICKED
                    count += 1
    return count


@kernel
def _describe(items: Items, evidence: Floats, by_option: Floats, picked: Ints, features: Floats) -> int:
    """Fill in the features that need no look at the user's own items, and give the place of the next."""
    traits, starts, options = items.traits, items.option_starts, items.option
    first_trait = evidence.shape[1] + 2
    first_mean = first_trait + traits.shape[1]
    for slot in range(len(picked)):
        item = picked[slot]
        for source in range(evidence.shape[1]):
            features[source, slot] = evidence[item, source]
        for trait in range(traits.shape[1]):
            features[first_trait + trait, slot] = traits[item, trait]
        share = np.float32(1 / (starts[item + 1] - starts[item]))
        for place in range(starts[item], starts[item + 1]):
            for feature in range(by_option.shape[1]):
                features[first_mean + feature, slot] += share * by_option[options[place], feature]
    return int(first_mean + by_option.shape[1])


@kernel
def _trace(users: Histories, items: Items, state: Ints, found: Found, user: int, first_own: int) -> None:
    """Note what the user's own items say of the candidates: as themselves, as dislikes, and as reasons."""
    sources = len(users.weights)
    starts, targets, weights = items.link_starts, items.link_item, items.link_weight
    rows = (len(starts) - 1) // sources
    features, because = found.features[user], found.because[user]
    strongest = np.zeros(len(because), np.float32)
    for entry in range(users.starts[user], users.starts[user + 1]):
        item, dislike, credit = users.item[entry], users.dislike[entry], users.credit[entry]
        if state[item] >= 0:
            for feature in range(users.own.shape[1]):
                features[first_own + feature, state[item]] = users.own[entry, feature]
        if item < rows and (dislike > 0 or credit > 0):
            row = (sources - 1) * rows + item
            for link in range(starts[row], starts[row + 1]):
                slot = state[targets[link]]
                if slot >= 0 and dislike > 0:
                    features[sources, slot] += dislike * weights[link]
                    features[sources + 1, slot] += 1
                elif slot >= 0 and credit * weights[link] > strongest[slot]:
                    strongest[slot], because[slot] = credit * weights[link], item
