"""The order in which the device works: at once, or into a graph. And the errors that outlast it.

The messages are CUDA's, since those are what a harness has to recognise.
"""

import contextlib

import torch

#: The graph that is being captured.
capturing = None
_lost = False
_capture_failed = False


class Graph:
    """Stands in for `torch.cuda.CUDAGraph`."""

    def __init__(self):
        self.work = []

    def replay(self):
        require_context()
        with torch._C.DisableTorchFunction(), torch.no_grad():
            for work in self.work:
                work()


@contextlib.contextmanager
def capture(graph):
    """Stands in for `torch.cuda.graph`."""
    global capturing
    require_context()
    if _capture_failed:
        raise RuntimeError("captures_underway.empty() INTERNAL ASSERT FAILED")
    capturing = graph
    try:
        yield
    finally:
        capturing = None
        if _capture_failed:
            raise _error("operation failed due to a previous error during capture")


def submit(work):
    """Call a function now, or at each replay if a graph is being captured."""
    if capturing:
        capturing.work.append(work)
    else:
        work()


def synchronize():
    """Let the host wait for the device, which ruins a capture."""
    global _capture_failed
    require_context()
    if capturing:
        _capture_failed = True
        raise _error("operation not permitted when stream is capturing")


def require_generator():
    """Refuse random numbers once a capture has failed: nothing took the generator out of it."""
    if _capture_failed and not capturing:
        raise RuntimeError("Offset increment outside graph capture encountered unexpectedly.")


def access_illegal_memory():
    """Lose the context. Kernels are asynchronous, so it is the next operation that raises."""
    global _lost
    _lost = True


def require_context():
    if _lost:
        raise _error("an illegal memory access was encountered")


def _error(words):
    return torch.AcceleratorError(f"CUDA error: {words}")
