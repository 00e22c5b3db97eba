"""Settings of the allocator and the garbage collector, for processes that work through large batches."""

import gc

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8
"""From glibc's malloc.h."""


def suit_batches() -> None:
    """Call it before starting threads."""
    # With a heap for each thread, what one frees is of no use to the others.
    _call_glibc("mallopt", _ARENA_MAX, 1)
    # A batch makes some hundred thousand objects and no cycles, so frequent collections would only cost time.
    gc.set_threshold(200_000, 20, 20)


def keep_freed_memory() -> None:
    """For a command that soon ends. glibc hands each large array back, and the next then faults in every page again."""
    suit_batches()
    _call_glibc("mallopt", _TRIM_THRESHOLD, 2**31 - 1)
    _call_glibc("mallopt", _MMAP_MAX, 0)


def give_back() -> None:
    """Return the heap's free pages, which glibc keeps wherever anything in use lies above them."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(function: str, *arguments: int) -> None:
    # Imported here, as `herdless --help` loads this module.
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None)[function](*arguments)
