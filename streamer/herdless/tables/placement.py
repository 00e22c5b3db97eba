"""Which partitions the outputs have, and how far the workers are in moving records after that has changed."""

from enum import StrEnum

import msgspec

from herdless.events.times import next_version
from herdless.tables.control import Control

KEYED = ("scores", "recommendations", "alerts", "models")
"""The outputs on which a key's last record counts."""

Layout = dict[str, tuple[str, int]]
"""By output, its topic's id and number of partitions."""


class Phase(StrEnum):
    ADOPTING = "adopting"
    """Each shard says that it sends by the new layout."""
    RESENDING = "resending"
    """Each shard sends all its records of the outputs in `resend`."""
    SETTLED = "settled"


class Placement(msgspec.Struct, frozen=True):
    layout: Layout = {}
    phase: Phase = Phase.SETTLED
    step: int = 0
    """Rises with each phase. A shard that has done its part stores it as `placed`."""
    resend: frozenset[str] = frozenset()
    cut: list[tuple[str, int, int]] = []
    """Topic, partition and offset: the records before it are to be deleted once all have been sent again."""
    refused_at: float = 0
    """When Kafka first refused that, by Redis's clock."""
    may_cut: bool = True

    @classmethod
    def load(cls, control: Control) -> Placement:
        return msgspec.json.decode(control.client.get(control.key("placement")) or b"{}", type=cls)

    def store(self, control: Control, *, replace: bool = True) -> None:
        control.client.set(control.key("placement"), msgspec.json.encode(self), nx=not replace)

    def then(self, phase: Phase, **changes: object) -> Placement:
        return msgspec.structs.replace(self, phase=phase, step=next_version(self.step), refused_at=0, **changes)

    def partitions(self, output: str) -> int:
        return self.layout[output][1] if self.layout else 1
