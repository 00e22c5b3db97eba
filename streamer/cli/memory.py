"""Memory settings for commands that work through one large file and then end."""

import gc

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8
"""From glibc's malloc.h."""


def keep_freed_memory() -> None:
    """glibc hands each large array back to the system, and the next one then faults in every page again."""
    # Imported here, as `herdless --help` loads this module.
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_TRIM_THRESHOLD, 2**31 - 1), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
    # Records are freed by their reference counts, so frequent collections would find nothing.
    gc.set_threshold(200_000, 20, 20)
