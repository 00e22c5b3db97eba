"""Fitting what is usual in a category: the shape of one item's ratings, and the prior on quality."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from herdless_models.arrays import Floats
from herdless_models.herding.beliefs import mean_level, softmax
from herdless_models.herding.default.posterior import cell_likelihoods
from herdless_models.herding.default.quality import CELLS, EDGE_SHARES, middles, tilted, with_mean
from herdless_models.herding.default.response import response_of
from herdless_models.herding.model import CategoryModel, vector
from herdless_models.herding.summaries import Summaries


@dataclass(frozen=True)
class PopulationParameters:
    flat_share: float = 0.01
    """Of the prior, spread evenly over the scale, so that enough ratings overcome it."""
    parent_items: float = 20.0
    """A parent model counts as this many items that are perfectly known."""
    most_ratings: float = 30.0
    """No item counts for more than this many ratings in the shape."""
    smoothing: float = 0.8
    thin_smoothing: float = 4.0
    """A cell of the prior is blurred by `smoothing` cells, plus up to twice `thin_smoothing` if it holds few items."""
    rounds: int = 25
    """Of smoothed EM."""


PARAMETERS = PopulationParameters()


def unfitted(model: CategoryModel) -> CategoryModel:
    """With an even shape, and a wide prior around mid-scale."""
    share = middles(EDGE_SHARES)
    return _with(model, np.ones(model.n_levels), share * (1 - share))


def from_distributions(model: CategoryModel, distributions: Floats) -> CategoryModel:
    """With the shape and prior of many items whose distributions, (levels, items), are known."""
    means, top = mean_level(distributions), model.n_levels - 1
    shape = with_mean(distributions, np.full(len(means), means.mean())).mean(axis=1)
    prior = np.bincount(EDGE_SHARES[1:-1].searchsorted(means / top), minlength=CELLS) / len(means)
    return _with(model, shape, _mixed_with_flat(prior))


def fit_shape(parent: CategoryModel, summaries: Summaries, rounds: int) -> CategoryModel:
    """Starting from `parent`, which has no herding: the shape that makes items' levels as frequent as they are."""
    counts = summaries.histograms()
    counts *= np.minimum(PARAMETERS.most_ratings / np.maximum(counts.sum(axis=1, keepdims=True), 1), 1)
    sizes, model = counts.sum(axis=1), parent
    for _ in range(rounds):
        response = response_of(model)
        likelihood = cell_likelihoods(response, summaries)
        prior = _fit_prior(likelihood, np.array(model.prior), np.array(parent.prior))
        in_cells = (sizes / (likelihood @ prior)) @ likelihood * prior
        expected = tilted(response.qualities.shape, middles(response.qualities.tilts)) @ in_cells
        # The parent has its say through ratings that follow its shape, where the category's items lie.
        mean = np.array([middles(response.qualities.means) @ prior])
        ours, parents = (with_mean(np.array(each.shape)[:, None], mean)[:, 0] for each in (model, parent))
        ratio = (counts.sum(axis=0) + PARAMETERS.parent_items * parents) / (expected + PARAMETERS.parent_items * ours)
        model = _with(model, ours * ratio, prior)
    return model


def fit_prior(model: CategoryModel, parent: CategoryModel, summaries: Summaries) -> CategoryModel:
    """The prior under `model`'s shape and herding, drawn toward the parent's."""
    likelihood = cell_likelihoods(response_of(model), summaries)
    prior = _fit_prior(likelihood, np.array(model.prior), np.array(parent.prior))
    return structs.replace(model, prior=vector(_mixed_with_flat(prior)))


def blend(own: CategoryModel, parent: CategoryModel, share: float) -> CategoryModel:
    """With this share of its own shape and prior, and the rest of the parent's."""
    shape = np.array(own.shape) ** share * np.array(parent.shape) ** (1 - share)
    return _with(own, shape, share * np.array(own.prior) + (1 - share) * np.array(parent.prior))


def _fit_prior(likelihood: Floats, prior: Floats, parent: Floats) -> Floats:
    apart = np.subtract.outer(np.arange(CELLS), np.arange(CELLS))
    for number in range(PARAMETERS.rounds):
        if number % 5 == 0:
            width = PARAMETERS.smoothing + PARAMETERS.thin_smoothing / np.sqrt(len(likelihood) * prior + 0.25)
            blur = softmax(-((apart / width) ** 2) / 2)
        items = blur @ ((1 / (likelihood @ prior)) @ likelihood * prior)
        prior = (items + PARAMETERS.parent_items * parent) / (len(likelihood) + PARAMETERS.parent_items)
    return prior


def _mixed_with_flat(prior: Floats) -> Floats:
    return (1 - PARAMETERS.flat_share) * prior + PARAMETERS.flat_share / CELLS


def _with(model: CategoryModel, shape: Floats, prior: Floats) -> CategoryModel:
    shape, prior = np.maximum(shape / shape.sum(), 1e-4), np.maximum(prior / prior.sum(), 1e-6)
    return structs.replace(model, shape=vector(shape), prior=vector(prior))
