import numpy as np

from herdless_models.matrices import invert


def test_inversion_agrees_with_lapack():
    roots = np.random.default_rng(0).normal(size=(900, 11, 11))
    matrices = roots @ roots.mT + np.eye(11)
    np.testing.assert_allclose(invert(matrices.T.copy()).T, np.linalg.inv(matrices), atol=1e-10)
