"""The same for everyone: what the crowd chooses most. It is the control arm of an experiment."""

import numpy as np

from herdless_models.crowd.policy import Indices, Parameters, Tuning, widened
from herdless_models.crowd.tallies import Tallies


class Popular:
    def fit(self, crowd: Tallies, tuning: Tuning) -> Parameters:
        return {"share": crowd.by_option(crowd.choices) / max(float(crowd.choices.sum()), 1)}

    def index(self, parameters: Parameters, users: Tallies, tuning: Tuning) -> Indices:
        index = np.tile(widened(parameters["share"], users.options), (len(users), 1))
        return Indices(index, np.full_like(index, np.nan))


POPULAR = Popular()
