"""The sets of rules that the device can follow."""

from dataclasses import dataclass

import torch

NAME = "gpu"


@dataclass(frozen=True, kw_only=True)
class Rules:
    #: The device type that optimcheck is made to take it for. `None`: optimcheck is told nothing.
    passes_for: str | None
    device_count: int = 1
    #: It holds float64 and complex128.
    doubles: bool = False
    #: torch.optim picks foreach unasked, and accepts `capturable=True`, as for any PrivateUse1.
    favoured_by_optim: bool = True
    #: foreach operators have kernels of their own. Otherwise they loop over the tensors.
    foreach_kernels: bool = False
    fused_kernels: tuple[str, ...] = ()
    #: Fused Adam takes float32 parameters with bfloat16 state.
    mixed_precision: bool = False
    graphs: bool = False
    tf32: bool = False


RULES = {
    "cuda": Rules(
        passes_for="cuda",
        device_count=2,
        doubles=True,
        foreach_kernels=True,
        fused_kernels=("_fused_adam_", "_fused_adamw_", "_fused_sgd_", "_fused_adagrad_"),
        mixed_precision=True,
        graphs=True,
        tf32=True,
    ),
    "mps": Rules(
        passes_for="mps",
        favoured_by_optim=False,
        fused_kernels=("_fused_adam_", "_fused_adamw_", "_fused_sgd_"),
    ),
    "unknown": Rules(passes_for=None),
}

active = RULES["cuda"]


def choose(name):
    global active
    if name not in RULES:
        raise ValueError(f"the stand-in GPU has no rules {name!r}: choose from {', '.join(RULES)}")
    active = RULES[name]


def require_dtype(dtype):
    """Refuse a dtype that the device cannot hold, with the type of error that MPS raises."""
    if not active.doubles and dtype in (torch.float64, torch.complex128):
        raise TypeError(f"Cannot convert a {NAME} Tensor to {dtype}: it doesn't support float64")


def resolved(device):
    """The device with its index, which must be that of one that is present."""
    if isinstance(device, int):
        device = torch.device(NAME, device)
    index = torch.device(device or NAME).index or 0
    if index >= active.device_count:
        raise RuntimeError(f"invalid device ordinal: {index}")
    return torch.device(NAME, index)
