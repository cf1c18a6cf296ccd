"""Having glibc reuse the memory of one step for the next.

The engines allocate and free large buffers at every step. glibc would map each anew, and the kernel would zero it.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # mallopt's parameters.
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


@contextmanager
def reused() -> Iterator[None]:
    """What was freed within the block goes back to the system at its end."""
    if _GLIBC is None:
        yield
        return
    _GLIBC.mallopt(_ARENA_MAX, 1)  # A thread's own arena maps whatever exceeds 64 MB.
    _GLIBC.mallopt(_MMAP_MAX, 0)
    _GLIBC.mallopt(_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        _GLIBC.mallopt(_MMAP_MAX, 65536)
        _GLIBC.mallopt(_TRIM_THRESHOLD, 64 * 2**20)
        _GLIBC.malloc_trim(0)
