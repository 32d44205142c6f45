"""The memory limit of a run. Linux enforces it; elsewhere only the size of cases guards memory."""

import contextlib
import functools
import mmap
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

GIB = 2**30
#: The gate's largest case takes a tenth of this.
GATE_LIMIT = 4 * GIB
#: Where a container's own limit is, under each version of cgroups.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
#: What Python, torch, C++, OpenMP and OpenBLAS say when an allocation fails.
_NO_MEMORY = re.compile(
    r"MemoryError|(can't|cannot|unable to) allocate|bad_alloc|Memory allocation.* failed", re.I
)
#: For each active `limited` block, a function that restores the limit from before it.
_restorers: list[Callable[[], None]] = []


def default_limit(profile: str) -> float:
    """Bytes: half of the machine's, shared among the workers; in the gate, far less will do."""
    if sys.platform == "win32":
        return GATE_LIMIT
    sizes = [os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # there is none, or it says "max"
            sizes.append(int(Path(path).read_text()))
    share = min(sizes) / 2 / int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    return share if profile == "full" else min(share, GATE_LIMIT)


@contextlib.contextmanager
def limited(limit: float) -> Iterator[None]:
    """A block in which an allocation fails once the process has grown by so many bytes."""
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    used = int(Path("/proc/self/statm").read_text().split()[5]) * mmap.PAGESIZE
    caps = [used + int(limit), *(cap for cap in before if cap != resource.RLIM_INFINITY)]
    resource.setrlimit(resource.RLIMIT_DATA, (min(caps), before[1]))
    _restorers.append(functools.partial(resource.setrlimit, resource.RLIMIT_DATA, before))
    try:
        yield
    finally:
        _restorers.pop()()


def lift_limit() -> None:
    """End the innermost `limited` block's limit early. A GPU's libraries map many gigabytes."""
    if _restorers:
        _restorers[-1]()


def ran_out(message: str) -> bool:
    """Whether an error, or the last words of a process, tell of a failed allocation."""
    return _NO_MEMORY.search(message) is not None
