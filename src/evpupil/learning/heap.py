"""Lets a CPU training use the same memory from one step to the next."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.


def keep_freed_memory() -> None:
    """From now on, this process keeps what it frees, and so stays at its peak size until it ends.

    By default glibc hands each large block back to the kernel, which must then find and clear every
    page of it again. For a batch of whole surfaces, that takes as long as all the arithmetic.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
