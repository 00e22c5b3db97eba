"""Some users of one policy, with what their lists are made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from herdless.engine.facts.activity import Activity
from herdless.engine.recommending.baselines import place_of_reward
from herdless.engine.recommending.history import History
from herdless.engine.recommending.parameters import GUARDS, LIKING, REPEATS
from herdless.engine.recommending.pool import Pool
from herdless_models.arrays import Bools, Floats, Ints, Keys
from herdless_models.crowd.tallies import Tallies, ratio


@dataclass(frozen=True)
class Audience:
    """Items and options are numbered as in the pool."""

    pool: Pool
    policy: str
    keys: Keys
    history: History
    impressions: Activity | None
    tallies: Tallies
    index: Floats
    """The policy's own, as (users, options)."""
    expected: Floats
    """The reward, as (users, options + 1). The last column is for any other option."""
    recent_bias: Floats
    visitors: bool = False
    """They have no id, and have named their items, none of which is offered back."""

    @property
    def personal(self) -> bool:
        return self.policy != "popular"

    @cached_property
    def starts(self) -> Ints:
        """Of each user's rows in `history`."""
        return self.history.starts(len(self))

    @cached_property
    def ruled_out(self) -> Bools:
        """For each row of `history`. What the user has rated or bought is, unless it is bought again and again."""
        history = self.history
        if self.visitors or self.pool.model.option_kind == "item":
            return np.full(len(history), self.visitors)
        repeated = (self.pool.items.repeat_rate[history.item] >= REPEATS.rate) | (history.purchases > 1)
        return history.final & ~(repeated & (history.liking > 0))

    @cached_property
    def disliked_options(self) -> Bools:
        """For each entry of `tallies`: whether the user keeps disliking that option."""
        tallies = self.tallies
        place = place_of_reward(ratio(tallies.reward, tallies.ratings, 1), self.pool.scale.levels)
        enough = 1 if self.pool.model.option_kind == "item" else GUARDS.dislikes - 0.5
        return (tallies.ratings >= enough) & (place <= LIKING.disliked)

    def __len__(self) -> int:
        return len(self.keys)
