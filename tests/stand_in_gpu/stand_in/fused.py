"""The fused optimizer kernels: what they refuse, in CUDA's words, and how they load and store."""

import functools

import numpy as np
import torch
from torch import Tensor

from . import arithmetic, faults, formulas, launches, memory, operators, rules, stream

_CPP_NAMES = {
    torch.float16: "Half",
    torch.bfloat16: "BFloat16",
    torch.float32: "Float",
    torch.float64: "Double",
}
#: What `TORCH_CHECK` says when it is given no message, as in fused SGD.
_BARE_CHECK = (
    "Expected {} to be true, but got false.  (Could this error message be improved?  If so, "
    "please report an enhancement request to PyTorch.)"
)


def register():
    kernels = {
        "_fused_adam_": _adam,
        "_fused_adamw_": _adam,
        "_fused_sgd_": _sgd,
        "_fused_adagrad_": _adagrad,
    }
    for kernel in rules.active.fused_kernels:
        for name in (kernel, f"{kernel}.tensor_lr"):
            call = functools.partial(_call, kernels[kernel], kernel)
            operators.library.impl(name, call, "PrivateUse1")


def _call(function, /, *args, **options):
    stream.require_context()
    with torch._C.DisableTorchFunction():
        function(*args, **options)


def _adam(kernel, params, grads, means, squares, peaks, steps, *, amsgrad, **options):
    lists = {"params": params, "grads": grads, "exp_avgs": means, "exp_avg_sqs": squares}
    if amsgrad:
        lists["max_exp_avg_sqs"] = peaks
    decoupled = kernel == "_fused_adamw_"
    mixed = rules.active.mixed_precision and params[0].dtype != means[0].dtype
    _require_devices([*lists.values(), steps], options)
    _require_same_layout(lists, mixed_dtypes=mixed)
    if mixed:
        _require_bfloat16_state(lists, "AdamW" if decoupled else "Adam")
    formula = functools.partial(formulas.adam, decoupled=decoupled, mixed=mixed)
    _launch(kernel, formula, list(lists.values()), steps, **options)


def _sgd(kernel, params, grads, velocities, **options):
    lists = {"params": params, "grads": grads}
    if velocities:
        lists["momentum_buffer_list"] = velocities
    _require_devices(lists.values(), options)
    if bool(velocities) != (options["momentum"] > 0):
        raise RuntimeError(f"Check failed: momentum {'>' if velocities else '=='} 0")
    if not launches.can_walk(list(lists.values())):
        # The condition is quoted as it is written, and this one goes over two lines.
        arguments = f"{' ' if velocities else ''}{{{', '.join(lists)}}}"
        condition = f"at::native::check_fast_path_restrictions({arguments})"
        raise RuntimeError(_BARE_CHECK.format(condition))
    _launch(kernel, formulas.sgd, list(lists.values()), [], **options)


def _adagrad(kernel, params, grads, totals, steps, **options):
    lists = {"params": params, "grads": grads, "state_sums": totals}
    _require_devices([*lists.values(), steps], options)
    _require_same_layout(lists)
    _launch(kernel, formulas.adagrad, list(lists.values()), steps, **options)


def _require_devices(lists, options):
    """Refuse tensors on another device. Only the lr may be on the CPU, or other than float32."""
    tensors = [tensor for tensors in lists for tensor in tensors]
    device = tensors[0].device
    for tensor in tensors:
        if tensor.device != device:
            raise operators.mixed_devices(device, tensor.device)
    for name in ("grad_scale", "found_inf", "lr"):
        value = options.get(name)
        if not isinstance(value, Tensor) or (name == "lr" and value.is_cpu):
            continue
        if value.device != device:
            raise RuntimeError(f"{name} must be on the same GPU device as the params")
        if value.dtype != torch.float32:
            raise RuntimeError(f"expected scalar type Float but found {_cpp_name(value)}")


def _require_same_layout(lists, *, mixed_dtypes=False):
    if not launches.can_walk(list(lists.values()), mixed_dtypes=mixed_dtypes):
        *names, last = lists
        raise RuntimeError(
            f"{', '.join(names)}, and {last} must have same dtype, device, and layout"
        )


def _require_bfloat16_state(lists, optimizer):
    """torch's `validate_mixed_precision_dtypes`, in fused_adam_utils.cuh."""
    for name, tensors in lists.items():
        dtype = "float32" if name in ("params", "grads") else "bfloat16"
        role = "optimizer states" if name.startswith("exp_avg") else name
        if tensors[0].dtype != getattr(torch, dtype):
            raise RuntimeError(
                f"Mixed-precision fused {optimizer} requires {dtype} {role}, "
                f"got {_cpp_name(tensors[0])}"
            )


def _cpp_name(tensor):
    return _CPP_NAMES.get(tensor.dtype, tensor.dtype)


def _launch(
    kernel, formula, lists, steps, *, lr, maximize, grad_scale=None, found_inf=None, **options
):
    if not lists[0][0].is_floating_point():
        raise NotImplementedError(f"{kernel} not implemented for {lists[0][0].dtype}")
    fault = faults.within(kernel)
    if isinstance(lr, Tensor) and lr.is_cpu:
        lr = 1.0 if fault == "host-lr-misread" else lr.item()
    params, grads, *states = ([memory.twin(t) for t in tensors] for tensors in lists)
    # Tensors on the device are read at the launch, which in a graph comes later.
    steps = [memory.twin(step) for step in steps]
    lr, grad_scale, found_inf = (
        memory.twin(x) if isinstance(x, Tensor) else x for x in (lr, grad_scale, found_inf)
    )

    def step_piece(piece):
        param, grad = piece.of(params), piece.of(grads)
        state = [piece.of(tensors) for tensors in states]
        gradient = _load(grad)
        if grad_scale is not None:
            gradient = gradient / gradient.dtype.type(_read(grad_scale))
            _store(grad, gradient)
        count = {"step": _read(steps[piece.index])} if steps else {}
        new_param, new_state = formula(
            _load(param),
            -gradient if maximize else gradient,
            [_load(tensor) for tensor in state],
            lr=_read(lr) if isinstance(lr, Tensor) else lr,
            **count,
            **options,
        )
        _store(param, new_param)
        for tensor, array in zip(state, new_state, strict=True):
            if not (fault == "bfloat16-state-lost" and tensor.dtype != param.dtype):
                _store(tensor, array)

    def launch(pieces):
        if found_inf is None or _read(found_inf) != 1:
            with np.errstate(all="ignore"):
                for piece in pieces:
                    step_piece(piece)

    launches.run(kernel, [p.numel() for p in params], launches.MAX_TENSORS[len(lists)], launch)


def _read(scalar):
    """A number read through a `float*`, which makes nonsense of a float64 step count."""
    return scalar.reshape(-1).view(torch.float32)[0].item()


def _load(tensor):
    return (tensor.float() if tensor.dtype in arithmetic.HALF else tensor).numpy()


def _store(tensor, array):
    tensor.copy_(torch.from_numpy(array))
