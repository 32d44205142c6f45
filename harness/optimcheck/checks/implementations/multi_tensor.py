"""A kernel that takes many tensors at once steps each, however they fall into its launches."""

from collections.abc import Iterator
from dataclasses import replace

import torch

from optim_db.devices import device_type, type_name

from ...core.cell import Cell
from ...judging.laws import Asserts, Case, MatchesReference, MatchesTwin, Skipped
from ...results.verdicts import TOO_LARGE
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...subjects.events.set_options import with_lr_change
from ...subjects.host import devices
from ...subjects.host.machine import BUILD
from ...subjects.subject import subject_of
from ..shared import builders
from ..shared.assertions import Build, ClosureFor, Params, StepWith
from ..shared.registry import check

#: On CUDA, one block steps this many elements of a tensor.
CHUNK = 65_536
#: The most blocks and tensors in one launch: in builds for CUDA 13, and in earlier ones.
BLOCKS, TENSORS = (2240, 320), (770, 110)
#: An index beyond this overflows 32 bits.
LARGEST_INDEX = 2**31
#: A parameter, its gradient, its state, and temporaries.
COPIES = 8
#: A long tensor repeats this many values, which is prime to the size of any chunk.
PERIOD = 67


def loops(cell: Cell) -> str | None:
    if cell.implementation.kernels == "forloop":
        return "it steps one tensor at a time"
    return "one parameter's update depends on the others" if cell.entry.couples_parameters else None


@check(full=("float32", "bfloat16"), unless=[loops])
def multi_tensor(cell: Cell) -> Iterator[Case]:
    yield from _with_empty_tensors(cell)
    impl = cell.implementation
    required = impl.supports_bfloat16_state(cell.device, BUILD) and not cell.inferred
    if cell.dtype == "float32" and (required or (impl.single_kernel and not impl.triton)):
        rich = builders.build(cell, builders.richest(cell), shapes=[(PERIOD,), (3,)])
        law = Asserts(takes_or_refuses_bfloat16_state, {"required": required})
        yield Case("bfloat16-state", rich, law)
    if cell.device != "cpu":
        yield from _across_devices(cell)

    if cell.dtype == "float32" and (cell.full or device_type(cell.device).chunked_kernels):
        sizes = [(blocks + 1) * CHUNK for blocks in BLOCKS]
        yield _long(cell, "split", next((n for n in sizes if _fits(cell, n)), sizes[-1]))
    if cell.dtype == "bfloat16" and cell.full:
        yield _long(cell, "beyond-32-bits", LARGEST_INDEX + CHUNK)


def _with_empty_tensors(cell: Cell) -> Iterator[Case]:
    law = MatchesTwin("the same without empty parameters", _without_empty)
    # So long a run of them puts one in the last place of a launch, whatever its size.
    run = [(0,)] * (TENSORS[0] if device_type(cell.device).chunked_kernels else TENSORS[1])
    for label, shapes in {"last": [(5, 3), (0,)], "at-a-boundary": [(3,), *run, (5, 3)]}.items():
        scenario = builders.build(cell, builders.richest(cell), shapes=shapes, steps=2)
        yield Case(f"empty-{label}", scenario, law)


def _without_empty(scenario: Scenario) -> Scenario:
    return transforms.only(scenario, {param.name for param in scenario.params if param.size})


def _across_devices(cell: Cell) -> Iterator[Case]:
    base = builders.build(cell, builders.richest(cell), shapes=[(5, 3), (7,), (4,)])
    kind, own = type_name(cell.device), torch.device(cell.device).index or 0
    count, (first, second, third) = devices.count(kind), base.params
    spread = (first, replace(second, device=f"{kind}:{(own + 1) % count}"), third)
    law = MatchesTwin("one device", lambda s: transforms.with_params(s, device=cell.device))
    two = replace(base, params=spread, tags={"beside": "a second GPU"})
    yield Case("two-gpus", two, law if count > 1 else Skipped("it takes a second GPU"))

    # A group's options pass no constructor, and so stay on the CPU.
    lr = builders.as_tensors(cell, {"lr": base.options.get("lr")})
    if lr and cell.entry.reference and "lr" not in cell.entry.constructor_only:
        on_cpu = replace(base, groups=(lr,), tags={"lr on": "the CPU"})
        yield Case("lr-on-the-cpu", with_lr_change(on_cpu), MatchesReference())


def _fits(cell: Cell, elements: int) -> bool:
    size: int = elements * getattr(torch, cell.dtype).itemsize
    return COPIES * size <= devices.spare_memory(cell.device, cell.settings.memory_limit)


def _long(cell: Cell, label: str, elements: int) -> Case:
    tags = {"long tensor": label}
    scenario = builders.build(cell, builders.plainest(cell), shapes=[(PERIOD,)], tags=tags)
    subject, entry = subject_of(cell.entry), cell.entry
    plain = "dense" in entry.gradients and not (subject.calls_closure or subject.differentiates)
    if entry.coupling != "element" or entry.ndim or scenario.random or not plain:
        return Case(label, scenario, Skipped("a long tensor need not step like a short one"))
    if not _fits(cell, elements):
        return Case(
            label, scenario, Skipped(f"too little memory for {elements:,} elements", TOO_LARGE)
        )
    return Case(label, scenario, Asserts(repeats_itself, {"repeats": elements // PERIOD + 1}))


def repeats_itself(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, repeats: int
) -> None:
    """A tensor of one pattern, over and over, steps as the pattern does alone."""
    (short,), start = params, params[0].detach().clone()
    closure_for(params)()
    long = start.repeat(repeats).requires_grad_()
    long.grad = short.grad.repeat(repeats)  # type: ignore[union-attr]
    step(build([long]), lambda: None)
    step(build([short]), lambda: None)
    rows, right = long.detach().view(repeats, -1), short.detach()
    # Vector and scalar code may round each of a step's few operations otherwise.
    allowed = 4 * torch.finfo(right.dtype).eps * (right.abs() + (right - start).abs())
    off = torch.maximum(rows.amax(0) - right, right - rows.amin(0))
    assert (off <= allowed).all(), "[differs] a long parameter differs from a short one"


def takes_or_refuses_bfloat16_state(
    params: Params, build: Build, closure_for: ClosureFor, step: StepWith, required: bool
) -> None:
    """Beside float32 parameters, it steps as with the same values in float32.

    Unless support is `required`, it may instead raise and leave the parameters unchanged.
    """
    copies = [p.detach().clone().requires_grad_() for p in params]
    narrow, wide = build(params), build(copies)
    step(narrow, closure_for(params))
    step(wide, closure_for(copies))
    for p, twin in zip(params, copies, strict=True):
        for key, t in narrow.state[p].items():
            if torch.is_tensor(t) and t.shape == p.shape and t.dtype == p.dtype:
                narrow.state[p][key], wide.state[twin][key] = t.bfloat16(), t.bfloat16().float()
    before = [p.detach().clone() for p in params]
    try:
        step(narrow, closure_for(params))
    except (RuntimeError, TypeError) as error:
        assert not required, f"[rejected_bfloat16_state] the step rejected bfloat16 state: {error}"
        assert all(map(torch.equal, params, before)), "changed a parameter before it refused"
        return
    step(wide, closure_for(copies))
    unit = torch.finfo(torch.bfloat16).eps
    for p, twin, old in zip(params, copies, before, strict=True):
        pairs = [(p - old, twin - old)]
        pairs += [
            (t, wide.state[twin][k]) for k, t in narrow.state[p].items() if torch.is_tensor(t)
        ]
        assert all((a - b).abs().max() <= 4 * unit * b.abs().max() for a, b in pairs), (
            "[differs] a step with bfloat16 state differs from one with float32 state"
        )
