"""The logs of a whole site's ratings, made a few items at a time so that the work stays in the processor's cache."""

import numpy as np

from herdless.engine.facts.logs import Logs
from herdless.engine.facts.rules import Facts, is_rating, stamp_of
from herdless.engine.ordering import grouped
from herdless.events.batches import Ratings
from herdless.threads import mapped
from herdless_models.arrays import Keys, owners, starts_of
from herdless_models.herding.histories import row_runs

SLICE_RATINGS = 1 << 16


def standing_logs(ratings: Ratings, items: Keys) -> Logs:
    """The ratings that stand, for each of these sorted keys, which include all that are rated."""
    place = np.searchsorted(items, ratings.item.value_keys).astype(np.int32)
    by_item, starts = grouped(place[ratings.item.codes], len(items))
    user_keys = ratings.user.value_keys

    def logs_of(run: tuple[int, int]) -> Logs:
        first, stop = run
        rows, item = by_item[starts[first] : starts[stop]], owners(starts[first : stop + 1])
        user = user_keys.take(ratings.user.codes.take(rows))
        stamp = stamp_of(ratings.time.take(rows), ratings.level.take(rows))
        # The rule is one fact for each pair, so the item may play the owner.
        kept = Facts(item, user, item, stamp).standing() & is_rating(stamp)
        return Logs.ordered(stop - first, item[kept], user[kept], stamp[kept])

    # The stamps overwrite the part of `by_item` that is done with.
    counts, user, stamp, done = [], np.empty(len(by_item), np.uint64), by_item, 0
    for part in mapped(logs_of, row_runs(starts, SLICE_RATINGS), threads=2):
        stop = done + len(part.user)
        user[done:stop], stamp[done:stop], done = part.user, part.stamp, stop
        counts.append(part.counts)
    return Logs(starts_of(np.concatenate(counts)), user[:done], stamp[:done])
