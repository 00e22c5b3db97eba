"""The score models of format 1, as today's. Only `heard` has changed.

Its items had a logit for each level, under a normal prior. Items drawn from that prior give today's shape and prior on
quality. Its θ and f become the pull that they had on a typical item, and its correction the same lift.
"""

from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from herdless.engine.scoring.model_set import ModelSet
from herdless_models.arrays import Floats
from herdless_models.herding.beliefs import deviations, mean_level, softmax
from herdless_models.herding.default.population import from_distributions
from herdless_models.herding.default.pull import PARAMETERS, Form
from herdless_models.herding.estimators.heard import with_herding
from herdless_models.herding.model import KNOTS, CategoryModel, matrix

DRAWS = 20_000
TYPICAL_KNOT = KNOTS.index(32)
"""The position that stands for an item's life."""


def score_models(stored: dict[str, Any]) -> ModelSet:
    held = [each for category in stored["categories"].values() for each in (category["current"], category["previous"])]
    converted: dict[CategoryModel, CategoryModel] = {}
    for versioned in filter(None, [stored["pooled"], *held]):
        old = msgspec.convert(versioned["model"], CategoryModel)
        if old not in converted:
            converted[old] = _heard(old) if old.name == "heard" else old
        versioned["model"] = msgspec.to_builtins(converted[old])
    return msgspec.convert(stored, ModelSet)


def _heard(old: CategoryModel) -> CategoryModel:
    draws = np.random.default_rng(0).standard_normal((old.n_levels, DRAWS))
    logits = np.array(old.prior_mean)[:, None] + np.linalg.cholesky(old.prior_covariance) @ draws
    if not old.corrected:
        return from_distributions(old, softmax(logits))
    logits += np.array(old.trend[TYPICAL_KNOT])[:, None]
    rated, intrinsic = (_settled(old, logits, share * old.f[TYPICAL_KNOT]) for share in (1, old.conformity))
    slopes = rated * deviations(rated)
    response = np.einsum("kn,kj,jn->n", slopes, old.theta, slopes) / (slopes * deviations(rated)).sum(axis=0)
    pulls = np.clip(np.array(old.f) * response.mean(), 0, PARAMETERS.greatest)
    # Raters who went against the history are no longer corrected for.
    pull = float(pulls.max()) if pulls[TYPICAL_KNOT] else 0.0
    lift = float(mean_level(rated - intrinsic).mean()) / max(pulls[TYPICAL_KNOT], 1e-9)
    form = Form(pulls / max(pull, 1e-9), old.conformity, lift)
    new = with_herding(from_distributions(old, rated), form, pull, old.relative_error * pull, pull)
    # Forecasts now measure a history from the typical one. What that added to the logits joins the trend.
    typical = np.outer(old.f, np.array(old.theta) @ (rated.mean(axis=1) - old.reference))
    prior = from_distributions(old, intrinsic).prior if pull else new.prior
    return structs.replace(new, prior=prior, trend=matrix(old.trend + typical), effect=old.effect * bool(pull))


def _settled(old: CategoryModel, logits: Floats, f: float) -> Floats:
    """The distributions that Eq. 1 gives when they are also the histories."""
    shown = softmax(logits)
    for _ in range(10):
        shown = softmax(logits + f * np.array(old.theta) @ (shown - np.array(old.reference)[:, None]))
    return shown
