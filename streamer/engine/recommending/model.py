"""Everything that recommendations take from the crowd, as of one refit."""

from dataclasses import dataclass

import msgspec
import numpy as np

from herdless.models.arrays import Floats, Keys
from herdless.models.crowd.tallies import ratio, reward_of
from herdless.streamer.engine.activity import Activity
from herdless.streamer.engine.directory import Directory
from herdless.streamer.engine.recommending.options import Membership
from herdless.streamer.engine.recommending.statistics import Pairs, tally
from herdless.streamer.settings.recommending import RecommendingSettings
from herdless.streamer.settings.scale import Scale

SAMPLE_USERS = 60_000
SAMPLE_ENTRIES = 600_000


@dataclass(frozen=True)
class CrowdModel:
    items: Keys
    options: Keys
    mean_loss: Floats

    @classmethod
    def empty(cls) -> "CrowdModel":
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.uint64), np.zeros(0))

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode([self.items.tobytes(), self.options.tobytes(), self.mean_loss.tobytes()])

    @classmethod
    def from_bytes(cls, packed: bytes) -> "CrowdModel":
        items, options, mean_loss = msgspec.msgpack.decode(packed)
        return cls(np.frombuffer(items, np.uint64), np.frombuffer(options, np.uint64), np.frombuffer(mean_loss))


def fit_crowd(
    activity: Activity, directory: Directory, population: int, scale: Scale, settings: RecommendingSettings
) -> CrowdModel:
    pairs = Pairs.of(activity, scale.levels)
    membership = Membership.of(pairs.items, directory, settings.options)
    tallies = tally(pairs, membership, np.zeros(len(pairs.user)))
    usual = -np.log(reward_of(np.arange(scale.levels), scale.levels)).mean()
    mean_loss = ratio(tallies.by_option(tallies.loss), tallies.by_option(tallies.ratings), usual)
    return CrowdModel(directory.keys[np.argsort(-directory.count, kind="stable")[:500]], membership.keys, mean_loss)
