"""Optional fields of ratings, choices and impressions. One that no row uses takes no memory and no storage.

To add one, append it to FIELDS and give it a property. It then follows its event to the tables and back.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from herdless_models.arrays import Bools, Floats, Ints, Keys


class Field(NamedTuple):
    dtype: str
    default: float


FIELDS = {
    "weight": Field("<f4", 1),
    "blind": Field("?", 0),
    "shown": Field("<f4", np.nan),
    "review": Field("<u8", 0),
    "revision": Field("<i8", 0),
    "kind": Field("<u8", 0),
    "list_id": Field("<u8", 0),
    "position": Field("<u2", 0),
}
"""A field is stored under its place here, and not its name. So only append, up to 16."""


@dataclass(frozen=True, eq=False)
class Details:
    rows: int
    used: dict[str, NDArray[Any]]
    """The fields in which some row may differ from the default."""

    @classmethod
    def of(cls, rows: int, **columns: NDArray[Any]) -> Details:
        typed = {name: np.asarray(column, FIELDS[name].dtype) for name, column in columns.items()}
        return cls(rows, typed).trimmed()

    @classmethod
    def concatenate(cls, parts: Sequence[Details]) -> Details:
        names = [name for name in FIELDS if any(name in part.used for part in parts)]
        columns = {name: np.concatenate([part.column(name) for part in parts]) for name in names}
        return cls(sum(map(len, parts)), columns)

    @property
    def weight(self) -> Floats:
        """What a rating counts for in the score, from 0 to 1."""
        return self.column("weight")

    @property
    def blind(self) -> Bools:
        """Whether the site, at random, showed the rater no earlier ratings."""
        return self.column("blind")

    @property
    def shown(self) -> Floats:
        """The average that the rater saw, on the rating scale. NaN if the event did not say."""
        return self.column("shown")

    @property
    def review(self) -> Keys:
        """The key of the rating's review id, or 0."""
        return self.column("review")

    @property
    def revision(self) -> Ints:
        """Of a review's versions the one with the greatest revision stands, and among those the latest."""
        return self.column("revision")

    @property
    def kind(self) -> Keys:
        """The key of a choice's kind, or 0."""
        return self.column("kind")

    @property
    def list_id(self) -> Keys:
        """The `recommendation_id` of a choice or impression, as `texts.list_ids` gives it, or 0."""
        return self.column("list_id")

    @property
    def position(self) -> Ints:
        """Of an impression's item in its list, from 0."""
        return self.column("position")

    def column(self, name: str) -> NDArray[Any]:
        if name in self.used:
            return self.used[name]
        return np.full(self.rows, FIELDS[name].default, FIELDS[name].dtype)

    def stated(self, name: str) -> Bools:
        """Which rows differ from the field's default."""
        column, default = self.column(name), FIELDS[name].default
        stated: Bools = ~np.isnan(column) if np.isnan(default) else column != default
        return stated

    def plus(self, **columns: NDArray[Any]) -> Details:
        return Details.of(self.rows, **self.used | columns)

    def without(self, *names: str) -> Details:
        return Details(self.rows, {name: column for name, column in self.used.items() if name not in names})

    def trimmed(self) -> Details:
        """Without the fields that no row uses."""
        return self.without(*(name for name in self.used if not self.stated(name).any()))

    def tolist(self) -> list[dict[str, Any]]:
        """Each row's stated fields."""
        rows: list[dict[str, Any]] = [{} for _ in range(self.rows)]
        for name, column in self.used.items():
            for row in np.flatnonzero(self.stated(name)).tolist():
                rows[row][name] = column[row].item()
        return rows

    def __getitem__(self, rows: Ints | Bools | slice) -> Details:
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)
        if not isinstance(rows, slice) and rows.dtype == bool:
            count = int(np.count_nonzero(rows))
        return Details(count, {name: column[rows] for name, column in self.used.items()})

    def __len__(self) -> int:
        return self.rows


NO_DETAILS = Details(0, {})
"""The default of an argument, where the number of rows is not yet known."""
