"""Faults to seed, each of a kind that only shows on a GPU.

A fault is written `NAME`, or `NAME:PREFIX` to confine it to the multi-tensor kernels whose names
begin so: `illegal-access:_fused_sgd`, `lost-last-launch:_foreach`.
"""

import torch

FAULTS = {
    "lost-last-launch": "No last launch is made if the last tensor is empty (pytorch #100701).",
    "empty-at-boundary": (
        "Empty tensors take slots in a launch. If one takes the last, the launch is not seen to be "
        "full, and the tensors that overflow it are left out (after pytorch #94865)."
    ),
    "split-restarts": "A tensor split across two launches starts again from its first chunk.",
    "illegal-access": "The kernel returns, and every operation after it raises.",
    "host-lr-misread": "A fused kernel takes a tensor lr on the CPU for 1.",
    "bfloat16-state-lost": "Fused Adam does not store the bfloat16 state of float32 parameters.",
    "first-device-only": "Of a group on two GPUs, only the first one's tensors are stepped.",
}

_seeded, _prefix = "", ""
_group = torch.optim.Optimizer._group_tensors_by_device_and_dtype


def seed(fault):
    """Put one fault in place of any earlier one. `None` leaves the device sound."""
    global _seeded, _prefix
    name, _, prefix = (fault or "").partition(":")
    if name and name not in FAULTS:
        raise ValueError(f"the stand-in GPU has no fault {name!r}: choose from {', '.join(FAULTS)}")
    if prefix and not prefix.startswith(("_fused", "_foreach")):
        raise ValueError(f"the name of no multi-tensor kernel begins with {prefix!r}")
    if name == "first-device-only":
        if prefix:
            raise ValueError(f"{name} is a fault of torch.optim, and not of a kernel")
        torch.optim.Optimizer._group_tensors_by_device_and_dtype = staticmethod(_group_first_gpu)
    _seeded, _prefix = name, prefix


def within(kernel):
    """The name of the fault that a kernel has, if any."""
    return _seeded if kernel.startswith(_prefix) else ""


def _group_first_gpu(lists, with_indices=False):
    groups = _group(lists, with_indices)
    if _seeded != "first-device-only":
        return groups
    gpus = [tensor.device for tensor in lists[0] if not tensor.is_cpu]
    others = set(gpus) - set(gpus[:1])
    return {key: group for key, group in groups.items() if key[0] not in others}
