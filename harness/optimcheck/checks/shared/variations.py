"""Other values for the options of a signature, and for the group keys that the source reads."""

import re
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

import torch

from optim_db import DTYPES, OptimizerInfo
from optim_db.options import Options

from ...core.caches import per_run
from ...core.cell import Cell
from ...judging.laws import StaysFinite
from ...scenarios import transforms
from ...scenarios.scenario import Scenario
from ...scenarios.trace import Crash
from ...subjects.code import landmarks
from ...subjects.code.signature import IMPL_KEYWORDS, annotation
from ...subjects.host import torch_state
from ...subjects.host.devices import impls_that_run
from ...subjects.runner import operations_in, run
from ...subjects.subject import subject_of
from ...subjects.training import Training
from . import builders

SHAPES = [(6, 4), (5,), (3, 2, 2, 2)]
# As a period or a warm-up, this is passed twice in a short run, and a stop can fall inside it.
SMALL = 3
STEPS = 2 * SMALL + 2
#: Options that ask for more than this process has, or would start a compiler.
_OUTSIDE = re.compile("compil|triton|cuda|gpu|device|pin_|paged|offload|distrib|fsdp|world_size")
#: The last is arithmetic with another option, which has been left unset.
_NEEDS_MORE = re.compile("CUDA|accelerator|process group|operand.*NoneType", re.IGNORECASE)


class Variation(NamedTuple):
    options: Options
    #: The source says that the value is valid. A guess may make no sense.
    certain: bool = False
    #: It is set on the group, since the constructor does not take it.
    on_group: bool = False

    @property
    def label(self) -> str:
        words = "-".join(f"{name}-{value}" for name, value in self.options.items())
        return re.sub(r"[^\w.]+", "-", words).strip("-")[:80]


class Tried(NamedTuple):
    variation: Variation
    scenario: Scenario
    #: Why it is not judged.
    obstacle: str | None
    #: It steps, and stays finite.
    works: bool


def tried(cell: Cell) -> list[Tried]:
    """Each variation, as the first implementation takes it in float32."""
    dtype = "float32" if "float32" in cell.entry.dtypes else cell.dtype
    return _tried(replace(cell, check="", impl=cell.entry.impls[0].name, dtype=dtype))


@per_run(8)
def _tried(cell: Cell) -> list[Tried]:
    if not StaysFinite().judge(varied(cell, [])).faults:
        return [_try(cell, variation) for variation in (*_options(cell), *_group_keys(cell))]
    return []  # other checks report that, and every variation would only repeat it


def varied(cell: Cell, variations: list[Variation], base: Options | None = None) -> Scenario:
    """A scenario with these variations, by default of the richest config."""
    entry, own = cell.entry, {k: v for x in variations if x.on_group for k, v in x.options.items()}
    options = {k: v for x in variations if not x.on_group for k, v in x.options.items()}
    if own or not options.keys() <= entry.defaults.keys():
        entry = without_reference(entry)
    searches = subject_of(entry).evaluates_loss
    return builders.build(
        replace(cell, entry=entry),
        {**(builders.richest(cell) if base is None else base), **options},
        # A key that turns on another rule is mostly meant for matrices.
        shapes=None if searches else [(6, 4), (3, 5)] if own else SHAPES,
        steps=entry.steps if searches or entry.reference else max(entry.steps, STEPS),
        groups=(own,),
        tags={"group keys": " and ".join(own)} if own else {},
    )


@per_run(8)
def without_reference(entry: OptimizerInfo) -> OptimizerInfo:
    return replace(entry, reference=None) if entry.reference else entry


def as_it_behaves(scenario: Scenario) -> Scenario:
    """The scenario, with an entry that says if its options bring randomness or half precision."""
    if scenario.entry.reference:
        return scenario
    seen = _operations(replace(scenario, impl=scenario.entry.impls[0].name))
    half = bool(seen.dtypes & {torch.float16, torch.bfloat16}) and scenario.params[0].dtype in (
        "float32",
        "float64",
    )
    return replace(scenario, entry=_behaving(scenario.entry, seen.draws, half))


_operations = per_run(256)(operations_in)


@per_run(16)
def _behaving(entry: OptimizerInfo, draws: bool, half: bool) -> OptimizerInfo:
    if not (draws or half):
        return entry
    random = DTYPES if draws else entry.random
    return replace(entry, random=random, works_in_half=half or entry.works_in_half)


def _try(cell: Cell, variation: Variation) -> Tried:
    scenario = varied(cell, [variation])
    if any(map(_OUTSIDE.search, variation.options)):
        return Tried(variation, scenario, "it may need a device, a compiler or other ranks", False)
    for fewer in (builders.plainest(cell), {}):
        if (crash := run(scenario).crash) and crash.refusal:  # perhaps only beside other options
            scenario = varied(cell, [variation], fewer)
    faults = StaysFinite().judge(scenario).faults
    if not faults and variation.on_group and not variation.certain:
        # The keys and their values are guesses, and one implementation alone may read them.
        others = (
            replace(scenario, impl=name)
            for name in impls_that_run(cell.entry, cell.device, cell.dtype)
        )
        faults = [
            f
            for s in others
            for f in StaysFinite().judge(s).faults
            if _wants_other_keys(cell.entry, f.crash)
        ]
    if not faults:
        return Tried(variation, scenario, None, True)
    crash = faults[0].crash
    if crash and crash.refusal:
        return Tried(variation, scenario, f"unsupported: {faults[0].symptom}", False)
    if crash and not crash.undefined_name and _is_for_one_shape(cell, variation):
        return Tried(variation, scenario, "this choice takes only some shapes", False)
    if is_its_fault(variation, crash) or (crash and crash.misfit and _never_steps(cell, variation)):
        return Tried(variation, scenario, None, False)
    return Tried(
        variation,
        scenario,
        f"it fails on a guessed value, which may be invalid: {faults[0].symptom}",
        False,
    )


def _is_for_one_shape(cell: Cell, variation: Variation) -> bool:
    """Whether a named choice, such as a norm for convolutions, steps on one rank alone."""
    if not variation.certain or any(type(value) is bool for value in variation.options.values()):
        return False
    scenario = varied(cell, [variation])
    return any(not run(transforms.only(scenario, [p.name])).crash for p in scenario.params)


def _never_steps(cell: Cell, variation: Variation) -> bool:
    """Whether the group keys crash it with other small numbers too, so that none was at fault."""
    numbers = [name for name, value in variation.options.items() if value == SMALL]
    others = ({**variation.options, **dict.fromkeys(numbers, n)} for n in (1, 2))
    trials = (varied(cell, [variation._replace(options=options)]) for options in others)
    return variation.on_group and bool(numbers) and all(run(trial).crash for trial in trials)


def _wants_other_keys(entry: OptimizerInfo, crash: Crash | None) -> bool:
    """Whether it wants another type of value for a group key, or another key beside it."""
    if crash and crash.error == "KeyError":
        return crash.message.strip("'") in landmarks.group_keys(entry)
    return crash is not None and crash.error == "TypeError"


def is_its_fault(variation: Variation, crash: Crash | None) -> bool:
    if crash is None:
        return variation.certain
    if crash.undefined_name:
        return variation.certain or not variation.on_group
    deliberate = crash.cause in ("refusal", "assertion") or crash.error == "NotImplementedError"
    if deliberate or crash.cause == "interface" or crash.lacks_memory:
        return False
    if _NEEDS_MORE.search(crash.message):
        return False
    return variation.certain or (crash.missing_attribute and not variation.on_group)


def _options(cell: Cell) -> Iterator[Variation]:
    entry = cell.entry
    switches = {key for impl in entry.impls for key in impl.kwargs}
    levels = [level for axis in entry.levels for level in axis]
    for keyword, name, default in subject_of(entry).variable_keywords():
        if keyword in (*IMPL_KEYWORDS, *switches):
            continue
        kind = annotation(entry.optim_cls, keyword)
        listed = [level[name] for level in levels if name in level]
        if default is not None and (
            "None" in kind or "Optional" in kind or landmarks.may_be_none(entry, name)
        ):
            yield Variation({name: None})
        # What an axis varies is left to it, but for the smallest value of a whole number.
        if type(default) is int and "float" not in kind and all(type(v) is int for v in listed):
            yield from _whole_numbers(cell, name, [default, *listed])
        elif default is None and (named := landmarks.choices(entry, name, None, int)):
            yield from (Variation({name: value}, certain=True) for value in named)
        elif default is None and "int" in kind and "float" not in kind and not listed:
            yield from _whole_numbers(cell, name, [])
        elif not listed:
            yield from other_values(entry, name, default, kind)


def _whole_numbers(cell: Cell, name: str, known: list[int]) -> Iterator[Variation]:
    """The smallest that works, and a small one."""
    for value in range(SMALL):
        if value not in known and not _try(cell, Variation({name: value})).obstacle:
            yield Variation({name: value})
            if value:  # 0 tends to turn it off
                break
    if SMALL not in known:
        yield Variation({name: SMALL})


def other_values(entry: OptimizerInfo, name: str, default: Any, kind: str) -> Iterator[Variation]:
    certain: list[Any] = []
    guesses: list[Any] = []
    if type(default) is bool:
        certain = [not default]
    elif isinstance(default, Enum):
        certain = [item.value for item in type(default) if item != default and item == item.value]
    elif isinstance(default, torch.dtype):
        guesses = [dtype for dtype in (torch.float32, torch.bfloat16) if dtype != default]
    elif type(default) in (int, float):
        guesses = [default / 2, 0.0] if default else [0.25]
    elif type(default) is tuple and all(type(item) is float for item in default):
        guesses = [tuple(item / 2 for item in default)]
    elif default is None or type(default) is str:
        named = re.findall(r"'([^']*)'", kind.partition("Literal[")[2])
        words = dict.fromkeys([*named, *landmarks.choices(entry, name, default)])
        certain = [word for word in words if word != default]
        if default is None and "bool" in kind:
            certain += [True, False]
        elif default is None and not certain and ("float" in kind or not kind):
            guesses = [0.5]
    yield from (Variation({name: value}, certain=True) for value in certain)
    yield from (Variation({name: value}) for value in guesses)


def built(cell: Cell) -> Any:
    """The optimizer in its richest config, for what it holds before any step."""
    with torch_state.set_for(scenario := varied(cell, [])):
        training = Training(scenario)
        training.rebuild()
    return training.optimizer


def _group_keys(cell: Cell) -> Iterator[Variation]:
    """All the keys together, since one often brings in the others, and then each alone."""
    if cell.entry.single_group:
        return
    for key, value in subject_of(cell.entry).group_keys.items():
        if type(value) is bool:  # it chooses between two rules
            yield Variation({key: not value}, on_group=True)
    given = {*built(cell).param_groups[0], *IMPL_KEYWORDS, "param_names", "initial_lr"}
    values: dict[str, list[Any]] = {
        key: landmarks.choices(cell.entry, key, None) or [SMALL]
        for key in landmarks.group_keys(cell.entry)
        if key not in given
    }
    together = {key: first for key, (first, *_) in values.items()}
    settings = [together | {key: value} for key in values for value in values[key]]
    settings += [{key: value} for key, value in together.items()]
    for options in {repr(options): options for options in settings}.values():
        yield Variation(options, on_group=True)
