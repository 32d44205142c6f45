"""How a multi-tensor kernel walks its lists, after torch's MultiTensorApply.cuh.

The limits are those of builds for CUDA 12 and ROCm. Builds for CUDA 13 have seven times as much.
"""

from typing import NamedTuple

import torch

from . import faults, stream

CHUNK = 65_536
MAX_BLOCKS = 320
#: By depth, which is the number of lists that the kernel reads or writes.
MAX_TENSORS = {1: 110, 2: 64, 3: 48, 4: 36, 5: 30}

_is_dense = torch.ops.aten.is_non_overlapping_and_dense.default._op


class Piece(NamedTuple):
    """The elements of one tensor, in the order of memory, that one launch covers."""

    index: int
    start: int
    stop: int

    def of(self, tensors):
        tensor = tensors[self.index]
        offset = tensor.storage_offset() + self.start
        return tensor.as_strided((self.stop - self.start,), (1,), offset)


def can_walk(lists, *, mixed_dtypes=False):
    """torch's `check_fast_path_restrictions`, in ForeachUtils.h."""
    firsts = lists[0]
    device = firsts[0].device
    for tensors in lists:
        if len(tensors) != len(firsts):
            return False
        dtype = tensors[0].dtype if mixed_dtypes else firsts[0].dtype
        for first, tensor in zip(firsts, tensors, strict=True):
            if tensor.device != device or tensor.dtype != dtype or tensor.is_sparse:
                return False
            if tensor.shape != first.shape or not _lies_like(tensor, first):
                return False
    return True


def _lies_like(tensor, first):
    """Whether it has no gaps or overlaps, and the other's strides wherever they matter."""
    if not (tensor.is_contiguous() or _is_dense(tensor)):
        return False
    if tensor.stride() == first.stride():
        return True
    dimensions = zip(tensor.shape, tensor.stride(), first.stride(), strict=True)
    return all(size == 1 or own == other for size, own, other in dimensions)


def run(kernel, sizes, max_tensors, launch):
    """Call `launch(pieces)` for each launch of the kernel so named, now or in a graph."""
    fault = faults.within(kernel)
    if fault == "illegal-access":
        stream.submit(stream.access_illegal_memory)
        return
    launches = plan(sizes, max_tensors, fault)

    def launch_all():
        for pieces in launches:
            launch(pieces)

    stream.submit(launch_all)


def plan(sizes, max_tensors, fault=""):
    """The pieces of each launch. One ends when it has all its tensors, or all its blocks."""
    launches, pieces, slots, blocks = [], [], 0, 0
    for index, size in enumerate(sizes):
        if size or fault == "empty-at-boundary":
            slots += 1
        done = 0
        while done < size:
            count = min(size - done, (MAX_BLOCKS - blocks) * CHUNK)
            start = 0 if fault == "split-restarts" else done
            if slots <= max_tensors:
                pieces.append(Piece(index, start, start + count))
            done += count
            blocks += -(-count // CHUNK)
            if blocks == MAX_BLOCKS or slots == max_tensors:
                launches.append(pieces)
                pieces, blocks = [], 0
                slots = 1 if done < size else 0
    if not (fault == "lost-last-launch" and sizes[-1] == 0):
        launches.append(pieces)
    return [pieces for pieces in launches if pieces]
