"""An entry: all that the harness knows about one optimizer."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .base import Entry
from .budget import Budget
from .configs import levels_of, restricted
from .dtypes import DTYPES
from .features import FEATURES
from .functional import Functional
from .habits import HABITS
from .impls import Dispatch, Impl
from .names import BadInput, require_known
from .options import Decay, Options, Replies
from .quantised import Quantised
from .releases import Since

MODES = ("capturable", "differentiable")
FIRST_ARGUMENTS = ("parameters", "nn_parameter_list", "named_parameters", "model")
COUPLINGS = ("element", "tensor", "group", "all")


@dataclass(frozen=True, eq=False, kw_only=True)
class OptimizerInfo(Entry):
    """One optimizer. Any list item or dict value may be wrapped in `Since`."""

    kind = "optimizer"

    # How it is built and stepped.
    #: `factory(params, **arguments)` builds it, if calling the class is not enough.
    factory: Callable[..., Any] | None = None
    #: Its first argument: "parameters" or groups, as in torch; or else an "nn_parameter_list",
    #: "named_parameters" or a "model", none of which has groups.
    takes: str = "parameters"
    #: Its constructor takes no options. Each group carries them.
    options_on_groups: bool = False
    #: Keys that every group must have. It is then always given groups, never a plain list.
    group_keys: Options = field(default_factory=dict)
    #: Its keyword for an option that this entry, and its reference, name otherwise.
    aliases: Mapping[str, str] = field(default_factory=dict)
    #: `protocol(optimizer, closure)` makes one step; calling the closure gives the gradients.
    protocol: Callable[..., Any] | None = None
    #: `step` needs a closure, and may call it many times. The reference has the whole-group form.
    needs_closure: bool = False
    #: It differentiates the gradients, as after `backward(create_graph=True)`.
    needs_graph: bool = False
    #: Its first argument is another optimizer. It is given plain SGD.
    wraps: bool = False
    #: `train()` must be called before it steps.
    train_mode: bool = False
    #: It needs a process group, among whose ranks it shares out the work.
    process_group: bool = False

    # What it computes.
    reference: Callable[..., Any] | None = None
    #: Why a reference that might be expected to fit does not. `reference` is then inconclusive.
    departure: str | None = None
    #: For a probed class, the crash that ended its trial runs. `defaults` reports it.
    probing_crash: Any = None
    #: Every option that changes the arithmetic, with its default.
    defaults: Options = field(default_factory=dict)
    decay: Decay | None = None
    #: Options under which it keeps half-precision updates that are too small to round, by
    #: stochastic rounding or by compensation. `{}` says that it does so by default.
    keeps_small_updates: Sequence[Options] = ()
    #: What one element's update depends on: its own "element", its "tensor", its "group", or
    #: "all" groups.
    coupling: str = "element"
    #: The dtypes in which it draws random numbers.
    random: Sequence[str] = ()

    # What to try.
    #: Changes to the richest config, each of which must change the result.
    effective: Sequence[Options] = ()
    #: If it needs a closure: options to try, each from several starts, on a rugged loss.
    rugged: Sequence[Options] = ()
    #: If it needs a closure: for each branch of its rule, by name, answers that lead there.
    replies: Mapping[str, Replies] = field(default_factory=dict)
    #: Enough steps to reach every regime.
    steps: int = 4
    #: Shapes that reach code which small tensors do not. Most checks run again at each.
    shapes: Sequence[tuple[int, ...]] = ()

    # What it supports.
    dispatch: Dispatch | None = None
    #: Its public functional API.
    functional: Functional | None = None
    #: The optional behavior of torch.optim that it has, as `features.py` names it.
    features: Sequence[str | Since] = ()
    #: Options for which the constructor raises ValueError on NaN, in any element of a tuple.
    rejects_nan: Sequence[str | Since] = ()
    #: The number of dimensions that parameters must have.
    ndim: int | None = None
    #: The gradients that it takes: "dense", "sparse", or both.
    gradients: Sequence[str] = ("dense",)
    #: Options that sparse gradients require.
    sparse_options: Options = field(default_factory=dict)
    #: Which of `capturable=True` and `differentiable=True` it takes.
    modes: Sequence[str | Since] = ()
    #: Options that may be tensors, each with the implementations that allow it.
    tensor_options: Mapping[str, Sequence[str] | Since] = field(default_factory=dict)
    #: Options that a differentiable step takes as tensors, and can be differentiated by.
    differentiable_options: Sequence[str | Since] = ()
    #: It takes DTensors, and distributed checkpoints. If not, it may raise on them.
    dtensors: bool = False
    single_group: bool = False
    #: Options that it does not keep in its groups, where a group or a scheduler could set them.
    constructor_only: Sequence[str] = ()
    #: The habits of torch.optim that it does not promise, as `habits.py` names them.
    conventions: Sequence[str] = ()

    #: What a step may cost.
    budgets: Sequence[Budget] = ()

    # Its state.
    #: The state key that counts steps.
    step_count: str | None = "step"
    #: The optimizer's key for a reference's key that differs; `None` if it keeps no such state.
    state_names: Mapping[str, str | None] = field(default_factory=dict)
    #: State keys that mean nothing between steps.
    scratch_state: Sequence[str] = ()
    quantised: Quantised | None = None
    #: Group keys that its older checkpoints lack. Those also hold scalar state as numbers.
    newer_keys: Sequence[str] = ()

    # How its tolerance is derived.
    #: It works out scalars, such as the step size, in float32.
    float32_scalars: bool = False
    #: It may order and round its operations otherwise than the reference, and in float32 at best.
    rounds_freely: bool = False
    #: It does part of its work in half precision, whatever the parameters' dtype.
    works_in_half: bool = False
    #: It calls `torch.compile` itself, and is run with that switched off.
    uncompiled: bool = False
    #: "bound": a worst-case error bound. "spread": randomly rounded runs, for iterative rules.
    tolerance: str = "bound"

    def __post_init__(self) -> None:
        if self.takes != "parameters":
            object.__setattr__(self, "single_group", True)
        super().__post_init__()

    def _validators(self) -> dict[str, Callable[[Any], object]]:
        def options(names: Any) -> None:
            require_known("option", names, self.defaults)

        return {
            **super()._validators(),
            "random": lambda dtypes: require_known("dtype", dtypes, DTYPES),
            "modes": lambda modes: require_known("mode", modes, MODES),
            "gradients": lambda kinds: require_known("gradient", kinds, ("dense", "sparse")),
            "takes": lambda it: require_known("first argument", [it], FIRST_ARGUMENTS),
            "shapes": _validate_shapes,
            "budgets": self._validate_budgets,
            "quantised": self._validate_quantised,
            "coupling": lambda it: require_known("coupling", [it], COUPLINGS),
            "tolerance": lambda it: require_known("tolerance", [it], ("bound", "spread")),
            "axes": lambda axes: options(key for axis in levels_of(axes) for key in axis[0]),
            "edges": lambda edges: options(key for edge in edges for key in edge),
            "rugged": lambda changes: options(key for change in changes for key in change),
            "replies": lambda by_name: options(key for r in by_name.values() for key in r.options),
            "effective": lambda changes: options(key for change in changes for key in change),
            "conventions": lambda habits: require_known("habit", habits, HABITS),
            "features": lambda names: require_known("feature", names, FEATURES),
            "aliases": options,
            "constructor_only": options,
            "differentiable_options": options,
            "sparse_options": options,
            "tensor_options": options,
            "decay": lambda decay: options(["weight_decay"] if decay else []),
            "reference": self._validate_reference,
            "protocol": _validate_protocol,
            "steps": _validate_steps,
        }

    def _validate_reference(self, reference: Callable[..., Any] | None) -> None:
        if reference is not None:
            try:
                _bind_arguments(reference, None, None, {}, t=1, **self.defaults)
            except TypeError as error:
                raise BadInput(
                    f"it must take (param, grad, state, *, t) and every option in defaults: {error}"
                ) from None

    def _validate_budgets(self, budgets: Sequence[Budget]) -> None:
        self.require_impls(name for budget in budgets for name in budget.impls)
        known = [*self.defaults, *MODES]
        require_known("option", (name for budget in budgets for name in budget.when), known)

    def _validate_quantised(self, quantised: Quantised | None) -> None:
        if quantised and not any(math.prod(s) >= quantised.from_size for s in self.shapes):
            raise BadInput(
                f"no case reaches it; list a shape of {quantised.from_size:,} elements or more"
            )

    def on(self, build: str) -> "OptimizerInfo":
        """This entry with only what the given torch build has."""
        parts = self._parts_on(build)
        options = parts["defaults"].keys()
        parts["axes"] = restricted(parts["axes"], options)
        parts["edges"] = [edge for edge in parts["edges"] if edge.keys() <= options]
        known = {*parts["defaults"], *MODES}
        parts["budgets"] = [b for b in parts["budgets"] if known.issuperset(b.when)]
        return OptimizerInfo(**parts)

    @property
    def couples_parameters(self) -> bool:
        return self.coupling in ("group", "all")

    def state_key(self, name: str) -> str | None:
        """The optimizer's key for an item of the reference's state, if the two are compared."""
        return self.state_names.get(name, None if name.startswith("_") else name)

    def quantises(self, size: int) -> bool:
        """Whether the state of a parameter with so many elements may be quantised."""
        return self.quantised is not None and size >= self.quantised.from_size

    def aliased(self, options: Options) -> dict[str, Any]:
        """The options under the optimizer's own names."""
        return {self.aliases.get(name, name): value for name, value in options.items()}

    def impls_on(self, device: str, build: str) -> dict[str, Impl]:
        """By name, the implementations that a torch build has for a device."""
        return {impl.name: impl for impl in self.impls if impl.exists_on(device, build)}

    def impl_with(self, switch: str) -> Impl | None:
        """The implementation that a constructor argument, such as `fused=True`, asks for."""
        return next((impl for impl in self.impls if impl.kwargs.get(switch)), None)


def _bind_arguments(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    """Raise `TypeError` if `function` cannot be called with `args` and `kwargs`."""
    from reference_impls.signatures import get_signature  # the command line starts without NumPy

    get_signature(function).bind(*args, **kwargs)


def _validate_protocol(protocol: Callable[..., Any] | None) -> None:
    try:
        if protocol is not None:
            _bind_arguments(protocol, None, None)
    except TypeError as error:
        raise BadInput(f"it must take (optimizer, closure): {error}") from None


def _validate_shapes(shapes: Sequence[tuple[int, ...]]) -> None:
    for shape in shapes:
        if not all(type(side) is int and side > 0 for side in shape):
            raise BadInput(f"a shape is a tuple of whole numbers above 0, not {shape!r}")


def _validate_steps(steps: int) -> None:
    if steps < 2:
        raise BadInput(f"state shows only from the second step on; write 2 or more, not {steps}")
