"""The default. The crowd teaches which options are liked and which go together; a user's own ratings override it."""

from dataclasses import fields

import numpy as np

from herdless_models.arrays import Floats
from herdless_models.crowd.policy import Indices, Parameters, Tuning, widened
from herdless_models.crowd.tallies import Tallies
from herdless_models.crowd.taste_fitting import fit_tastes
from herdless_models.crowd.tastes import Tastes, beliefs

VIEWS = {"camps": (16, 1), "spectrum": (1, 6)}
"""Groups and traits of two models. Tastes may fall into camps or vary smoothly; the mean of both suits either."""
FIT_USERS = 4000
FIT_ENTRIES = 40_000
TRIAL = 4
"""The bonus is how far this many more ratings of an option could move our belief in it."""
PATIENCE = 20
"""The bonus starts to grow once a user has about this many ratings per option."""
HABIT = 0.05
"""What it adds to an option's index to hold all of a user's unrated choices."""


class Crowd:
    def __init__(self) -> None:
        self._prepared: tuple[Parameters, int, list[Tastes]] = {}, 0, []
        """The latest parameters and number of options, with the model of each view."""

    def fit(self, crowd: Tallies, tuning: Tuning) -> Parameters:
        raters = np.flatnonzero(crowd.by_user(crowd.ratings))[:FIT_USERS]
        sample = crowd.take(raters[np.cumsum(np.diff(crowd.starts)[raters]) <= FIT_ENTRIES])
        unrated = crowd.by_option(crowd.choices - crowd.ratings)
        return {"unrated": unrated / (unrated.sum() + 1)} | {
            f"{view}.{name}": array
            for view, shape in VIEWS.items()
            for name, array in vars(fit_tastes(sample, *shape)).items()
        }

    def index(self, parameters: Parameters, users: Tallies, tuning: Tuning) -> Indices:
        held, options, views = self._prepared
        if held is not parameters or options != users.options:
            views = [_tastes(parameters, view, users.options) for view in VIEWS]
            self._prepared = parameters, users.options, views
        camps, spectrum = views
        (first, first_variance), (second, second_variance) = beliefs(camps, users), beliefs(spectrum, users)
        mean = (first + second) / 2
        variance = (first_variance + second_variance) / 2 + (first - mean) ** 2
        index = mean + _bonus(users, variance, spectrum.noise)
        return Indices(index + _habit(users, widened(parameters["unrated"], users.options)), mean)


def _tastes(parameters: Parameters, view: str, options: int) -> Tastes:
    fitted = {field.name: parameters[f"{view}.{field.name}"] for field in fields(Tastes)}
    by_option = {name: widened(fitted[name][:-1], options, fitted[name][-1]) for name in ("means", "loadings", "quirk")}
    return Tastes(**fitted | by_option)


def _bonus(users: Tallies, variance: Floats, noise: Floats) -> Floats:
    """It grows without limit on the user's own clock, so that no option is given up for good."""
    boldness = np.sqrt(np.log(np.e + users.by_user(users.ratings) / (PATIENCE * max(users.options, 1))))
    bonus: Floats = boldness[:, None] * variance / np.sqrt(variance + noise / TRIAL)
    return bonus


def _habit(users: Tallies, of_crowd: Floats) -> Floats:
    """Often chosen is not better rated, so choices only tilt the index, and only those that have no rating."""
    unrated = users.choices - users.ratings
    return (users.table(unrated) + of_crowd) * (HABIT / (users.by_user(unrated)[:, None] + 1))


CROWD = Crowd()
