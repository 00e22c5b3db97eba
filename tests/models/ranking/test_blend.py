from dataclasses import replace

import numpy as np
import pytest

from herdless_models.ranking.blend import Blend, Examples, Trainer, gradients

DEFAULT = Blend.linear(np.zeros(3))


def examples_of(truth, count, seed=0):
    """The first of each example's eight candidates is drawn from the softmax of `truth`."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(count, 3, 8))
    order = np.argsort(-truth(features) - random.gumbel(size=(count, 8)), axis=1)
    features = np.take_along_axis(features, order[:, None], 2).astype(np.float32)
    return Examples(features, np.zeros((count, 8), np.float32), np.ones(count, np.float32))


def test_gradients_match_finite_differences():
    random, examples = np.random.default_rng(1), examples_of(lambda x: x[:, 0], 20)
    examples = replace(examples, weight=random.random(20))
    blend = Blend(*(random.normal(size=shape) for shape in [3, (4, 3), 4, 4]))
    for (name, array), slope in zip(vars(blend).items(), gradients(blend, examples), strict=True):
        step = 1e-6 * random.normal(size=array.shape)
        change = examples.loss(replace(blend, **{name: array + step})) - examples.loss(blend)
        assert change == pytest.approx((slope * step).sum(), rel=1e-3)


def test_it_learns_what_no_linear_blend_can():
    def truth(x):
        return x[:, 0] + 2 * np.abs(x[:, 1])

    train, test = examples_of(truth, 4000), examples_of(truth, 2000, seed=1)
    best = -np.log(np.exp(truth(test.features)[:, 0]) / np.exp(truth(test.features)).sum(axis=1)).mean()
    assert test.loss(Trainer().fit(train, DEFAULT, np.arange(len(train)))) < best + 0.05
    assert test.loss(Trainer(units=0).fit(train, DEFAULT, np.arange(len(train)))) > best + 0.3
