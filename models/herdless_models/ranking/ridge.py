"""A ridge regression from items to items, kept as each item's strongest links.

With G the sums of pairs of inputs and C the sums of an input and an outcome, the weights are B = (G + Λ)⁻¹C, where no
item may predict itself. Unlike counts, they divide out what items share. They are solved exactly among the most chosen
items. For a rarer item the diagonal of G + Λ outweighs the rest, so its row is close to its row of C over that entry.
"""

from dataclasses import dataclass

import numpy as np

from herdless_models.arrays import Floats, Ints, starts_of
from herdless_models.ranking.lists import Links
from herdless_models.ranking.past import Past


@dataclass(frozen=True)
class Ridge:
    links: int
    """The most that one item keeps."""
    penalty: float = 50.0
    dropout: float = 1.5
    """Λ is diagonal: `penalty`, plus this times G's own diagonal, which acts like dropout (Steck 2020)."""
    disliked: float = 0.5
    """What a disliked item counts for. It still tells where the user was looking."""
    solved_items: int = 1000
    solved_people: int = 5
    """The exact solution covers at most `solved_items`, each of which this many people have had."""
    rare_discount: float = 0.8
    """A link that is not solved for shares its credit with nothing, so it is scaled by this."""
    all_links: int = 1_000_000

    def inputs(self, past: Past) -> Floats:
        return past.strength * (self.disliked + (1 - self.disliked) * past.liking)

    def fit(self, crowd: Past, items: int, together: Floats, following: Floats) -> Links:
        """`together` and `following` weigh a pair in G and in C, by its distance from -n to n along a history."""
        from herdless_models.ranking.pair_sums import Entries, dense_sums, strongest_links

        people = np.bincount(crowd.item, minlength=items)
        solved = np.argsort(-people, kind="stable")[: self.solved_items]
        solved = solved[people[solved] >= self.solved_people]
        weight = self.inputs(crowd)
        user, item, by_item = (a.astype(np.int32) for a in (crowd.user, crowd.item, crowd.by_item))
        entries = Entries(crowd.starts, user, item, weight.astype(np.float32), starts_of(people), by_item)
        together, following = together.astype(np.float32), following.astype(np.float32)
        diagonal = (1 + self.dropout) * together[len(together) // 2] * np.bincount(
            item, weight**2, items
        ) + self.penalty
        gram = dense_sums(entries, together, solved)
        cross = gram.copy() if np.array_equal(together, following) else dense_sums(entries, following, solved)
        np.fill_diagonal(gram, diagonal[solved])
        scale = self.rare_discount / diagonal
        return Links(*strongest_links(entries, following, solved, _solve(gram, cross), scale, self._quotas(people)))

    def _quotas(self, people: Ints) -> Ints:
        """How many links each item may keep. Where they do not all fit, the rarest items keep fewest."""
        per_person = float(self.links)
        while (quotas := np.minimum(per_person * people, self.links).astype(np.int64)).sum() > self.all_links:
            per_person *= 0.8
        return np.asarray(quotas)


def _solve(gram: Floats, cross: Floats) -> Floats:
    """B from G + Λ and C. That its diagonal be 0 is met by moving C's, as in EASE (Steck 2019)."""
    inverse = np.linalg.inv(gram)
    cross[np.diag_indices_from(cross)] -= np.einsum("ij,ji->i", inverse, cross) / inverse.diagonal()
    weights: Floats = inverse @ cross
    return weights
