"""Compiling plain loops. Numba is slow to import, so import a module that uses this only where it is needed."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime.nrt import rtsys


class _Packer(CompileResultCacheImpl):
    def reduce(self, cres: Any) -> Any:
        """Without the environments of callees that hold no constants, as loading one imports its module."""
        *code, environments = super().reduce(cres)  # type: ignore[no-untyped-call]
        return *code, tuple(each for each in environments if each.consts)


class _Cache(FunctionCache):
    """Numba's own loads the whole compiler, and SciPy, before any code. These are private parts, so Numba is pinned."""

    _impl_class = _Packer

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compiled at its first call, and cached beside the source or, in a read-only install, in the user's cache."""
    compiled: Any = numba.njit(nogil=True)(function)
    compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(F, compiled)
