"""The precision that an optimizer is entitled to, in a given scenario."""

from dataclasses import dataclass, replace

from optim_db import HALF
from optim_db.devices import device_type

from ..core.formats import FORMATS, Format, format_of
from ..scenarios.scenario import Param, Scenario

#: TF32 keeps ten bits of the fraction, and may cut the rest off.
TF32_UNIT = 2.0**-10


@dataclass(frozen=True)
class Precision:
    #: Of each operation on tensors.
    compute: Format
    #: Of a last rounding, if results are stored in less than they are computed in.
    storage: Format | None
    #: Of operations on options and step counts. `None`: too fine to matter.
    scalars: Format | None
    #: Count only the errors that all elements share: those of constants and other scalars.
    shared_errors_only: bool = False
    #: The relative error of each input of a matrix product, if it keeps fewer bits of them.
    product_unit: float = 0


def precision_of(scenario: Scenario, param: Param) -> Precision:
    entry, dtype = scenario.entry, format_of(param.dtype)
    # The precision must suit each implementation that steps: all of them, if none is named.
    impls = [entry.impl(name) for name in scenario.impls] if scenario.impl else entry.impls
    may_be_fused = any(impl.single_kernel for impl in impls)

    scalars = None
    if entry.rounds_freely:
        # AggMo, say, may subtract each of its three velocities from the parameter in turn.
        dtype = FORMATS["float32"] if dtype.name == "float64" else dtype
        dtype = replace(dtype, unit=3 * dtype.unit)
    elif dtype.name == "float64":
        # The reference is float64 too, and rounds as often as the optimizer does.
        dtype = scalars = replace(dtype, unit=2 * dtype.unit)
    if (
        entry.float32_scalars
        or scenario.has_tensor_options
        or scenario.mode.float32_scalars
        or any(scenario.options.get(mode) for mode in ("capturable", "differentiable"))
        or (may_be_fused and device_type(param.device).fused_scalars == "float32")
    ):
        scalars = FORMATS["float32"]

    if keeps_duplicates(scenario):
        dtype = replace(dtype, unit=dtype.unit * 2 * len(scenario.steps))
    if all(impl.rounds_once for impl in impls) and param.dtype in HALF:
        return Precision(FORMATS["float32"], dtype, scalars)
    tf32 = scenario.tf32 and dtype.name == "float32"
    return Precision(dtype, None, scalars, product_unit=TF32_UNIT if tf32 else 0)


def keeps_duplicates(scenario: Scenario) -> bool:
    """Whether it may keep each sparse gradient, duplicates and all, as one for dense ones does.

    It then adds them to the parameter one by one, with a rounding for each.
    """
    return "dense" in scenario.entry.gradients and scenario.is_sparse
