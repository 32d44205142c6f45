"""From whole tensors to DTensors, and back. Scripts quote these.

torch 2.2 has no public DTensor, so each function imports what it needs.
"""

from typing import Any

from torch import Tensor


def placed(tensor: Tensor, mesh: Any, placements: Any, is_gradient: bool = False) -> Any:
    """This rank's part of a tensor that every rank has whole."""
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

    how: list[Any] = [Shard(p) if isinstance(p, int) else Replicate() for p in placements]
    part = DTensor.from_local(tensor, mesh, [Replicate()] * mesh.ndim).redistribute(mesh, how)
    if is_gradient and placements[0] == "partial":
        # These shares differ, and add up to the whole with no rounding.
        share = part.to_local() * (2, -1, 0)[mesh.get_local_rank(0)]
        return DTensor.from_local(share, mesh, [Partial()])
    return part


def whole(tensor: Any) -> Any:
    """All ranks' parts of a DTensor together, each dequantised. All ranks must call it."""
    if not hasattr(tensor, "full_tensor"):
        return tensor
    local = tensor.detach().to_local()
    if type(local) is not Tensor and hasattr(local, "__tensor_flatten__"):
        like = {"shape": tensor.shape, "stride": tensor.stride()}
        tensor = tensor.from_local(
            local.dequantize(), tensor.device_mesh, tensor.placements, **like
        )
    return tensor.detach().full_tensor() + 0  # the sum waits for the collective
