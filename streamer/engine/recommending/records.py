"""The records of the recommendations topic."""

import msgspec


class RecommendedOption(msgspec.Struct, gc=False):
    option: str
    index: float
    """The policy's index, in its own units. Options are ranked by it."""
    expected_rating: float


class RecommendedItem(msgspec.Struct, gc=False):
    item_id: str
    score: float
    """The item's debiased score."""
    expected_rating: float
    reason: str


class Recommendations(msgspec.Struct, gc=False):
    user_id: str
    recommendation_id: str
    """A hash of the user, the policy, and the options and items in their order."""
    policy: str
    options: list[RecommendedOption]
    items: list[RecommendedItem]
    version: int = 0
