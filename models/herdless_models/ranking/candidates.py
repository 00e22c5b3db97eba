"""The kernel that gathers each user's candidates and describes them. It serves one user or thousands alike.

The inner loops index with unsigned numbers and avoid branches, which makes them about twice as fast.
"""

import math
from typing import NamedTuple

import numpy as np

from herdless_models.arrays import Bools, Floats, Ints
from herdless_models.compiled import kernel
from herdless_models.ranking.description import AGAIN, POPULAR, SIMILAR, VIEWED, Found, Shaping
from herdless_models.ranking.selection import GRADES, grade, lowest_grade

FREE, RULED_OUT, FIRST_SLOT = 0, 1, 2
"""States of an item while one user is served. A candidate's is FIRST_SLOT plus its slot."""
ITEM_BITS = 24
DAY = 86_400 * 10**6


class Users(NamedTuple):
    starts: Ints
    """Of the next seven, which are their histories, oldest first. Every item has a number."""
    item: Ints
    time: Ints
    strength: Floats
    liking: Floats
    final: Bools
    purchases: Ints
    ruled_out: Bools
    option_starts: Ints
    """Of the next three, which are their tallies."""
    option: Ints
    choices: Floats
    disliked: Bools
    expected: Floats
    """(users, options + 1)"""


class Items(NamedTuple):
    boost: Floats
    """Evidence is multiplied by it when candidates are chosen. 0 for an item that may not be one."""
    popularity: Floats
    traits: Floats
    """(items, features). The first two say how well known and how old it is."""
    launch: Ints
    option_starts: Ints
    option: Ints
    option_shares: Floats


class Sources(NamedTuple):
    """Every source's links, stacked, and its `by_age` and `disliked`. The last one's say which items are alike."""

    starts: Ints
    item: Ints
    weight: Floats
    by_age: Floats
    disliked: Floats


class Walks(NamedTuple):
    """Ragged lists of items: one for each option, and then some of which everyone gets the first `quota` open ones."""

    starts: Ints
    item: Ints
    quota: Ints


@kernel
def gather(first: int, users: Users, items: Items, sources: Sources, walks: Walks, how: Shaping, found: Found) -> None:
    """Fill `found` for the users from the `first` on."""
    size, kinds, slots = len(items.boost), len(sources.disliked), found.item.shape[1]
    state, evidence, seen = np.zeros(size, np.uint32), np.zeros(size * kinds, np.float32), np.zeros(size, np.uint8)
    touched, values = np.empty(size + 1, np.uint32), np.empty(size, np.float32)
    picked, bits, counts = np.empty(slots + 1, np.uint32), values.view(np.uint32), np.empty(GRADES, np.uint32)
    by_option, lately = np.empty((users.expected.shape[1], 4), np.float32), np.empty(users.expected.shape[1])
    traced = np.empty((3, FIRST_SLOT + slots), np.int64)
    for row in range(len(found.item)):
        user = first + row
        for entry in range(users.starts[user], users.starts[user + 1]):
            state[users.item[entry]] = users.ruled_out[entry]
        _weigh_options(users, user, items, how, by_option, lately)
        listed = _pick_listed(users, user, items.boost, walks, how, lately, state, picked)
        reached = _follow_links(users, user, sources, how.faintest, evidence, seen, touched)
        for place in range(reached):
            item, value = touched[place], np.float32(0)
            for source in range(kinds):
                value += evidence[np.uint32(item * kinds + source)]
            values[place] = value * items.boost[item] * np.float32(state[item] == FREE)
        count = _pick_highest(touched, bits, reached, counts, picked, listed, slots if how.linked else listed)
        for slot in range(listed, count):
            state[picked[slot]] = FIRST_SLOT + slot
        _trace(users, user, sources, how.reasons_from, state, traced)
        _describe(items, how, evidence, kinds, by_option, traced, picked, count, found, row)
        _describe_user(users, user, items, how, kinds, state, count, found, row)
        for entry in range(users.starts[user], users.starts[user + 1]):
            state[users.item[entry]] = FREE
        for slot in range(count):
            state[picked[slot]] = FREE
        for place in range(reached):
            seen[touched[place]] = 0
        for source in range(kinds):
            for place in range(reached):
                evidence[np.uint32(touched[place] * kinds + source)] = 0


@kernel
def _log1p(value: float) -> float:
    """Within 0.06 of log(1 + value), and as monotone: the bits of a float rise as its logarithm does."""
    return float(np.float32(1 + value).view(np.int32) - (127 << 23)) * (math.log(2) / 2**23)


@kernel
def _follow_links(
    users: Users, user: int, sources: Sources, faintest: float, evidence: Floats, seen: Ints, touched: Ints
) -> int:
    """Add up one user's evidence, by item and source. Gives how many items have any, which are put in `touched`."""
    starts, targets, weights = sources.starts, sources.item, sources.weight
    (kinds, window), last, reached = sources.by_age.shape, users.starts[user + 1] - 1, 0
    rows = (len(starts) - 1) // kinds
    for age in range(min(window, last + 1 - users.starts[user])):
        own, strength, liking = users.item[last - age], users.strength[last - age], users.liking[last - age]
        for source in range(kinds if own < rows else 0):
            disliked, row = sources.disliked[source], source * rows + own
            weight = np.float32(sources.by_age[source, age] * strength * (disliked + (1 - disliked) * liking))
            for link in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                value, item = weight * weights[link], np.uint32(targets[link])
                if value < faintest:
                    break
                evidence[np.uint32(item * kinds + source)] += value
                touched[np.uint32(reached)] = item
                reached += 1 - seen[item]
                seen[item] = 1
    return reached


@kernel
def _pick_highest(items: Ints, bits: Ints, reached: int, counts: Ints, picked: Ints, count: int, slots: int) -> int:
    """Fill the slots after `count` with the items whose values, given as `bits`, are highest to within a grade."""
    least, room = lowest_grade(bits, reached, counts, slots - count)
    for place in range(reached):
        picked[np.uint32(count)], own = items[place], grade(bits[place])
        count += own > least
        if own == least and least and room:
            count, room = count + 1, room - 1
    return count


@kernel
def _weigh_options(users: Users, user: int, items: Items, how: Shaping, table: Floats, lately: Floats) -> None:
    """Fill in the features of each option, and its weight in the user's latest items. The last is any other option."""
    shares, options, last = items.option_shares, len(lately) - 1, users.starts[user + 1] - 1
    usual, whole, recent, chosen, fading = 0.0, 1e-12, 0.0, 0.0, 1 - how.recency
    for option in range(options):
        usual, whole = usual + users.expected[user, option] * shares[option], whole + shares[option]
        lately[option] = 0
    for entry in range(last, max(last - how.reasons_from, users.starts[user] - 1), -1):
        first, stop = items.option_starts[users.item[entry]], items.option_starts[users.item[entry] + 1]
        for place in range(first, stop):
            lately[items.option[place]] += fading * users.strength[entry] / (stop - first)
        recent, fading = recent + fading * users.strength[entry], fading * how.recency
    for entry in range(users.option_starts[user], users.option_starts[user + 1]):
        chosen += users.choices[entry]
    unchosen = -_log1p(chosen / how.pseudo_choices)
    not_lately = -_log1p(recent / how.pseudo_recent)
    for option in range(options + 1):
        table[option, 0], table[option, 3] = users.expected[user, option] - usual / whole, 0
        table[option, 1], table[option, 2] = unchosen * (option < options), not_lately * (option < options)
        if option < options and lately[option]:
            table[option, 2] += _log1p(lately[option] / (shares[option] * how.pseudo_recent))
    for entry in range(users.option_starts[user], users.option_starts[user + 1]):
        option = users.option[entry]
        table[option, 1] += _log1p(users.choices[entry] / (shares[option] * how.pseudo_choices))
        table[option, 3] = users.disliked[entry]


@kernel
def _pick_listed(
    users: Users, user: int, boost: Floats, walks: Walks, how: Shaping, lately: Floats, state: Ints, picked: Ints
) -> int:
    """Pick the user's own items that are on offer, and the fronts of the shared lists and their favourite options."""
    options, shared, wanted, count = len(lately) - 1, len(walks.quota), how.own, 0
    for entry in range(users.starts[user + 1] - 1, users.starts[user] - 1, -1):
        item = users.item[entry]
        if wanted and not users.ruled_out[entry] and users.liking[entry] > 0:
            wanted -= 1
            if boost[item] and state[item] == FREE:
                picked[count], state[item] = item, FIRST_SLOT + count
                count += 1
    for walk in range(shared + min(how.options, options)):
        if walk < shared:
            row, wanted = options + walk, walks.quota[walk]
        else:
            row = 0
            for option in range(options):
                row = option if lately[option] > lately[row] else row
            wanted, lately[row] = how.per_option * (lately[row] > 0), 0
        for place in range(walks.starts[row], walks.starts[row + 1]):
            item = walks.item[place]
            if not wanted:
                break
            if boost[item] and state[item] != RULED_OUT:
                wanted -= 1
                if state[item] == FREE:
                    picked[count], state[item] = item, FIRST_SLOT + count
                    count += 1
    return count


@kernel
def _trace(users: Users, user: int, sources: Sources, reasons_from: int, state: Ints, traced: Ints) -> None:
    """By state: the evidence from disliked items, their number, and the liked item that speaks most for it.

    Evidence is in units of 2⁻³⁰. The liked item is in the low bits, under its evidence.
    """
    starts, targets, weights = sources.starts, sources.item, sources.weight
    (kinds, window), last = sources.by_age.shape, users.starts[user + 1] - 1
    rows = (len(starts) - 1) // kinds
    for place in range(traced.shape[1]):
        traced[0, place] = traced[1, place] = traced[2, place] = 0
    for age in range(min(window, last + 1 - users.starts[user])):
        own, strength, liking = users.item[last - age], users.strength[last - age] * 2**30, users.liking[last - age]
        if own >= rows:
            continue
        links = range(np.uint64(starts[(kinds - 1) * rows + own]), np.uint64(starts[(kinds - 1) * rows + own + 1]))
        if liking == 0:
            for link in links:
                at = state[np.uint32(targets[link])]
                traced[0, at] += int(strength * sources.by_age[kinds - 1, age] * weights[link])
                traced[1, at] += 1
        elif liking == 1 and age < reasons_from:
            credit = strength / math.sqrt(age + 1)
            for link in links:
                at = state[np.uint32(targets[link])]
                traced[2, at] = max(traced[2, at], int(credit * weights[link] + 1) << ITEM_BITS | own)


@kernel
def _describe(
    items: Items, how: Shaping, evidence: Floats, kinds: int, by_option: Floats, traced: Ints, picked: Ints, count: int,
    found: Found, row: int,
) -> None:  # fmt: skip
    """All that goes by the candidate's item, and not by whether the user has had it."""
    features, traits, starts, unit = found.features[row], items.traits, items.option_starts, np.float32(1 / how.faint)
    first_trait = np.uint32(kinds + 2)
    first_mean = np.uint32(first_trait + traits.shape[1])
    for slot in range(count):
        item, strongest, alike = picked[slot], np.float32(0), np.float32(0)
        for source in range(kinds):
            alike = evidence[np.uint32(item * kinds + source)]
            features[source, slot], strongest = _log1p(unit * alike), max(strongest, alike)
        disliked, dislikes = traced[0, FIRST_SLOT + slot] * 2.0**-30, traced[1, FIRST_SLOT + slot]
        features[kinds, slot], features[kinds + 1, slot] = _log1p(unit * disliked), _log1p(dislikes)
        for trait in range(traits.shape[1]):
            features[first_trait + np.uint32(trait), slot] = traits[item, trait]
        reward = lift = recent_lift = shunned = np.float32(0)
        for place in range(starts[item], starts[item + 1]):
            option = np.uint32(items.option[place])
            reward, lift = reward + by_option[option, 0], lift + by_option[option, 1]
            recent_lift, shunned = recent_lift + by_option[option, 2], shunned + by_option[option, 3]
        share = np.float32(1) / np.float32(starts[item + 1] - starts[item])
        features[first_mean, slot], features[first_mean + 1, slot] = share * reward, share * lift
        features[first_mean + 2, slot], features[first_mean + 3, slot] = share * recent_lift, share * shunned
        unwelcome = (dislikes >= how.dislikes) & (disliked >= how.dislike_share * (alike + disliked))
        because = traced[2, FIRST_SLOT + slot]
        found.item[row, slot], found.averse[row, slot] = item, int(unwelcome) + int(share * shunned >= 0.5)
        found.because[row, slot] = (because & (1 << ITEM_BITS) - 1) - (because == 0)
        found.reason[row, slot] = POPULAR + (SIMILAR - POPULAR) * (strongest > how.popular * items.popularity[item])
    for slot in range(count, features.shape[1]):
        found.item[row, slot], found.averse[row, slot] = -1, 0
        for feature in range(first_mean + 4):
            features[feature, slot] = 0


@kernel
def _describe_user(
    users: Users, user: int, items: Items, how: Shaping, kinds: int, state: Ints, count: int, found: Found, row: int
) -> None:
    """The features that say whether the user has had a candidate, and those that are of the user."""
    features, first, last = found.features[row], users.starts[user], users.starts[user + 1] - 1
    own, people, recent, delay, weights, visit, best = kinds + items.traits.shape[1] + 6, 0.0, 0.0, 0.0, 0.0, 0, 0.0
    for feature in range(own, own + 4):
        for slot in range(features.shape[1]):
            features[feature, slot] = 0
    fading, vintage = 1.0, 0.0
    for entry in range(last, first - 1, -1):
        item, age = users.item[entry], last - entry
        if state[item] >= FIRST_SLOT:
            slot, final = state[item] - FIRST_SLOT, users.final[entry]
            features[own, slot], features[own + 1, slot] = not final, final
            features[own + 2, slot], features[own + 3, slot] = _log1p(users.purchases[entry]), _log1p(age)
            found.reason[row, slot] = AGAIN if final else VIEWED
        if age == visit and (age == 0 or users.time[entry + 1] - users.time[entry] <= how.visit_gap):
            visit += 1
        if age < how.habits_from:
            weight, fading = fading * users.strength[entry], fading * how.recency
            people, recent = people + weight * items.traits[item, 0], recent + weight
            vintage += weight * items.traits[item, 1]
            delay += _log1p(max(users.time[entry] - items.launch[item], 0) / DAY) / (age + 5)
            weights += 1 / (age + 5)
    for slot in range(count):
        best = max(best, features[0, slot])
    vintage /= recent or 1.0
    people, delay = (people / recent, delay / weights) if recent else (how.most_people, 0.0)
    of_user = people, delay, _log1p(1 + last - first), _log1p(visit), best
    for feature, value in enumerate(of_user):
        for slot in range(features.shape[1]):
            features[own + 4 + feature, slot] = value
    for slot in range(features.shape[1]):
        features[own + 4 + len(of_user), slot] = abs(features[kinds + 2, slot] - np.float32(people))
        features[own + 5 + len(of_user), slot] = abs(features[kinds + 3, slot] - np.float32(vintage))
