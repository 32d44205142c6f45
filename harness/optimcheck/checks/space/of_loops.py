"""The dimensions of the training loop. Each event falls after a step that is drawn at random."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from torch.optim import Optimizer

from optim_db.devices import device_type
from optim_db.options import Options, plain
from reference_impls.signatures import get_signature

from ...core.cell import Cell
from ...scenarios import transforms
from ...scenarios.scenario import Event, Scenario
from ...subjects.events.add_group import with_group_added
from ...subjects.events.jump_to import JumpTo
from ...subjects.events.resume import Resume
from ...subjects.events.roll_back import RollBack
from ...subjects.events.schedule_lr import ScheduleLr
from ...subjects.events.set_options import SetOptions
from ...subjects.host.devices import impls_that_run
from ...subjects.modes.scaled import Scaled, grad_scaler, with_clipping
from ...subjects.subject import WRAPPED_LR, subject_of
from ..shared import builders
from .dimension import Apply, Level, Site, dimension, reference_takes, takes_any_strides

WIDER = {"float16": "float32", "bfloat16": "float32", "float32": "float64"}
#: Neither half precision can count so far.
AGES = (3001, 10**6)


def _happening(event: Event, times: int = 1) -> Apply:
    def apply(scenario: Scenario, site: Site) -> Scenario:
        gaps = range(1, len(scenario.steps))
        return transforms.after_steps(scenario, site.rng.sample(gaps, min(times, len(gaps))), event)

    return apply


@dimension("a gradient on every step", "independence")
def absences(cell: Cell) -> Iterator[Level]:
    def late(scenario: Scenario, site: Site) -> Scenario:
        first, *others = scenario.params
        frozen = replace(scenario, params=(replace(first, frozen=site.rng.random() < 0.5), *others))
        return transforms.without_grads(frozen, lambda step, name: (step, name) == (1, first.name))

    def idle(scenario: Scenario, site: Site) -> Scenario:
        when = site.rng.randrange(1, len(scenario.steps))
        return transforms.without_grads(scenario, lambda step, _: step == when)

    if not subject_of(cell.entry).evaluates_loss:
        yield Level("late", late, {"gradient": "late"})
        yield Level("an idle step", idle, {"an idle step": True})


@dimension("gradients assigned", "model")
def source_of_gradients(cell: Cell) -> Iterator[Level]:
    def by_backward(name: str, tags: Options, **keywords: bool) -> Level:
        def apply(scenario: Scenario, _: Site) -> Scenario:
            return transforms.map_steps(scenario, lambda _, step: replace(step, zero_grad=keywords))

        return Level(name, apply, {"gradients from backward": True, **tags}, ["sparse gradients"])

    zero_grad = getattr(cell.entry.optim_cls, "zero_grad", None)
    if zero_grad and subject_of(cell.entry).steps_plainly:
        yield by_backward("by backward", {})
        if "set_to_none" in get_signature(zero_grad).parameters:
            tags = {"zero_grad": "set_to_none=False"}
            yield by_backward("by backward, in place", tags, set_to_none=False)


@dimension("a constant lr", "schedule")
def schedule(cell: Cell) -> Iterator[Level]:
    entry, subject = cell.entry, subject_of(cell.entry)

    def lr_of(scenario: Scenario) -> float:
        return float(plain(scenario.options.get("lr", WRAPPED_LR)))

    def lowered(scenario: Scenario, site: Site) -> Scenario:
        return _happening(SetOptions({"lr": round(0.7 * lr_of(scenario), 9)}))(scenario, site)

    def paused(scenario: Scenario, site: Site) -> Scenario:
        before = site.rng.randrange(len(scenario.steps) - 1)
        resumed = transforms.after_steps(
            scenario, [before + 1], SetOptions({"lr": lr_of(scenario)})
        )
        return transforms.after_steps(resumed, [before], SetOptions({"lr": 0.0}))

    def scheduled(scenario: Scenario, site: Site) -> Scenario:
        return _happening(ScheduleLr(from_base=site.rng.random() < 0.5))(scenario, site)

    inherits = subject.wraps_another and not cell.has("lr")
    if not (inherits or (builders.can_warm_up(cell) and not builders.tied(entry, "lr"))):
        return
    yield Level("a new lr", lowered, {"changed": "lr"})
    if not subject.evaluates_loss:
        yield Level("an lr of 0", paused, {"lr set to": 0})
    if issubclass(entry.optim_cls, Optimizer) and subject.key("lr") == "lr":
        yield Level("a scheduler", scheduled)


@dimension("one group", "groups")
def groups(cell: Cell) -> Iterator[Level]:
    entry = cell.entry

    def split(scenario: Scenario, own: Options) -> Scenario:
        """All but the second parameter go to a second group, and so what other levels act on."""
        params = (replace(p, group=int(i != 1)) for i, p in enumerate(scenario.params))
        return replace(scenario, params=tuple(params), groups=({}, own))

    def opposite(scenario: Scenario, _: Site) -> Scenario:
        """Each axis that a group can set is at its other end."""
        own: dict[str, Any] = {}
        for first, *others in (
            axis for axis in entry.levels if axis[1:] and entry.coupling != "all"
        ):
            if first.keys().isdisjoint(entry.constructor_only):
                at_first = all(plain(scenario.options[k]) == v for k, v in first.items())
                own |= others[-1] if at_first else first
        needs_them = scenario.is_sparse or "dense" not in entry.gradients
        return split(scenario, {**own, **(entry.sparse_options if needs_them else {})})

    def added(scenario: Scenario, _: Site) -> Scenario:
        # It would else share a tensor, and so whatever has been done to that.
        own = {"lr": plain(scenario.options["lr"])} if scenario.has_tensor_options else {}
        return with_group_added(split(scenario, own))

    if entry.single_group or subject_of(entry).evaluates_loss:
        return
    yield Level("two groups", opposite, {"two groups": True})
    yield Level("an added group", added)


@dimension("young", "extremes")
def age(cell: Cell) -> Iterator[Level]:
    def jumped(scenario: Scenario, site: Site) -> Scenario:
        return transforms.after_steps(scenario, [2], JumpTo(site.rng.choice(AGES)))

    if cell.entry.step_count and cell.entry.reference and not subject_of(cell.entry).evaluates_loss:
        yield Level("old", jumped)


@dimension("never saved", "saving", "resume")
def saving(cell: Cell) -> Iterator[Level]:
    yield Level("rolled back", _happening(RollBack()))
    if takes_any_strides(cell):
        excludes = ["in one buffer", "resumed in another implementation", "sparse gradients"]
        yield Level(
            "loaded transposed", _happening(Resume("file", layout="transposed")), {}, excludes
        )


@dimension("never resumed", "resume")
def resuming(cell: Cell) -> Iterator[Level]:
    entry = cell.entry

    def elsewhere(scenario: Scenario, site: Site) -> Scenario:
        return _happening(Resume("file", impl=site.rng.choice(others)))(scenario, site)

    yield Level("resumed twice", _happening(Resume("file"), times=2))
    if not entry.reference or subject_of(entry).evaluates_loss:
        return  # it may keep other state for each implementation and dtype
    wider = WIDER.get(cell.dtype)
    by_dtype = reference_takes(cell, "machine_eps")
    if wider in entry.dtypes and wider in device_type(cell.device).dtypes and not by_dtype:
        yield Level("resumed in a wider dtype", _happening(Resume("file", dtype=wider)))
    impls = impls_that_run(entry, cell.device, cell.dtype)
    if others := [
        name for name in impls if name != cell.impl and replace(cell, impl=name).supported
    ]:
        # On a GPU, a fused kernel refuses strides that differ.
        strided = ["sliced"] * (cell.device != "cpu")
        yield Level(
            "resumed in another implementation", elsewhere, {}, ["sparse gradients", *strided]
        )


@dimension("no GradScaler", "amp")
def scaling(cell: Cell) -> Iterator[Level]:
    def overflowing(scenario: Scenario, site: Site) -> Scenario:
        when = site.rng.randrange(1, len(scenario.steps))
        scaled = replace(scenario, mode=Scaled())
        return transforms.map_steps(scaled, lambda n, step: replace(step, overflow=n == when))

    # A GradScaler cannot step without a gradient, and takes none in half precision.
    excludes = ["an idle step", "sparse gradients", "another dtype"]
    wide = cell.dtype in ("float32", "float64")
    if wide and subject_of(cell.entry).steps_plainly and grad_scaler(cell.device):
        yield Level("an overflow", overflowing, {"a GradScaler": True}, excludes)
        yield Level("clipping", lambda *given: with_clipping(overflowing(*given)), {}, excludes)
