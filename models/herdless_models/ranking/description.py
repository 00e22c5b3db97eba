"""What the kernel in `candidates` is told and gives back, for those who must not import Numba."""

from typing import NamedTuple

from herdless_models.arrays import Floats, Ints

POPULAR, SIMILAR, VIEWED, AGAIN = range(4)
"""Why an item is a candidate."""


class Shaping(NamedTuple):
    """The numbers by which candidates are chosen and described."""

    linked: bool
    """Whether candidates from links fill the slots that the others leave."""
    own: int
    """How many candidates come from the user's own items..."""
    options: int
    per_option: int
    """...and from each of so many favourite options."""
    dislikes: float
    dislike_share: float
    """A candidate is unwelcome if so many dislikes lead to it, and make up this share of the evidence."""
    popular: float
    """It is SIMILAR if its evidence is over this many times its popularity."""
    most_people: float
    """The first trait of the most popular item, which stands in for a user with no history."""
    visit_gap: int
    recency: float
    """Each of a user's items counts this much less than the one after it."""
    faint: float = 1.5e-4
    """Evidence enters as log(1 + evidence / this)."""
    faintest: float = 5e-5
    """Evidence below this is not worth following a link for."""
    pseudo_choices: float = 10.0
    pseudo_recent: float = 0.2
    """How much of the crowd's shares of options is mixed into a user's, and into their recent ones."""
    reasons_from: int = 20
    """So many of a user's latest items count as recent, and may be named as a reason."""
    habits_from: int = 100
    """So many tell what kind of item they usually choose."""


class Found(NamedTuple):
    """Each is (users, slots), but for `features`."""

    item: Ints
    """-1 in an empty slot."""
    reason: Ints
    because: Ints
    """The user's item that speaks most for it, or -1."""
    averse: Ints
    """1 if it is like items that the user keeps disliking, and 1 more if it is in such options."""
    features: Floats
    """(users, features, slots). In order: the evidence from each source, that from disliked items and their number (all
    as logs), its traits, four means over its options, four on the user's having had it, and the user's own."""
