"""Items' scores as of now. One is computed again only once its item's entries in Redis, or the models, have changed."""

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType, structs

from herdless.engine.facts.descriptions import UNSEEN
from herdless.engine.scoring.model_set import ModelSet
from herdless.engine.scoring.scores import Score, score_items, score_records
from herdless.events.texts import keys_of
from herdless.events.times import now
from herdless.memo import Memo
from herdless.tables.reader import Entries, TableReader

CAPACITY = 50_000
"""Items, at about 600 bytes each."""


class ItemScore(Score, gc=False):
    """An item's score. If `blind`, show this user no ratings, and send theirs with `blind: true`.

    An unrated item has the score that is usual in its category, and no `raw_mean` to adjust.
    """

    raw_mean: float | None  # type: ignore[assignment]
    prior_adjustment: float | None  # type: ignore[assignment]
    blind: bool | UnsetType = UNSET


_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(ItemScore | None).decode
_UNRATED = {"raw_mean": None, "prior_adjustment": None, "as_of": None}


class ScoreCache:
    """For one set of models. Any thread may use it."""

    def __init__(self, tables: TableReader, models: ModelSet) -> None:
        self.tables, self.models = tables, models
        self._held: Memo[int, tuple[int, bytes]] = Memo(CAPACITY)
        """By key: the hash of the entries that the score was computed from, and the score."""

    def scores(self, ids: list[str]) -> list[ItemScore | None]:
        """A new record for each id. None for an item that is unrated, and deleted or named by no other event."""
        keys, packed, outdated = keys_of(ids), {}, {}
        for key, entries in zip(keys.tolist(), self.tables.entries(keys), strict=True):
            if (held := self._held.get(key)) and held[0] == hash(entries):
                packed[key] = held[1]
            elif entries.about:
                outdated[key] = entries
        if outdated:
            packed |= self._compute(dict(sorted(outdated.items())))
        scores, version = [_decode(packed[key]) if key in packed else None for key in keys.tolist()], now()
        for score in filter(None, scores):
            score.version = version
        return scores

    def _compute(self, stored: dict[int, Entries]) -> dict[int, bytes]:
        items, scored = score_items(self.tables.rated_from(stored.values()), self.models, self.tables.scale)
        known = np.flatnonzero((items.count > 0) | ((items.first_seen != UNSEEN) & ~items.deleted))
        packed = dict.fromkeys(stored, _encode(None))
        for key, record in zip(items.keys[known].tolist(), score_records(items, scored, known, 0), strict=True):
            packed[key] = _encode(record if record.count else structs.asdict(record) | _UNRATED)
        for key, entries in stored.items():
            self._held.put(key, (hash(entries), packed[key]))
        return packed
