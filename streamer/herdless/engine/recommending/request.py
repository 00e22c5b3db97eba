"""What a page may ask of a list, and the shop's rules that follow from it."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from herdless.engine.scoring.directory import Directory
from herdless_models.arrays import Ints, Keys


class Labels(NamedTuple):
    """One item's."""

    categories: list[str]
    tags: list[str]


def labels_of(directory: Directory, rows: Ints) -> list[Labels]:
    pairs = zip(directory.category[rows].tolist(), directory.tags[rows].tolist(), strict=True)
    return [Labels(categories.split("|"), [*filter(None, tags.split("|"))]) for categories, tags in pairs]


@dataclass(frozen=True)
class Rules:
    category: str | None = None
    tags: tuple[tuple[str, ...], ...] = ()
    """An item must have one tag of each group."""
    not_tags: tuple[str, ...] = ()
    boosts: Mapping[str, float] = field(default_factory=dict)
    """What the odds of an item with this tag or category are multiplied by."""
    per_category: int | None = None
    per_tag: Mapping[str, int] = field(default_factory=dict)
    """The most items that may share any one tag that starts with this."""

    def admits(self, item: Labels) -> bool:
        return (
            (self.category is None or self.category in item.categories)
            and all(any(tag in item.tags for tag in group) for group in self.tags)
            and not any(tag in item.tags for tag in self.not_tags)
        )

    def log_boost(self, item: Labels) -> float:
        return sum(math.log(factor) for name, factor in self.boosts.items() if name in item.tags + item.categories)

    def __bool__(self) -> bool:
        return self != NO_RULES


NO_RULES = Rules()


class Allowance:
    """What the limits leave room for, as one list fills."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._used: Counter[tuple[str | None, str]] = Counter()

    def fits(self, item: Labels) -> bool:
        return all(self._used[label] < most for label, most in self._limits(item).items())

    def take(self, item: Labels) -> bool:
        """Count the item in if it fits."""
        if fits := self.fits(item):
            self._used.update(self._limits(item).keys())
        return fits

    def _limits(self, item: Labels) -> dict[tuple[str | None, str], int]:
        rules = self._rules
        limits: dict[tuple[str | None, str], int] = {
            (start, tag): most for start, most in rules.per_tag.items() for tag in item.tags if tag.startswith(start)
        }
        if rules.per_category is not None:
            limits |= {(None, name): rules.per_category for name in item.categories}
        return limits


@dataclass(frozen=True)
class Request:
    count: int | None = None
    """By default the setting `list_items`."""
    exclude: Keys | None = None
    candidates: Keys | None = None
    """The only items to choose from."""
    rules: Rules = field(default_factory=Rules)
    alike: bool = False
    """Rank by how well items go with the user's, and not by the chance that they are chosen."""

    @property
    def narrows(self) -> bool:
        return self.candidates is not None or self.exclude is not None or bool(self.rules)

    @property
    def explores(self) -> bool:
        """A page that sets terms of its own gets nothing but the best that meets them."""
        return self.candidates is None and not self.rules and not self.alike
