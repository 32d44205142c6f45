"""Telling a slow optimizer from one that hangs: it has hung if no step ends in time."""

import faulthandler
import os
import time
from dataclasses import dataclass
from typing import TextIO

#: Seconds, unless a run is given another.
TIMEOUT = 120.0
#: Of the timeout. Winding the timer starts a thread, so it is done no more often than this.
_INTERVAL = 0.02


@dataclass
class _Watch:
    timeout: float
    stack: TextIO
    process: int
    wound: float = -float("inf")


_watch: _Watch | None = None


def start(timeout: float, stack: TextIO) -> None:
    """From now on, end the process and write its stack if it goes so long without a `beat`."""
    global _watch
    _watch = _watch or _Watch(timeout, stack, os.getpid())
    beat()


def beat() -> None:
    # A fork lacks the timer's thread, and would wait for it for ever.
    if not _watch or _watch.process != os.getpid():
        return
    if (now := time.monotonic()) - _watch.wound > _INTERVAL * _watch.timeout:
        _watch.wound = now
        seconds = (1 + _INTERVAL) * _watch.timeout
        faulthandler.dump_traceback_later(seconds, file=_watch.stack, exit=True)


def stop() -> None:
    global _watch
    _watch = None
    faulthandler.cancel_dump_traceback_later()


def timeout() -> float:
    return _watch.timeout if _watch else TIMEOUT
