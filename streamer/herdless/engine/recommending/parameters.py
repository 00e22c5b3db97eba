"""The tuned numbers of item lists. How the features of a candidate are weighed is not among them: that is learned."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Liking:
    """Places on the rating scale, from 0 at its bottom to 1 at its top."""

    disliked: float = 1 / 3
    liked: float = 2 / 3
    below_usual: float = 0.25
    """An item is never offered if its score is surely a dislike, and this far below the site's mean rating."""


@dataclass(frozen=True)
class Popularity:
    recent_half_lives: tuple[float, ...] = (500, 3000)
    """In entries of `Recent`."""
    sample_half_lives: tuple[float, ...] = (0.03, 0.2, 1000)
    """As shares of a refit's sample. The last stands for all time."""
    mixture: tuple[float, ...] = (0.2, 0.4, 0.25, 0.1, 0.05)
    """Of those five, for the one ranking that is called popular."""
    trend: float = 0.2
    """When candidates are chosen, their evidence is multiplied by their rise in popularity to this power."""
    leaders: int = 1024
    """So many items are ranked by their popularity now. The rest keep their order of the last refit."""


@dataclass(frozen=True)
class Quotas:
    """How many candidates a list of ten is chosen from, by where they come from."""

    linked: int = 28
    """At least. They also take the slots that the others leave, which are most of those for `own`."""
    popular: int = 24
    options: int = 2
    """The user's most chosen of late, each of which gives `per_option`."""
    per_option: int = 4
    own: int = 12
    """Items that the user has viewed, or may buy again."""

    def times(self, factor: int) -> Quotas:
        """For a longer list."""
        return Quotas(factor * self.linked, factor * self.popular, self.options, factor * self.per_option, self.own)


@dataclass(frozen=True)
class Repeats:
    rate: float = 0.2
    people: int = 2
    """An item is offered again if this share of its buyers, and this many, have bought it again on another visit."""


@dataclass(frozen=True)
class Guards:
    """Fixed rules, which hold whatever a site's blend has learned. Penalties are in log odds."""

    dislikes: float = 3.0
    """An item goes behind the rest if so many of the user's dislikes lead to it, or lie in its options..."""
    dislike_share: float = 0.75
    """...and make up this share of the evidence."""
    dislike_penalty: float = 30.0
    free_showings: int = 2
    ignored_penalty: float = 0.7
    """For each further visit on which the user was shown an item and did not take it."""


@dataclass(frozen=True)
class Exploration:
    share: float = 0.125
    """Of lists, which give up their last slot. Half of them offer a new item if one suits."""
    new_for: int = 30 * 86_400 * 10**6
    """Microseconds for which an item is new, if it is also younger than half of the site's events..."""
    new_until: int = 10
    """...unless this many sampled users have had it."""
    unlisted_people: int = 3
    """An item that first appears in an event may be an old one that few care for. It is new only once so many have."""
    new_items: int = 2048


LIKING, POPULARITY, QUOTAS, REPEATS = Liking(), Popularity(), Quotas(), Repeats()
GUARDS, EXPLORATION = Guards(), Exploration()
