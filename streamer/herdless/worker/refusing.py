"""Noticing that a worker refuses all of an input, which no error would otherwise show."""

from collections.abc import Mapping

STREAK = 20
"""So many records of a kind in a row."""


class RefusalStreaks:
    def __init__(self) -> None:
        self._last_accepted: dict[str, tuple[int, int]] = {}
        """By kind, the two counts when that of accepted events was last seen to change."""

    def kinds(self, accepted: Mapping[str, int], refused: Mapping[str, int]) -> list[str]:
        """Those of which the latest records were all refused, given the running counts."""
        for kind, count in accepted.items():
            if count != self._last_accepted.get(kind, (0, 0))[0]:
                self._last_accepted[kind] = count, refused.get(kind, 0)
        return [kind for kind, count in refused.items() if count - self._last_accepted.get(kind, (0, 0))[1] >= STREAK]
