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
        item = crowd.item.astype(np.int32)
        entries = Entries(crowd.starts, item, weight.astype(np.float32), starts_of(people), crowd.by_item)
        together, following = together.astype(np.float32), following.astype(np.float32)
        diagonal = (1 + self.dropout) * together[len(together) // 2] * np.bincount(
            item, weight**2, items
        ) + self.penalty
        places, (gram, cross) = np.full(items, -1), np.zeros((2, len(solved), len(solved)), np.float32)
        places[solved] = np.arange(len(solved))
        dense_sums(entries, together, places, gram)
        np.fill_diagonal(gram, diagonal[solved])
        if np.array_equal(together, following):
            exact = _solve(gram, None)
        else:
            dense_sums(entries, following, places, cross)
            exact = _solve(gram, cross)
        scale = self.rare_discount / diagonal
        return Links(*strongest_links(entries, following, places, exact, scale, self._quotas(people)))

    def _quotas(self, people: Ints) -> Ints:
        """How many links each item may keep. Where they do not all fit, the rarest items keep fewest."""
        per_person = float(self.links)
        while (quotas := np.minimum(per_person * people, self.links).astype(np.int64)).sum() > self.all_links:
            per_person *= 0.8
        return np.asarray(quotas)


def _solve(gram: Floats, cross: Floats | None) -> Floats:
    """B from G + Λ, and C unless it is G. That its diagonal be 0 is met by moving C's, as in EASE (Steck 2019)."""
    if not len(gram):
        return gram
    # SciPy's stays in single precision, which is three times as fast.
    from scipy.linalg import inv

    inverse: Floats = np.ascontiguousarray(inv(gram, check_finite=False))
    if cross is None:
        return inverse / -inverse.diagonal()
    np.fill_diagonal(cross, -np.einsum("ji,ji->i", inverse, cross) / inverse.diagonal())
    return inverse @ cross
