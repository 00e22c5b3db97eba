"""What every format gives, and how a header is found among a sheet's first rows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from types import NoneType
from typing import Any, NamedTuple

import polars as pl

from herdless.events.records import top_keys
from herdless.files.columns import Layout
from herdless.settings.mapping import Mapping
from herdless_models.arrays import Ints

BATCH_ROWS = 500_000
HEAD_ROWS = 50
"""The header must be among this many first rows."""
SAMPLE = 1000
"""Records whose keys say what a file calls each field."""


class Batch(NamedTuple):
    columns: dict[str, pl.Series | list[Any]]
    """By name. One that is blank throughout may be missing."""
    lines: Ints
    faults: dict[int, str]
    """By line, what is wrong with each row that the format could not read. It is not among the columns."""


@dataclass(frozen=True)
class Table:
    names: Sequence[str] = ()
    """Of the columns. Those inside nested values have dotted paths."""
    batches: Callable[[Mapping, list[str]], Iterable[Batch]] = lambda *_: []
    """Reads the columns that some paths lead into."""
    unit: str = "row"
    """What `lines` count."""
    untyped: bool = False
    """Whether these are the cells of a sheet, which may be padded or blank."""
    json: bool = False
    """Whether these are records as a topic has them, in which any key may first turn up late."""


@dataclass(frozen=True)
class Head:
    names: list[str]
    """The header, or the first row if there is none."""
    start: int
    """The number of rows above the data."""
    evidence: tuple[int, bool, int]
    """Larger for the likelier reading: fields recognised, several columns, rows of the same width."""


def find_head(rows: Sequence[list[str]], layout: Layout) -> Head:
    """The row that names most fields, else the first one that is about as full as the rows below it."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = list(map(layout.recognised, rows))
    at = known.index(max(known))
    # A familiar word, as in a film called "Movie", does not make a header of a row inside the table.
    inside = any(count >= filled[at] for count in filled[:at])
    if not known[at] or (inside and (known[at] == 1 or layout.order)):
        usual = sorted(filter(None, filled))[sum(map(bool, filled)) // 2] if any(filled) else 0
        at = next(at for at, count in enumerate(filled) if count >= min(usual, 2))
    names = [cell.strip() for cell in rows[at]]
    headed = not layout.order or _is_header(names, layout)
    return Head(names, at + headed, (known[at], len(names) > 1, sum(len(row) == len(names) for row in rows)))


def places(names: Sequence[str], paths: list[str]) -> dict[str, int]:
    """The position of each column that one of these paths leads into."""
    return {key: names.index(key) for path in paths for key in top_keys(path) if key in names}


def leaves(value: Any, path: str = "", depth: int = 5) -> Iterator[str]:
    """The path of each plain value, or list of them, inside a value."""
    if isinstance(value, list) and any(isinstance(element, dict) for element in value[:SAMPLE]):
        for element in filter(lambda element: isinstance(element, dict), value[:SAMPLE]):
            yield from leaves(element, path, depth)
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else str(key), depth - 1)
    else:
        yield path


def in_polars(values: list[Any] | None, types: Set[type] = frozenset()) -> Any:
    """A column of texts as a series, which is faster to work on. Any other stays as it is."""
    plain = values and (types or set(map(type, values))) <= {str, NoneType}
    return pl.Series(values, dtype=pl.String) if plain else values


def _is_header(cells: list[str], layout: Layout) -> bool:
    """Whether a row that the user has labelled by position holds names, not values."""
    numeric = [cell for name, cell in zip(layout.order, cells, strict=False) if name in ("rating", "timestamp")]
    if any(re.search(r"\d", cell) for cell in numeric):
        return False
    return any(numeric) or 2 * layout.recognised(cells) > sum(map(bool, layout.order))
