"""Keeping one batch's memory for the next."""

import ctypes
import os
import platform
from functools import cache

# The numbers of glibc's settings.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_MOST_KEPT_BYTES = 256 << 20
_LARGEST_POOLED_BYTES = 32 << 20


@cache
def keep_freed_memory() -> None:
    """glibc would hand a batch's arrays back to the system, and fault in new pages for the next.

    A user's own settings for it stand.
    """
    is_tuned = {"MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"} & os.environ.keys()
    if is_tuned or platform.system() != "Linux":
        return
    # Other C libraries lack it, or ignore these settings.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, _LARGEST_POOLED_BYTES)
        mallopt(_TRIM_THRESHOLD, _MOST_KEPT_BYTES)
