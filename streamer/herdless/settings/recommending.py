"""Settings of the recommendations."""

import math
from dataclasses import dataclass

from herdless.settings.fields import NamedValues, parse_pairs, setting
from herdless_models.crowd.policies import POLICIES

MAX_LIST_LENGTH = 100
CONTROL = "control"
"""The arm whose users get empty lists, and are shown the site's own."""
ARMS = (*POLICIES, CONTROL)


def parse_split(text: str) -> NamedValues:
    """Read `policy=share,policy=share`."""
    pairs = parse_pairs(text)
    for name, share in pairs:
        if name not in ARMS:
            raise ValueError(f"there is no policy {name!r}; choose from {', '.join(ARMS)}")
        if not (share.replace(".", "", 1).isdecimal() and 0 < float(share) < math.inf):
            raise ValueError(f"the share of {name} must be a positive number, such as 10, not {share!r}")
    if len(dict(pairs)) < len(pairs):
        raise ValueError(f"{text!r} names a policy twice")
    return pairs


def parse_kinds(text: str) -> NamedValues:
    """Read `kind=strength,kind=strength`."""
    pairs = parse_pairs(text)
    for name, strength in pairs:
        if not (strength.replace(".", "", 1).isdecimal() and float(strength) <= 1):
            raise ValueError(f"the strength of {name} must be a number from 0 to 1, such as 0.2, not {strength!r}")
    return pairs


@dataclass(frozen=True)
class RecommendingSettings:
    policy: str = setting("crowd", "How each user's options are ranked.", choices=tuple(POLICIES))
    split: NamedValues = setting(
        (),
        "Share users between policies, as crowd=90,control=10. Overrides --policy. `control` is the site's own list.",
        parse=parse_split,
    )
    kinds: NamedValues = setting(
        (),
        "Strengths of kinds of choice, as view=0.2,purchase=1. Only 1 rules an item out. The rest are learned.",
        parse=parse_kinds,
    )
    options: str = setting("category", "What an option is.", choices=("category", "item"))
    list_options: int = setting(3, "Options in each list: the paper's K.", low=1, high=MAX_LIST_LENGTH)
    list_items: int = setting(10, "Items in each list.", low=1, high=MAX_LIST_LENGTH)
    no_exploration: bool = setting(False, "Give no slot to exploration, and rank options without their bonus.")
    gamma: float = setting(0.1, "The paper's γ, for cl-part: a smaller one trusts the crowd more.", low=0, high=1)
    horizon: int = setting(10_000, "The paper's T, for cl-part: the rounds expected of one user.", low=2)

    @property
    def arms(self) -> dict[str, float]:
        """The arms in use, each with its share of the users. The shares sum to 1."""
        weights = {name: float(share) for name, share in self.split} or {self.policy: 1.0}
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    @property
    def policies(self) -> list[str]:
        """The arms for which lists are made."""
        return [name for name in self.arms if name != CONTROL]

    @property
    def strengths(self) -> dict[str, float]:
        return {name: float(strength) for name, strength in self.kinds}
