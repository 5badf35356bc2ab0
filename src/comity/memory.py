"""Keep a process from staying at the size of its peak."""

import ctypes
import platform
import subprocess
import sys

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_ARENA_MAX, _MMAP_THRESHOLD, _TRIM_THRESHOLD = -8, -3, -1


def compile_elsewhere() -> None:
    """Fill the kernels' cache from another process: one that compiles keeps 70 MB for good."""
    subprocess.run([sys.executable, "-Pm", "comity", "check", "hello"], stdout=subprocess.DEVNULL)


def tune_allocator() -> None:
    """Left alone, glibc keeps for each thread as much as that thread's largest request took."""
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 2)
        _GLIBC.mallopt(_MMAP_THRESHOLD, 1 << 20)
        _GLIBC.mallopt(_TRIM_THRESHOLD, 4 << 20)


def release_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
