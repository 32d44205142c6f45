"""What a vendor registers with torch: the device type, `torch.gpu`, and an allocator."""

import types

import torch
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from . import memory, rules, stream

#: What the device says that it has. Nothing enforces it.
MEMORY_BYTES = 2 << 30


class Selected:
    """Stands in for `torch.cuda.device`. Kernels go by their operands, so it selects nothing."""

    def __init__(self, device):
        self.idx = rules.resolved(device).index

    def __enter__(self):
        return None

    def __exit__(self, *exception):
        return False


def register():
    _setup_privateuseone_for_python_backend(rules.NAME, _module())
    # Autograd has no thread for gpu:1, as the device guard that Python gets counts one device.
    torch.autograd.set_multithreading_enabled(False)
    torch.UntypedStorage.__new__ = _new_storage


def _module():
    module = types.ModuleType(f"torch.{rules.NAME}")
    vars(module).update(
        is_available=lambda: True,
        is_initialized=lambda: True,
        device_count=lambda: rules.active.device_count,
        current_device=lambda: 0,
        device=Selected,
        get_device_name=lambda device=None: "stand-in GPU",
        mem_get_info=lambda device=None: (MEMORY_BYTES, MEMORY_BYTES),
        synchronize=lambda device=None: stream.synchronize(),
        empty_cache=stream.require_context,
        get_amp_supported_dtype=lambda: [torch.float16, torch.bfloat16],
        # Random numbers come from the CPU's generator.
        manual_seed_all=lambda seed: None,
        get_rng_state=lambda device=None: torch.get_rng_state(),
        set_rng_state=lambda state, device=None: torch.set_rng_state(state),
        _is_in_bad_fork=lambda: False,
    )
    return module


def _new_storage(cls, *args, **kwargs):
    """Allocate a storage, as loading and `deepcopy` do. Python cannot register an allocator."""
    device = kwargs.get("device")
    if device is None or torch.device(device).type != rules.NAME:
        return torch._C.StorageBase.__new__(cls, *args, **kwargs)
    return memory.device_storage(torch.UntypedStorage(*args), rules.resolved(device))
