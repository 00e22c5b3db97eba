"""The table `kinds`: the name behind the key that a choice keeps of its kind."""

from collections.abc import Iterable

import numpy as np

from herdless.events.texts import Texts, keys_of
from herdless.tables.control import Control
from herdless.tables.packing import fields_of
from herdless_models.arrays import Keys


class Kinds:
    def __init__(self, control: Control) -> None:
        self._client, self._key = control.client, control.key("kinds")

    def add(self, kinds: Iterable[str]) -> None:
        if names := list(set(kinds) - {""}):
            self._client.hset(self._key, mapping=dict(zip(fields_of(keys_of(names)), names, strict=True)))

    def names(self, keys: Keys) -> Texts:
        """Absent for 0."""
        distinct, codes = np.unique(keys, return_inverse=True)
        stored = self._client.hmget(self._key, fields_of(distinct)) if distinct.any() else [None]
        return Texts(codes, [(name or b"").decode() for name in stored])
