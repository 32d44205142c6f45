"""What a live optimizer is like. Nothing is written, and no tensor is copied."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from optim_db import AsTensor
from optim_db.options import Options, plain

from ...inference.guesses import is_plain
from ...scenarios.inputs import Shape
from ...subjects.code.signature import keywords

#: The longest sides of a stand-in. 67 elements fill several SIMD vectors and leave a tail.
LONGEST = {1: [67], 2: [19, 17]}


class Kind(NamedTuple):
    """All that a stand-in has in common with the parameters that it stands for."""

    shape: Shape
    dtype: str
    #: Names of functions in `subjects.layouts`.
    layout: str | None
    grad_layout: str | None
    state_layout: str | None
    #: For a DTensor: "replicated", "split", or "an empty shard".
    sharding: str | None


@dataclass
class Part:
    """Parameters that are stepped alike: with the same options, on one device."""

    #: The constructor's; and those that their group sets otherwise.
    options: Options
    own: Options
    device: str
    sparse: bool
    #: A warm-up holds the lr at 0 just now.
    at_zero: bool
    #: For each kind, its parameters by name.
    kinds: dict[Kind, dict[str, Tensor]] = field(default_factory=dict)

    @property
    def in_force(self) -> Options:
        return {**self.options, **self.own}


def layers(optimizer: Any) -> list[Any]:
    """The optimizer, and then each that it wraps, as accelerate's and Lookahead do."""
    attributes = getattr(optimizer, "__dict__", {}).values()
    inner = (x for x in attributes if _get_group_ids(x) == _get_group_ids(optimizer))
    return [optimizer, *next((layers(x) for x in inner if x is not optimizer), [])]


def _get_group_ids(value: Any) -> list[int] | None:
    groups = getattr(value, "param_groups", None)
    return list(map(id, groups)) if isinstance(groups, list | tuple) else None


def constructor_options(optimizer: Any) -> dict[str, Any]:
    """Those that it keeps, in `defaults` or as attributes."""
    kept = {**getattr(optimizer, "__dict__", {}), **getattr(optimizer, "defaults", {})}
    options = {name: as_option(kept[name]) for name in keywords(type(optimizer)) if name in kept}
    return {name: value for name, value in options.items() if is_plain(plain(value))}


def as_option(value: Any) -> Any:
    if isinstance(value, Tensor) and value.numel() == 1 and not value.is_meta:
        return AsTensor(value.item(), 1 if value.ndim else None)
    if isinstance(value, tuple | list):
        items = tuple(map(as_option, value))
        tensors = [item for item in items if isinstance(item, AsTensor)]
        return AsTensor(tuple(map(plain, items)), tensors[0].length) if tensors else items
    return float(value) if isinstance(value, float) else value  # NumPy's floats are floats too


def named(group: Options, index: int) -> Iterator[tuple[str, Tensor]]:
    names = group.get("param_names") or [
        f"group {index} #{position} {'uninitialized' if is_lazy(p) else list(p.shape)}"
        for position, p in enumerate(group["params"])
    ]
    return zip(names, group["params"], strict=False)


def parts_of(optimizer: Any) -> list[Part]:
    options, parts = constructor_options(optimizer), dict[Any, Part]()
    trains = any(p.requires_grad for group in optimizer.param_groups for p in group["params"])
    for index, group in enumerate(optimizer.param_groups):
        # A scheduler keeps the rate that it works from, or up to.
        lr = next((group[key] for key in ("max_lr", "initial_lr") if key in group), None)
        now = {name: as_option(group[name]) for name in options if name in group}
        at_zero = plain(now.get("lr")) == 0
        if "lr" in now:
            rate = plain(as_option(lr)) or plain(now["lr"]) or plain(options["lr"])
            now["lr"] = AsTensor(rate, now["lr"].length) if type(now["lr"]) is AsTensor else rate
        given = {**options, **{name: now.pop(name) for name in ["lr"] if name in now}}
        own = {name: value for name, value in now.items() if value != given[name]}
        mix = frozenset((p.dtype, hasattr(p, "placements")) for p in group["params"])
        for name, p in named(group, index):
            if p.requires_grad or p.grad is not None or not trains:
                device = "cpu" if p.is_meta else str(p.device)
                sparse = p.grad is not None and p.grad.is_sparse
                part = Part(given, own, device, sparse, at_zero)
                part = parts.setdefault((mix, _likeness(part)), part)
                if is_lazy(p):  # it has no shape and no values yet
                    p = torch.empty(LONGEST[2], dtype=p.dtype, device="meta")
                part.kinds.setdefault(_kind_of(p, getattr(optimizer, "state", {}).get(p, {})), {})[
                    name
                ] = p
    return list(parts.values())


def _likeness(part: Part) -> Any:
    """Layer-wise decay makes many groups, which differ in nothing but a little in their lr."""
    lr = plain(part.options.get("lr"))
    octave = math.frexp(lr)[1] if isinstance(lr, float) else lr
    return octave, repr(part.own), part.device, part.sparse, part.at_zero


def local(tensor: Tensor) -> Tensor:
    """This rank's shard of a DTensor. Reading it makes no rank wait for another."""
    shard: Tensor = getattr(tensor, "_local_tensor", tensor)
    return shard


def _kind_of(p: Tensor, state: Options) -> Kind:
    layout, grad = _layout(p), p.grad
    if grad is None:  # autograd gives it the strides of a dense parameter
        grad_layout = layout if layout in ("transposed", "channels_last") else None
    elif grad.is_sparse:
        grad_layout = "sparse_rows" if grad.dense_dim() else None
    else:
        grad_layout = _layout(grad)
    moments = (x for x in state.values() if isinstance(x, Tensor) and x.shape == p.shape)
    state_layout = next((_layout(x) or "contiguous" for x in moments if not x.is_sparse), None)
    usual = layout if layout in ("transposed", "channels_last") else "contiguous"
    return Kind(
        _small(tuple(p.shape)),
        str(p.dtype).removeprefix("torch."),
        layout,
        None if grad_layout == "offset" else grad_layout,
        None if state_layout in (usual, "offset") else state_layout,
        _sharding(p),
    )


def _small(shape: Shape) -> Shape:
    longest = iter(LONGEST.get(min(2, sum(side > 1 for side in shape)), []))
    return tuple(min(side, next(longest, 3)) if side > 1 else side for side in shape)


def _layout(tensor: Tensor) -> str | None:
    t = local(tensor)
    if t.is_conj():
        return "conj_view"
    if t.is_contiguous():
        return "offset" if t.storage_offset() else None
    if t.is_contiguous(memory_format=torch.channels_last):
        return "channels_last"
    bare = torch.empty_strided(t.shape, t.stride(), device="meta")
    dense = torch.empty_like(bare).stride() == t.stride()
    return "transposed" if dense else "sliced"


def _sharding(p: Any) -> str | None:
    if not hasattr(p, "placements"):
        return None
    cuts = [
        (p.shape[placement.dim], ranks)
        for placement, ranks in zip(p.placements, p.device_mesh.shape, strict=True)
        if placement.is_shard() and ranks > 1
    ]
    if any(side <= (ranks - 1) * math.ceil(side / ranks) for side, ranks in cuts):
        return "an empty shard"
    return "split" if cuts else "replicated"
