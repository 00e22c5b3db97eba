"""A whole site's facts at once, as file commands need them."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import cast

import numpy as np

from herdless.engine.facts.logs import Logs
from herdless.engine.facts.reviews import Places, placed
from herdless.engine.facts.rules import Facts, UserEvents, code_of, is_rating, stamp_of, time_of
from herdless.engine.facts.users import Changes, Users
from herdless.engine.ordering import grouped, order_by
from herdless.events.batches import Choices, Impressions, Ratings
from herdless.events.texts import Texts
from herdless.threads import mapped
from herdless_models.arrays import Ints, Keys, owners, starts_of
from herdless_models.herding.histories import row_runs

SLICE_RATINGS = 1 << 16
"""Logs are made a few items at a time, so that the work stays in the processor's cache."""


def site_users(batches: Iterable[Ratings | Choices | Impressions]) -> tuple[Users, Changes]:
    """All users, in order of key, and what their events changed."""
    events = UserEvents.concatenate([UserEvents.of(batch) for batch in batches])
    if "review" in events.details.used:
        events = placed(events, Places.of(events).merged())
    keys, names, owner = events.users()
    users, changes, _ = Users.new(keys).absorb(events, owner, names)
    return users, changes.news()


def standing_logs(ratings: Ratings, items: Keys) -> Logs:
    """The ratings that stand, for each of these sorted keys, which include all that are rated."""
    if "review" in ratings.details.used:
        ratings = _without_reviews(ratings)
    place = np.searchsorted(items, ratings.item.value_keys).astype(np.int32)
    with ThreadPoolExecutor(1) as beside:
        grouping = beside.submit(lambda: grouped(place[ratings.item.codes], len(items)))
        from herdless.engine.facts.earlier import count_earlier

        # Raters are numbered in order of key, which is the order of their ratings at equal times.
        raters, number = np.unique(ratings.user.value_keys, return_inverse=True)
    number, (by_item, starts) = number.astype(np.int32), grouping.result()

    def standing_in(run: tuple[int, int]) -> tuple[Ints, Ints, Ints, Ints]:
        first, stop = run
        rows, item = by_item[starts[first] : starts[stop]], owners(starts[first : stop + 1])
        rater = number.take(ratings.user.codes.take(rows))
        stamp = stamp_of(ratings.time.take(rows), ratings.level.take(rows))
        # The rule is one fact for each pair, so the item may play the owner.
        kept = np.flatnonzero(Facts(item, rater, item, stamp, ratings.details[rows]).latest() & is_rating(stamp))
        kept = kept[order_by(item[kept], time_of(stamp[kept]), rater[kept])]
        return np.bincount(item[kept], minlength=stop - first), rows[kept], rater[kept], stamp[kept]

    # The rows that stand overwrite the part of `by_item` that is done with.
    counts, rater, stamp, done = [], np.empty(len(by_item), np.int32), np.empty(len(by_item), np.int64), 0
    for own_counts, *columns in mapped(standing_in, row_runs(starts, SLICE_RATINGS), threads=2):
        stop = done + len(columns[0])
        by_item[done:stop], rater[done:stop], stamp[done:stop] = columns
        counts.append(own_counts)
        done = stop
    rater, stamp, details = rater[:done], stamp[:done], ratings.details[by_item[:done]]
    return Logs(
        starts_of(np.concatenate(counts)), raters[rater], stamp, count_earlier(rater, len(raters), stamp), details
    )


def _without_reviews(ratings: Ratings) -> Ratings:
    """The ratings that stand, as plain ones."""
    users, _ = site_users([ratings])
    facts, (items, names, _) = users.standing(), ratings.item.distinct()
    item = Texts(np.searchsorted(items, cast(Keys, facts.item)), names)
    plain = Ratings(Texts(facts.owner, users.names), item, item, time_of(facts.stamp), code_of(facts.stamp))
    return replace(plain, details=facts.details.without("review", "revision"))
