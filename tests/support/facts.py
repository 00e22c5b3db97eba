"""What item shards make of deltas, without a Redis."""

import numpy as np

from herdless.engine.facts.logs import Logs
from herdless_models.arrays import starts_of


def replayed(deltas, item, items):
    """`item` is each delta's row."""
    deltas, starts = deltas.take(np.argsort(item, kind="stable")), starts_of(np.bincount(item, minlength=items))
    return Logs.replayed(Logs(starts, deltas.user, deltas.stamp, deltas.earlier, deltas.details), deltas.removed)
