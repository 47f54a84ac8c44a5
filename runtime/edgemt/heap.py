"""Gives freed memory back to the system."""

import ctypes
import platform


def trim_heap() -> None:
    """glibc keeps what is freed, so without this a closed model still counts as the process's."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
