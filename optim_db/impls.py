"""An optimizer's implementations, and how it chooses among them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

from .devices import type_name
from .names import BadInput, require_known
from .releases import reached

#: The kinds of torch operator that a step can be made of. torch's implementations are so named.
KERNELS = ("forloop", "foreach", "fused")
#: Stands for the implementation in the id of a case that is about no single one.
NO_IMPL = "any"
#: What torch's fused kernels say when `check_fast_path_restrictions` fails.
FAST_PATH_REFUSAL = "must have same dtype, device, and layout|check_fast_path_restrictions"
#: What Triton's interpreter gets right. As of Triton 3.9, its arithmetic in bfloat16 is wrong.
INTERPRETED_DTYPES = ("float16", "float32", "float64")
#: The keywords with which torch chooses a code path.
SWITCHES = ("foreach", "fused", "capturable", "differentiable")


@dataclass(frozen=True)
class Impl:
    """One code path of an optimizer. Checks go by its fields; its name is only a label."""

    #: In filters, ids and baselines.
    name: str
    #: The constructor arguments that ask for it.
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    #: The first torch release that has it, by device type. `None`: every device and release.
    devices: Mapping[str, str] | None = None
    #: It refuses complex parameters and sparse gradients, even if its optimizer takes them.
    dense_real_only: bool = False
    #: It computes half precision in float32 and rounds once, so it is held to a tighter bound.
    rounds_once: bool = False
    #: The torch operators that prove that it ran: "foreach", "fused", or "forloop" for neither.
    #: `None` for kernels that torch cannot see, such as Triton's.
    kernels: str | None = None
    #: One kernel makes the whole step, and off the CPU may work out scalars in float32.
    #: It is implied by `kernels="fused"`, and by the name "fused".
    single_kernel: bool = False
    #: Off the CPU it may refuse tensors whose strides differ, with a message that has this pattern.
    stride_refusal: str | None = None
    #: Its kernels are Triton's. On a CPU they run under Triton's interpreter.
    triton: bool = False
    #: By device type, the first torch release in which it must accept bfloat16 state for float32
    #: parameters. On other devices and releases it may reject that state.
    bfloat16_state: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.-]+", str(self.name)) or self.name == NO_IMPL:
            raise BadInput(
                f"an implementation cannot be named {self.name!r}: use letters, digits, "
                f"'.', '-' and '_', and not {NO_IMPL!r}"
            )
        require_known("kind of kernel", filter(None, [self.kernels]), KERNELS)
        if "fused" in (self.name, self.kernels):
            object.__setattr__(self, "single_kernel", True)

    def restrict_to(self, device: str) -> Self:
        """Return a copy that exists only on the type of `device`, in every release."""
        return replace(self, devices={type_name(device): "2.0"})

    def exists_on(self, device: str, build: str) -> bool:
        if self.devices is None:
            return True
        return _is_available(self.devices, device, build)

    def supports_bfloat16_state(self, device: str, build: str) -> bool:
        return _is_available(self.bfloat16_state, device, build)


def _is_available(first_releases: Mapping[str, str], device: str, build: str) -> bool:
    first = first_releases.get(type_name(device))
    return first is not None and reached(build, first)


#: For an optimizer that has no switch.
SOLE = Impl("forloop")
#: The same, if it is known to be made of torch's general operators.
SOLE_GENERIC = Impl("forloop", kernels="forloop")
FORLOOP = Impl("forloop", {"foreach": False}, kernels="forloop")
FOREACH = Impl("foreach", {"foreach": True}, kernels="foreach")


def fused(**first_release_by_device: str) -> Impl:
    """`fused=True`, as torch means it: `fused(cuda="2.0", cpu="2.4")`."""
    return Impl(
        "fused",
        {"fused": True},
        devices=first_release_by_device or None,
        dense_real_only=True,
        rounds_once=True,
        kernels="fused",
        stride_refusal=FAST_PATH_REFUSAL,
    )


@dataclass(frozen=True, kw_only=True)
class Dispatch:
    """With no switch set, a step takes foreach if all that it updates is on a GPU."""

    #: The functional form, as "module:function". It must follow the same rule.
    functional: str | None = None
    #: False: it never takes foreach unasked.
    foreach_by_default: bool = True
    #: Constructor arguments under which it takes forloop all the same.
    forloop_when: Sequence[Mapping[str, Any]] = ()
    #: foreach is allowed, and chosen, under `differentiable=True` too.
    differentiable_foreach: bool = False
