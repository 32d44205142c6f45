"""GPU code paths on a CPU runner, and watching what a step runs. These modes suit any optimizer."""

from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode


class FakeCuda(TorchFunctionMode):
    """CPU tensors say that they are on CUDA, and what is sent there stays on the CPU.

    The `honest` ones say where they are, as do those made from them or from numbers alone.
    """

    def __init__(self, *honest: torch.Tensor) -> None:
        for tensor in honest:
            vars(tensor)["honest"] = True

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        asked = getattr(getattr(func, "__self__", None), "__name__", None)
        if asked in ("device", "is_cuda", "is_cpu") and not hasattr(args[0], "honest"):
            return torch.device("cuda") if asked == "device" else asked == "is_cuda"
        kwargs = kwargs or {}
        given = [
            y for x in (*args, *kwargs.values()) for y in (x if type(x) in (list, tuple) else [x])
        ]
        places = [
            x for x in given if isinstance(x, torch.device | str) and str(x)[:4] in ("cpu", "cuda")
        ]
        if places:
            args = ["cpu" if any(x is place for place in places) else x for x in args]
        result = func(*args, **{k: "cpu" if k == "device" else v for k, v in kwargs.items()})
        if isinstance(result, torch.Tensor):
            to = str(places[0]) if places else "cpu" if func is torch.Tensor.cpu else ""
            stays = all(hasattr(x, "honest") for x in given if isinstance(x, torch.Tensor))
            if to and any(result is x for x in args) and hasattr(result, "honest") != (to == "cpu"):
                result = result.clone()
            if to == "cpu" or (stays and not to):
                vars(result)["honest"] = True
        return result


class Kernels(TorchFunctionMode):
    """Notes the implementation that the operators called under it amount to."""

    ran = "forloop"

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (name := getattr(func, "__name__", "")).startswith("_fused_"):
            self.ran = "fused"
        elif name.startswith("_foreach_") and self.ran != "fused":
            self.ran = "foreach"
        return func(*args, **(kwargs or {}))


class NumbersRead(TorchDispatchMode):
    """Notes each tensor that is made a number: by `item`, or as an argument that must be one."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.tensors: list[torch.Tensor] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.ops.aten._local_scalar_dense.default:
            self.tensors.append(args[0])
        return func(*args, **(kwargs or {}))


class HostReads(TorchFunctionMode):
    """Notes each operator that needs a number from the GPU, for which no CUDA graph can wait."""

    def __init__(self) -> None:
        self.seen: set[str] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with NumbersRead() as read:
            result = func(*args, **(kwargs or {}))
        if (name := getattr(func, "__name__", "")) in ("tolist", "cpu", "equal", "nonzero"):
            read.tensors.append(args[0])
        elif name == "__getitem__" and getattr(args[1], "dtype", None) is torch.bool:
            read.tensors.append(args[1])  # the mask decides the result's size
        if not all(tensor.is_cpu for tensor in read.tensors):
            self.seen.add(name)
        return result
