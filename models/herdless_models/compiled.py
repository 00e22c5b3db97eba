"""Compiling plain loops. Numba is slow to import, so import a module that uses this only where it is needed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compiled at its first call, and cached beside the source or, in a read-only install, in the user's cache."""
    return cast(F, numba.njit(cache=True, nogil=True)(function))
