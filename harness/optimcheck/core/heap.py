"""Excluding long-lived objects from garbage collection."""

import atexit
import gc


def freeze_heap() -> None:
    """Exclude all current objects from garbage collection until the interpreter exits.

    The final collection must include them: an extension module that counts its live objects, as
    those built with nanobind do, reports each frozen one as a leak.
    """
    atexit.unregister(gc.unfreeze)
    atexit.register(gc.unfreeze)
    gc.freeze()
