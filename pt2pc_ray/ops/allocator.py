"""Keeping freed memory in the process between steps."""

import ctypes
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # glibc's malloc.h


def keep_freed_memory() -> None:
    """glibc hands each large freed tensor back to the system, and the next step pays for its pages again."""
    if platform.libc_ver()[0] == "glibc":
        for option, size in ((_MMAP_THRESHOLD, 32 * 2**20), (_TRIM_THRESHOLD, 2**30), (_TOP_PAD, 64 * 2**20)):
            ctypes.CDLL(None).mallopt(option, size)
