"""The same values, laid out another way in memory. Reproducers quote these functions."""

import torch
from torch import Tensor


def contiguous(t: Tensor) -> Tensor:
    return t.contiguous()


def transposed(t: Tensor) -> Tensor:
    return t.transpose(0, -1).contiguous().transpose(0, -1)


def channels_last(t: Tensor) -> Tensor:
    return t.contiguous(memory_format=torch.channels_last) if t.ndim == 4 else t


def sliced(t: Tensor) -> Tensor:
    return torch.stack([t, torch.full_like(t, 7)], dim=-1)[..., 0]


def offset(t: Tensor) -> Tensor:
    return torch.stack([torch.full_like(t, 7), t, torch.full_like(t, 7)])[1]


def conj_view(t: Tensor) -> Tensor:
    return t.conj().resolve_conj().conj()


@torch.enable_grad()
def with_graph(grad: Tensor, param: Tensor) -> Tensor:
    return grad + 0.5 * (param - param.detach())  # its value, and a Hessian of a half


# Sparse layouts store the elements of `t` where `present` is true.


def coalesced(t: Tensor, present: Tensor) -> Tensor:
    return torch.sparse_coo_tensor(present.nonzero().T, t[present], t.shape).coalesce()


def uncoalesced(t: Tensor, present: Tensor) -> Tensor:
    indices, halves = present.nonzero().T, t[present] * 0.5  # complex division is inexact
    indices, halves = torch.cat([indices.flip(1), indices], 1), torch.cat([halves.flip(0), halves])
    return torch.sparse_coo_tensor(indices, halves, t.shape)


def sparse_rows(t: Tensor, present: Tensor) -> Tensor:
    rows = present.reshape(len(t), -1).any(dim=1)
    return torch.sparse_coo_tensor(rows.nonzero().T, t[rows], t.shape)
