"""What items would score if a campaign counted in full, or not at all."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from herdless_models.arrays import Floats, Ints
from herdless_models.herding.campaigns import Campaigns
from herdless_models.herding.histories import Histories
from herdless_models.herding.model import CategoryModel
from herdless_models.herding.registry import MODELS, score
from herdless_models.herding.summaries import summarise

SMALL_SHARE = 0.05
"""A campaign below this share of its item's weight moves the score as it moves the mean, which spares two passes."""


def scores_with_and_without(
    models: Sequence[CategoryModel], which: Ints, histories: Histories, campaigns: Campaigns
) -> Floats:
    """(2, campaigns), in levels. Item r has `models[which[r]]`, and its other campaigns count as they do."""
    index, starts = campaigns.members(histories)
    result, held = np.empty((2, len(campaigns))), campaigns.held_back(histories)
    for item in np.unique(campaigns.item).tolist():
        own, model, first = histories.rows(item, item + 1), models[which[item]], histories.starts[item]
        caps = MODELS[model.name].weighs_ratings
        weight = own.column("weight") if caps else np.ones(len(own.levels), np.float32)
        counted = weight * (1 - caps * held[first : histories.starts[item + 1]])
        now, total, level = (
            _score(model, own, counted),
            counted.sum(dtype=float),
            (counted * own.levels).sum(dtype=float),
        )
        numbers = range(*campaigns.item.searchsorted([item, item + 1]))
        for number, run in zip(numbers, pairwise(starts[numbers.start : numbers.stop + 1]), strict=True):
            members = index[slice(*run)] - first
            for case, wanted in enumerate([weight[members], np.zeros(len(members), np.float32)]):
                if len(members) < SMALL_SHARE * total:
                    change = wanted - counted[members]
                    moved = (level + change @ own.levels[members]) / (total + change.sum()) - level / total
                    result[case, number] = np.clip(now + moved, 0, own.n_levels - 1)
                else:
                    changed = counted.copy()
                    changed[members] = wanted
                    result[case, number] = _score(model, own, changed)
    return result


def _score(model: CategoryModel, history: Histories, counted: Floats) -> float:
    if not MODELS[model.name].weighs_ratings:
        history, counted = history.where(counted > 0), counted[counted > 0]
    summary = summarise(history, counted)
    return float(score([model], np.zeros(1, np.int64), summary).mean[0])
