"""Runs operations on large objects with too little memory left to copy them."""

import contextlib
import ctypes
import functools
import resource

from _isolated import failures, listed

# The size in bytes of a large object. A third of it is left free.
N = 24 << 20
M_MMAP_THRESHOLD = -3
LIBC = ctypes.CDLL(None)
LIBC.malloc.restype = ctypes.c_void_p


def check(names, maker, source):
    if names.get("maker") != maker:
        names.update(maker=maker, x=eval(maker, names))
    with open("/proc/self/statm") as sizes:
        size = int(sizes.read().split()[0]) * resource.getpagesize()
    # The arena of another thread, such as the compiler's, holds 64 MiB in reserve. Use that up.
    resource.setrlimit(resource.RLIMIT_AS, (size, resource.RLIM_INFINITY))
    while LIBC.malloc(1 << 20):
        pass
    resource.setrlimit(resource.RLIMIT_AS, (size + N // 3, resource.RLIM_INFINITY))
    with contextlib.suppress(MemoryError):
        eval(source, names)
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def failures_when_scarce(setup, large):
    """`large` maps how to make `x` to a list of what to do with it. Both may use `N` and the names of `setup`."""
    # A fixed threshold stops malloc from keeping large free blocks, which would give some operations more room.
    LIBC.mallopt(M_MMAP_THRESHOLD, 1 << 20)
    names = {"N": N}
    exec(setup, names)
    return failures(
        (f"{maker}: {source}", functools.partial(check, names, maker, source))
        for maker, sources in large.items()
        for source in listed(sources)
    )
