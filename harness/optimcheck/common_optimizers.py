"""The idioms of PyTorch's own optimizer tests, over optimcheck's entries, and back.

A test written for `torch.testing._internal.common_optimizers` runs if it imports these names from
here. That package is never imported: its decorator protocol and its entries are met by attribute.
"""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import torch
from torch.optim.lr_scheduler import ReduceLROnPlateau, StepLR

import optim_db as ours
from optim_db.devices import DEVICE_TYPES, type_name
from optim_db.optimizers import DATABASE
from optim_db.options import Options
from reference_impls.signatures import get_signature

from .inference.probing import Inferred, infer
from .subjects.data import tensors
from .subjects.host import devices
from .subjects.host.machine import BUILD, installed
from .subjects.subject import subject_of

_SWITCHES = ("foreach", "fused", "differentiable")
#: PyTorch's tests train for 20 steps and expect the loss to fall. Our values are too far from the
#: defaults for that, so each goes only this share of the way.
_NEAR = 0.1
#: Rates at which 1,800 steps of coordinate descent make progress on Rosenbrock's function.
_ON_ROSENBROCK: dict[str, Options] = {
    "SGD": {"lr": 4.8e-3, "momentum": 0, "dampening": 0, "nesterov": False},
    "Adagrad": {"lr": 0.1, "lr_decay": 0},
    "SparseAdam": {"lr": 0.04, "betas": (0.9, 0.999)},
}
#: By PyTorch's test, the optimizers of which it asks what they cannot do.
_CANNOT = {
    "test_param_groups_lr": "LBFGS",
    "test_param_groups_weight_decay": "LBFGS",
    "test_param_group_with_lrscheduler_goes_right_direction": "LBFGS",
    "test_can_load_older_state_dict": "SparseAdam",
    "test_step_is_noop_for_zero_grads": "ASGD",
}


@dataclass
class OptimizerInput:
    params: Any
    kwargs: dict[str, Any]
    desc: str = ""


class OptimizerErrorEnum(Enum):
    CONSTRUCTION_ERROR = 0
    STEP_ERROR = 1


@dataclass
class ErrorOptimizerInput:
    optimizer_error_input: OptimizerInput
    error_on: OptimizerErrorEnum = OptimizerErrorEnum.CONSTRUCTION_ERROR
    error_type: type[Exception] = RuntimeError
    error_regex: str = ""


class AsInPyTorch:
    """One of our entries, with the attributes that PyTorch's have."""

    def __init__(self, entry: ours.OptimizerInfo) -> None:
        self.entry, self.name, self.optim_cls = entry, entry.name, entry.optim_cls
        fused = entry.impl_with("fused")
        self.supports_fused_on = tuple(
            d for d in DEVICE_TYPES if fused and fused.exists_on(d, BUILD)
        )
        has = entry.impl_with("foreach"), self.supports_fused_on, "differentiable" in entry.modes
        self.supported_impls = tuple(itertools.compress(_SWITCHES, has))
        self.has_capturable_arg = "capturable" in entry.modes
        self.not_og_supported_flags = tuple(
            k for k in entry.newer_keys if k in (*ours.SWITCHES, "maximize")
        )
        self.supports_complex = ours.COMPLEX[0] in entry.dtypes
        self.step_requires_closure = subject_of(entry).evaluates_loss
        self.supports_sparse = "sparse" in entry.gradients and not self.step_requires_closure
        self.only_supports_sparse_grads = "dense" not in entry.gradients
        fixed = {**entry.sparse_options, "maximize": False, **_ON_ROSENBROCK.get(entry.name, {})}
        self.metadata_for_sparse: tuple[Any, Any] = fixed, [lambda it: StepLR(it, 400, 0.9999)]
        self.supports_param_groups = self.supports_multiple_devices = not entry.single_group
        self.scheduler_inputs = ([lambda it: StepLR(it, 10, 0.9), ReduceLROnPlateau],)

    def optim_inputs_func(self, device: Any, dtype: Any = None) -> list[OptimizerInput]:
        """The defaults, and then each value of each axis alone, brought near to its default."""
        defaults = self.entry.defaults
        levels: list[Options] = [{}]
        levels += [
            {name: _near(name, value, defaults[name]) for name, value in level.items()}
            for axis in self.entry.levels
            for level in axis
        ]
        if self.has_capturable_arg and type_name(str(device)) != "cpu":
            levels.append({"capturable": True})
        # The usual eps is 0 in float16.
        wide = {"eps": 0.1} if dtype is torch.float16 and type(defaults.get("eps")) is float else {}
        given = (self._kwargs({**level, **wide}, device) for level in levels)
        return [OptimizerInput(None, kwargs, ", ".join(kwargs) or "default") for kwargs in given]

    def optim_error_inputs_func(self, device: Any, dtype: Any) -> list[ErrorOptimizerInput]:
        """Those of its error inputs that are wrong in their options alone."""
        errors = []
        for bad in self.entry.error_inputs:
            if bad.holds_on(BUILD) and not (bad.impls or bad.shape or bad.sparse or bad.state):
                param = torch.nn.Parameter(torch.ones(2, 2, device=device, dtype=dtype))
                param.grad = torch.ones_like(param)
                given = OptimizerInput([param], self._kwargs(bad.kwargs, device))
                errors.append(ErrorOptimizerInput(given, self._when(given), bad.raises, bad.match))
        # Their tests step with no closure.
        early = [e for e in errors if e.error_on is OptimizerErrorEnum.CONSTRUCTION_ERROR]
        return early if self.step_requires_closure else errors

    def _kwargs(self, options: Options, device: Any) -> dict[str, Any]:
        return tensors.arguments(subject_of(self.entry).arguments(options), str(device))

    def _when(self, given: OptimizerInput) -> OptimizerErrorEnum:
        """An entry of ours does not say whether the constructor or the step must refuse."""
        try:
            self.optim_cls(given.params, **given.kwargs)
        except Exception:
            return OptimizerErrorEnum.CONSTRUCTION_ERROR
        return OptimizerErrorEnum.STEP_ERROR


def _near(name: str, value: Any, default: Any) -> Any:
    if isinstance(value, tuple) and isinstance(default, tuple):
        return tuple(_near(name, *pair) for pair in zip(value, default, strict=True))
    if type(value) is not float or not isinstance(default, int | float):
        return value
    if name == "eps":
        return default / _NEAR
    return min(value, default) / 2 if name == "lr" else default + _NEAR * (value - default)


class TensorTracker:
    """Keeps one run's tensors in order, so that another run can be checked and realigned."""

    def __init__(self, assert_eq_kwargs: dict[str, Any] | None = None) -> None:
        self.assert_eq_kwargs = assert_eq_kwargs or {}
        self.tensors: deque[torch.Tensor] = deque()

    def add(self, tensor: torch.Tensor) -> None:
        self.tensors.append(tensor.detach().clone())

    def pop_check_set(self, tensor_to_set: torch.Tensor, testcase: Any) -> None:
        testcase.assertTrue(self.tensors, "the other run kept no tensor for this one")
        testcase.assertEqual(tensor_to_set, kept := self.tensors.popleft(), **self.assert_eq_kwargs)
        tensor_to_set.detach().copy_(kept)

    def all_popped(self) -> bool:
        return not self.tensors


def _get_device_type(device: Any) -> str:
    return type_name(str(device))


def __getattr__(name: str) -> list[AsInPyTorch]:
    """`optim_db`: the entries of torch.optim. It is made when first asked for."""
    if name != "optim_db":
        raise AttributeError(name)
    entries = (installed(entry) for entry in DATABASE if str(entry.target).startswith("torch."))
    return list(map(AsInPyTorch, filter(None, entries)))


def _get_optim_inputs_including_global_cliquey_kwargs(
    device: Any, dtype: Any, optim_info: Any, skip: Sequence[str] = ()
) -> list[OptimizerInput]:
    """Each input with every switch off, and then with each one on."""
    kind = type_name(str(device))
    # As in PyTorch, foreach is left to the tests that ask for it, unless there is a GPU.
    absent = ["fused"] * (kind not in optim_info.supports_fused_on) + ["foreach"] * (kind == "cpu")
    switches = [name for name in optim_info.supported_impls if name not in (*skip, *absent)]
    return [
        OptimizerInput(
            None,
            given.kwargs | {name: name == on for name in switches},
            f"{given.desc} & {on}" if on else given.desc,
        )
        for given in optim_info.optim_inputs_func(device)
        for on in (None, *switches)
    ]


def optims(
    optim_infos: Iterable[Any], dtypes: Sequence[torch.dtype] | None = None
) -> Callable[[Any], Any]:
    """Run a `TestCase` method for each entry and dtype.

    `instantiate_device_type_tests` makes a test of each. Without it, each is a subtest.
    """
    infos = [
        AsInPyTorch(i.on(BUILD)) if isinstance(i, ours.OptimizerInfo) else i for i in optim_infos
    ]
    pairs = list(itertools.product(infos, dtypes or [torch.float32]))

    def decorate(test: Any) -> Any:
        @functools.wraps(test)
        def method(self: Any, *args: Any, **given: Any) -> Any:
            if "optim_info" in given:
                if _CANNOT.get(test.__name__) == given["optim_info"].name:
                    self.skipTest("the optimizer cannot do what this test asks")
                return test(self, *args, **given)
            takes = get_signature(test).parameters
            for (info, dtype), device in itertools.product(pairs, devices.present(())):
                arguments = {"optim_info": info, "dtype": dtype, "device": device}
                with self.subTest(optimizer=info.name, dtype=str(dtype), device=device):
                    test(self, **{name: arguments[name] for name in arguments if name in takes})

        def parametrize(whole: Any, *classes: Any) -> Iterator[Any]:
            alone: Any = [(whole, "", {}, lambda _: [])]
            inner = getattr(test, "parametrize_fn", lambda *_: alone)
            for (info, dtype), row in itertools.product(pairs, inner(whole, *classes)):
                each, suffix, given, decorators = row
                name = f"{info.name}_{suffix}" if suffix else info.name
                yield each, name, {**given, "optim_info": info, "dtype": dtype}, decorators

        if test.__name__ == "test_fused_matches_forloop":  # one rounds once, and the other often
            tolerances = dict.fromkeys((torch.float16, torch.bfloat16), (5e-3, 5e-3))
            method.tolerance_overrides = tolerances  # type: ignore[attr-defined]
        method.parametrize_fn = parametrize  # type: ignore[attr-defined]
        return method

    return decorate


def is_pytorch_entry(item: Any) -> bool:
    own = getattr(item, "__dict__", {})
    return isinstance(own.get("optim_cls"), type) and hasattr(item, "optim_inputs_func")


def entry_from(info: Any) -> Inferred:
    """Our entry for its class, which also tries the inputs that PyTorch's entry lists."""
    entry, notes, probed = infer(info.optim_cls, {})
    if entry.skips_everything or not (entry := installed(entry) or entry).defaults:
        return Inferred(entry, notes)

    def plain(given: OptimizerInput) -> bool:
        known = given.kwargs.keys() <= entry.defaults.keys()
        return known and "tensor" not in repr(given.kwargs)

    inputs = [given.kwargs for given in info.optim_inputs_func("cpu") if plain(given)]
    errors = (
        info.optim_error_inputs_func("cpu", torch.float32) if info.optim_error_inputs_func else ()
    )
    refused = [
        ours.ErrorInput(given.kwargs, error.error_type, match=error.error_regex)
        for error in errors
        if (given := error.optimizer_error_input).params is None and given.kwargs and plain(given)
    ]
    promised = ["complex"] if info.supports_complex else []
    entry = replace(
        entry,
        edges=[*entry.edges, *({**entry.defaults, **kwargs} for kwargs in inputs if kwargs)],
        error_inputs=[*entry.error_inputs, *refused],
        dtypes=list(dict.fromkeys([*entry.dtypes, *(ours.COMPLEX if promised else ())])),
        conventions=[name for name in entry.conventions if name not in promised],
    )
    return Inferred(
        entry, notes and [*notes, "not used: the skips and decorators of its entry"], probed
    )
