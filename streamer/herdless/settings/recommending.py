"""Settings of the recommendations."""

import math
from dataclasses import dataclass

from herdless.settings.fields import NamedValues, parse_pairs, setting
from herdless_models.crowd.policies import POLICIES

MAX_LIST_LENGTH = 100


def parse_split(text: str) -> NamedValues:
    """Read `policy=share,policy=share`."""
    pairs = parse_pairs(text)
    for name, share in pairs:
        if name not in POLICIES:
            raise ValueError(f"there is no policy {name!r}; choose from {', '.join(POLICIES)}")
        if not (share.replace(".", "", 1).isdecimal() and 0 < float(share) < math.inf):
            raise ValueError(f"the share of {name} must be a positive number, such as 10, not {share!r}")
    if len(dict(pairs)) < len(pairs):
        raise ValueError(f"{text!r} names a policy twice")
    return pairs


@dataclass(frozen=True)
class RecommendingSettings:
    policy: str = setting("crowd", "How each user's options are ranked.", choices=tuple(POLICIES))
    split: NamedValues = setting(
        (), "Share users between policies, as crowd=90,popular=10. Overrides --policy.", parse=parse_split
    )
    options: str = setting("category", "What an option is.", choices=("category", "item"))
    list_options: int = setting(3, "Options in each list: the paper's K.", low=1, high=MAX_LIST_LENGTH)
    list_items: int = setting(10, "Items in each list.", low=1, high=MAX_LIST_LENGTH)
    no_exploration: bool = setting(False, "Keep no slot for exploration, and rank options without their bonus.")
    gamma: float = setting(0.1, "The paper's γ, for cl-part: a smaller one trusts the crowd more.", low=0, high=1)
    horizon: int = setting(10_000, "The paper's T, for cl-part: the rounds expected of one user.", low=2)

    @property
    def arms(self) -> dict[str, float]:
        """The policies in use, each with its share of the users. The shares sum to 1."""
        weights = {name: float(share) for name, share in self.split} or {self.policy: 1.0}
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}
