"""Making torch and optimcheck take the device for the one whose rules it follows."""

import sys

import torch

from . import backend, rules, stream

_LISTS_OF_DEVICES = ("_get_foreach_kernels_supported_devices", "_get_capturable_supported_devices")


def put_on():
    if not rules.active.favoured_by_optim:
        _hide_from_optim()
    if rules.active.graphs:
        torch.cuda.CUDAGraph = stream.Graph
        torch.cuda.graph = stream.capture
        torch.cuda.device = backend.Selected
    if rules.active.passes_for:
        _pass_for(rules.active.passes_for)


def _hide_from_optim():
    """Take the device out of torch.optim's lists, in each module that has imported them."""
    for name, module in list(sys.modules.items()):
        if name.startswith("torch.optim."):
            for function in _LISTS_OF_DEVICES:
                if hasattr(module, function):
                    setattr(module, function, _without_the_device(getattr(module, function)))


def _without_the_device(list_devices):
    def others(*args, **kwargs):
        return [kind for kind in list_devices(*args, **kwargs) if kind != rules.NAME]

    return others


def _pass_for(real):
    """Give it the real type's row, its implementations, and its skips and known defects."""
    from optim_db import devices, impls, selectors

    def type_name(device):
        kind = devices.type_name(device)
        return real if kind == rules.NAME else kind

    devices.DEVICE_TYPES[rules.NAME] = devices.DEVICE_TYPES[real]
    impls.type_name = selectors.type_name = type_name
