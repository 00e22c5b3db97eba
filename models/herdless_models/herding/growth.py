"""The curve a exp(b n) - 1 that section 5.3 fits to f. It is only reported: it explodes when extrapolated."""

import numpy as np
from msgspec import structs

from herdless_models.arrays import Floats
from herdless_models.herding.model import CategoryModel


def fit_growth(positions: Floats, f: Floats) -> tuple[float, float]:
    """Least-squares a and b. For each b on a fine grid the best a has a closed form."""
    rates = np.sinh(np.linspace(-6, 6, 801)) / np.sinh(6) * 8 / positions.max()
    shapes = np.exp(rates[:, None] * positions)
    scales = shapes @ (f + 1) / (shapes**2).sum(axis=1)
    best = ((scales[:, None] * shapes - 1 - f) ** 2).sum(axis=1).argmin()
    return float(scales[best]), float(rates[best])


def with_growth(model: CategoryModel, longest: int) -> CategoryModel:
    """The model with the fit to its f, over the positions that the data reach."""
    positions = np.linspace(2, max(longest, 3), 64)
    a, b = fit_growth(positions, np.interp(np.log(positions), np.log(model.knots), model.f))
    return structs.replace(model, growth_a=a, growth_b=b)
