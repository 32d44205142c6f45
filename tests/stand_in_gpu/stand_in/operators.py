"""torch's single-tensor operators on the device: check the operands, then run on their twins."""

import functools

import torch
from torch import Tensor

from . import arithmetic, memory, rules, stream

library = torch.library.Library("aten", "IMPL")

_Key = torch._C.DispatchKey

#: They touch no numbers, so the CPU's kernels take the device's tensors as they are.
_DENSE_METADATA = {
    "as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex", "set_",
    "is_set_to",
}  # fmt: skip
_SPARSE_METADATA = {
    "_indices", "indices", "_values", "values", "_nnz", "sparse_dim", "dense_dim", "_dimI", "_dimV",
    "is_coalesced", "_coalesced_", "_sparse_coo_tensor_with_dims", "empty", "empty_like", "clone",
    "_sparse_coo_tensor_with_dims_and_tensors", "copy_", "copy_sparse_to_sparse_", "zero_",
    "sparse_resize_", "sparse_resize_and_clear_", "resize_as_sparse_", "zeros",
}  # fmt: skip
#: torch composes these from other operators. Run whole, they enter Python once.
_COMPOSITES = (
    "copy_", "_to_copy", "clone", "zeros", "ones", "full", "empty_like", "zeros_like", "full_like",
    "ones_like", "abs", "abs_", "sum",
)  # fmt: skip

_COPIES = {"copy", "_to_copy"}
_TAKE_HOST_INDICES = {"index", "index_put", "_index_put_impl"}
#: Most pointwise operators take a 0-dim CPU tensor for a number. These are the exceptions.
_TAKE_HOST_SCALARS = {"fill", "masked_fill", "index_fill", "floor_divide"}
_REFUSE_HOST_SCALARS = {"addcdiv", "clamp"}
#: Their result, or its size, is a number that the host must wait for.
_READ_BACK = {"_local_scalar_dense", "equal", "nonzero", "masked_select", "_unique2", "_coalesce"}


def register():
    for name in [*_names_with_kernel("CPU"), *_COMPOSITES]:
        if name.partition(".")[0] in _DENSE_METADATA:
            library.impl(name, functools.partial(overload(name)._op_dk, _Key.CPU), "PrivateUse1")
        elif not name.startswith("_fused_"):
            library.impl(name, functools.partial(_call, name), "PrivateUse1")
    for name in _names_with_kernel("SparseCPU"):
        if name.partition(".")[0] in _SPARSE_METADATA:
            kernel = functools.partial(overload(name)._op_dk, _Key.SparseCPU)
        else:
            kernel = functools.partial(_call, name)
        library.impl(name, kernel, "SparsePrivateUse1")


def overload(name):
    """The operator with a name such as "add_.Tensor"."""
    packet, _, variant = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), variant or "default")


def mixed_devices(first, second):
    return RuntimeError(
        "Expected all tensors to be on the same device, "
        f"but found at least two devices, {first} and {second}!"
    )


def _names_with_kernel(key):
    names = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    return [name.removeprefix("aten::") for name in names if name.startswith("aten::")]


def _call(name, /, *args, **kwargs):
    stream.require_context()
    with torch._C.DisableTorchFunction():
        return _operator(name)(args, kwargs)


class _Operator:
    """One overload, with all that can be known of it before a call."""

    def __init__(self, name):
        op = overload(name)
        arguments = op._schema.arguments
        written = [a for a in arguments if a.alias_info and a.alias_info.is_write]
        self.family = name.partition(".")[0].rstrip("_")
        self.written_positions = [arguments.index(a) for a in written if not a.kwarg_only]
        self.written_keywords = [a.name for a in written if a.kwarg_only]
        self.mutates = bool(written)
        self.resizes = bool(self.written_keywords) or torch.Tag.inplace_view in op.tags
        self.is_random = torch.Tag.nondeterministic_seeded in op.tags
        self.takes_host_scalars = _takes_host_scalars(self.family)
        # A wrapped number arrives as a plain one, which only another overload of these takes.
        self.compute = op.overloadpacket if "bitwise" in name else arithmetic.kernel_for(op)

    def __call__(self, args, kwargs):
        operands = _tensors_in([*args, *kwargs.values()])
        written = self._written(args, kwargs)
        device = self._device(operands, written, args, kwargs)
        on_host = [t for t in operands if t.is_cpu]
        if self.is_random:
            stream.require_generator()
        if self.family in _READ_BACK or (self.family in _COPIES and (on_host or device is None)):
            stream.synchronize()

        if on_host and self.takes_host_scalars:
            args = [_by_value(value) for value in args]
        lower = memory.new_twin if self.resizes else memory.twin
        args = [_lowered(value, lower) for value in args]
        kwargs = {key: _lowered(value, lower) for key, value in kwargs.items()}
        twins = self._written(args, kwargs)
        if stream.capturing:
            result = self._record(args, kwargs, twins)
        else:
            result = self.compute(*args, **kwargs)

        for tensor, twin in zip(written, twins, strict=True):
            if self.resizes or tensor.is_sparse:
                memory.follow(tensor, twin)
            if result is twin:
                return tensor
        if written and isinstance(result, tuple) and self.written_keywords:
            return tuple(written)
        return _raised(result, device)

    def _written(self, args, kwargs):
        if not self.mutates:
            return []
        values = [args[position] for position in self.written_positions]
        return _tensors_in(values + [kwargs[keyword] for keyword in self.written_keywords])

    def _device(self, operands, written, args, kwargs):
        """The device of the result, or `None` for the CPU. Operands must be where CUDA wants."""
        if asked := kwargs.get("device"):
            return None if asked.type == "cpu" else rules.resolved(asked)
        if self.family in _COPIES:
            return None if args[0].is_cpu else args[0].device
        if len(operands) == 1:
            return operands[0].device
        device = next(t.device for t in operands if not t.is_cpu)
        for tensor in operands:
            if tensor.device != device and not self._takes_from_host(tensor, written, args):
                raise mixed_devices(device, tensor.device)
        return device

    def _takes_from_host(self, tensor, written, args):
        if not tensor.is_cpu or any(tensor is target for target in written):
            return False
        if self.family in _TAKE_HOST_INDICES:
            return tensor.ndim == 0 or any(tensor is index for index in args[1])
        if self.family == "addcmul" and tensor is not args[2]:
            return False
        return tensor.ndim == 0 and self.takes_host_scalars

    def _record(self, args, kwargs, twins):
        """Add the call to the graph. It changes nothing yet, but must give its results a shape."""
        work = functools.partial(self.compute, *args, **kwargs)
        if twins and not self.resizes:
            stream.submit(work)
            return twins[0] if isinstance(args[0], Tensor) else None
        result = work()

        def refill():
            for old, new in zip(_tensors_in([result]), _tensors_in([work()]), strict=True):
                old.copy_(new)

        stream.submit(refill)
        return result


_operator = functools.cache(_Operator)


def _takes_host_scalars(family):
    packet = getattr(torch.ops.aten, family, None)
    if packet is None or family in _REFUSE_HOST_SCALARS:
        return False
    tags = [tag for variant in packet.overloads() for tag in getattr(packet, variant).tags]
    return family in _TAKE_HOST_SCALARS or torch.Tag.pointwise in tags


def _tensors_in(values):
    tensors = []
    for value in values:
        if isinstance(value, Tensor):
            tensors.append(value)
        elif isinstance(value, (list, tuple)):
            tensors += _tensors_in(value)
    return tensors


def _by_value(value):
    """A copy of a 0-dim CPU tensor. A kernel gets its number, which a graph then keeps."""
    if isinstance(value, Tensor) and value.is_cpu:
        return arithmetic.host_scalar(value)
    return value


def _lowered(value, lower):
    """An argument as a CPU kernel takes it."""
    if isinstance(value, Tensor):
        return value if value.is_cpu else lower(value)
    if isinstance(value, list):
        return [_lowered(item, lower) for item in value]
    return memory.CPU if isinstance(value, torch.device) else value


def _raised(result, device):
    """A CPU kernel's result, put on the device."""
    if isinstance(result, Tensor) and device is not None:
        return memory.adopt(result, device)
    if isinstance(result, (list, tuple)):
        return type(result)(_raised(item, device) for item in result)
    return result
