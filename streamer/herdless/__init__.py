"""Debiased scores and crowd-learning recommendations: a data frame in, a data frame out."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from herdless.notebook.functions import InputError, forecast, recommend, score

__all__ = ["InputError", "forecast", "recommend", "score"]


def __getattr__(name: str) -> Any:
    # Every module of herdless is imported through this one, so it loads nothing until asked.
    if name in __all__:
        return getattr(importlib.import_module("herdless.notebook.functions"), name)
    raise AttributeError(f"module 'herdless' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
