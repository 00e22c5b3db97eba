import numpy as np
from scipy.optimize import nnls

from herdless_models.matrices import invert, solve_non_negative


def test_inversion_agrees_with_lapack():
    roots = np.random.default_rng(0).normal(size=(900, 11, 11))
    matrices = roots @ roots.mT + np.eye(11)
    np.testing.assert_allclose(invert(matrices.T.copy()).T, np.linalg.inv(matrices), atol=1e-10)


def test_non_negative_least_squares_agree_with_scipy_on_columns_that_are_alike():
    rng = np.random.default_rng(0)
    for _ in range(100):
        columns = rng.normal(size=(30, 1)) + rng.normal(size=(30, 14)) * 10 ** rng.uniform(-3, 0)
        target = columns @ rng.normal(0.3, 1, 14) + rng.normal(size=30)
        sizes = solve_non_negative(columns.T @ columns, columns.T @ target)
        np.testing.assert_allclose(sizes, nnls(columns, target)[0], atol=1e-5)
