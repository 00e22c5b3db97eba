"""Everything that recommendations take from the crowd, as of one refit."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import msgspec
import numpy as np

from herdless.engine.recommending.baselines import Baselines
from herdless.engine.recommending.items import ItemTable, LabelIndex
from herdless.engine.recommending.kinds import Kinds
from herdless.settings.recommending import RecommendingSettings
from herdless_models.arrays import Ints
from herdless_models.crowd.policy import Parameters, Tuning
from herdless_models.ranking.blend import Blend
from herdless_models.ranking.lists import ItemLists, Links


@dataclass(frozen=True)
class CrowdModel:
    """Nothing here identifies a user."""

    option_kind: str
    """What an option is."""
    baselines: Baselines
    option_names: list[str]
    policies: dict[str, Parameters]
    uptake: float
    """1 if people's next item is always in one of the bandit's top options, and 0 if it is as far off as by chance."""
    kinds: Kinds
    items: ItemTable
    """Sorted by key."""
    options_of: ItemLists
    """For each item its options, where -1 is one that the model lacks."""
    ranking: Ints
    """The items, most popular first."""
    by_option: ItemLists
    categories: LabelIndex
    tags: LabelIndex
    links: Links
    """Of each of SOURCES, stacked."""
    features: list[str]
    """What the blend weighs. A model with other features than this version's is of no use to it."""
    blend: Blend
    new: Ints
    """The new items that few have tried."""
    new_since: int
    """An item that was first seen before this is not new."""
    latest: int
    """The site's time at the refit."""

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self, enc_hook=_packed)

    @classmethod
    def from_bytes(cls, packed: bytes) -> CrowdModel:
        model: CrowdModel = _built(cls, msgspec.msgpack.decode(packed, ext_hook=_unpacked))
        return model


def tuning_of(settings: RecommendingSettings, unsampled: float = 1.0) -> Tuning:
    return Tuning(settings.list_options, settings.gamma, settings.horizon, unsampled)


def _built(kind: Any, value: Any) -> Any:
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return value
    return kind(**{field.name: _built(field.type, value[field.name]) for field in fields(kind)})


def _packed(array: Any) -> msgspec.msgpack.Ext:
    return msgspec.msgpack.Ext(0, msgspec.msgpack.encode([array.dtype.str, array.shape, array.tobytes()]))


def _unpacked(_: int, packed: memoryview) -> Any:
    # Writable, as a kernel is compiled once more for read-only arrays.
    dtype, shape, data = msgspec.msgpack.decode(packed, type=tuple[str, list[int], bytearray])
    return np.frombuffer(data, dtype).reshape(shape)
