"""Device memory, which is host memory under another device's name.

Each tensor on the device has a *twin*: a CPU tensor over the same bytes, for CPU kernels to use.
"""

import functools

import torch
from torch import Tensor

from . import rules

CPU = torch.device("cpu")

_aten = torch.ops.aten
_Key = torch._C.DispatchKey
_storage_at = torch._C._construct_storage_from_data_pointer
# These two only write a tensor's metadata, so their kernels serve any device.
_alias = functools.partial(_aten.alias.default._op_dk, _Key.CompositeExplicitAutograd)
_point_at = functools.partial(_aten.set_.source_Storage_storage_offset._op_dk, _Key.CPU)


class _Placeholder(Tensor):
    """The only kind of tensor that Python can make on a device index other than 0."""

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        raise NotImplementedError(func)


@functools.cache
def _blank(device, dtype):
    rules.require_dtype(dtype)
    return _alias(Tensor._make_wrapper_subclass(_Placeholder, (0,), dtype=dtype, device=device))


def device_storage(host, device):
    """A storage on the device over the bytes of a CPU storage, which it keeps alive."""
    storage = _storage_at(host.data_ptr(), device, host.nbytes())
    storage.host, storage.twins = host, {}
    return storage


def adopt(host, device):
    """A tensor on the device whose twin is `host`."""
    if host.is_sparse:
        return _aten._sparse_coo_tensor_with_dims_and_tensors(
            host.sparse_dim(),
            host.dense_dim(),
            host.shape,
            adopt(host._indices(), device),
            adopt(host._values(), device),
            dtype=host.dtype,
            layout=host.layout,
            device=device,
            is_coalesced=host.is_coalesced(),
        )
    tensor = _alias(_blank(device, host.dtype))
    _bind(tensor, host, device)
    if host.is_conj() or host.is_neg():
        _copy_flags(host, tensor)
    return tensor


def follow(tensor, host):
    """Make a tensor match its twin, after a kernel has resized that or given it other storage."""
    if tensor.is_sparse:
        _aten.copy_sparse_to_sparse_(tensor, adopt(host, tensor.device))
    elif host.shape != tensor.shape or host.stride() != tensor.stride():
        _bind(tensor, host, tensor.device)


def twin(tensor):
    """The tensor's twin. It is shared between calls, so must not be resized."""
    if tensor.is_sparse:
        return new_twin(tensor)
    twins = getattr(tensor.untyped_storage(), "twins", {})
    key = _view_of(tensor)
    host = twins.get(key)
    if host is None:
        host = twins[key] = new_twin(tensor)
    return host


def new_twin(tensor):
    if tensor.is_sparse:
        return torch.sparse_coo_tensor(
            new_twin(tensor._indices()),
            new_twin(tensor._values()),
            tensor.shape,
            device=CPU,
            is_coalesced=tensor.is_coalesced(),
            check_invariants=False,
        )
    storage = tensor.untyped_storage()
    if hasattr(storage, "host"):
        host_storage = storage.host
    else:  # torch's serialization makes storages of its own from bare pointers
        host_storage = _storage_at(storage.data_ptr(), CPU, storage.nbytes())
    host = torch.empty(0, dtype=tensor.dtype, device=CPU)
    host.set_(host_storage, tensor.storage_offset(), tensor.shape, tensor.stride())
    _copy_flags(tensor, host)
    return host


def _bind(tensor, host, device):
    storage = device_storage(host.untyped_storage(), device)
    storage.twins[_view_of(host)] = host
    _point_at(tensor, storage, host.storage_offset(), host.shape, host.stride())


def _view_of(t):
    return t.dtype, t.storage_offset(), t.shape, t.stride(), t.is_conj(), t.is_neg()


def _copy_flags(source, target):
    torch._C._set_conj(target, source.is_conj())
    torch._C._set_neg(target, source.is_neg())
