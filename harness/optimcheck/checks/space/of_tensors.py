"""The dimensions of the parameters and their gradients. Most act on the first parameter."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from optim_db import HALF
from optim_db.devices import device_type
from optim_db.options import spelt

from ...core.cell import Cell
from ...core.formats import format_of, rounded
from ...scenarios import transforms
from ...scenarios.inputs import Shape
from ...scenarios.scenario import Array, Scenario
from ...subjects.kinds.flat_buffer import FLAT_BUFFER
from ...subjects.subject import subject_of
from ..shared import builders, thresholds, variations
from .dimension import (
    Apply,
    Level,
    Site,
    dimension,
    has_own_reference,
    reference_takes,
    takes_any_strides,
)

#: Of the plain scenario: fewer elements than fill a SIMD vector.
SHAPES: list[Shape] = [(3, 5), (4, 2)]
#: Several SIMD vectors, and a tail.
SEVERAL_VECTORS = 67
#: In the gate, and in the full profile, where it is past the size from which torch uses threads.
LARGE = (4099, 32_771)
#: Up to this, it is also past any size that the optimizer's source names.
LARGEST = 2**16
_SINGLE = ("0 dimensions", "one element")
_STRIDED = ("transposed", "sliced", "in one buffer")


def built(
    site: Site, scenario: Scenario | None, shapes: Sequence[Shape], dtypes: Sequence[str] = ()
) -> Scenario:
    """The scenario on new parameters, with new gradients. It must have no event yet."""
    cell, steps = site.cell, site.cell.entry.steps
    # The lengths of a search's steps soon fall below what can be judged.
    if not subject_of(cell.entry).evaluates_loss:
        steps = max(steps, 4 if cell.entry.reference else variations.STEPS)
    options = scenario.options if scenario else builders.plainest(cell)
    params = builders.parameters(cell, shapes, variant=site.variant, dtypes=dtypes)
    new = builders.build(cell, options, params=params, variant=site.variant, steps=steps)
    return replace(scenario, params=new.params, events=new.events) if scenario else new


def _reshaping(shape: Shape | Callable[[Shape], Shape]) -> Apply:
    """Gives the first parameter that shape, or the one that a function makes of its old one."""

    def reshape(scenario: Scenario, site: Site) -> Scenario:
        first, *others = scenario.params
        shapes = [shape(first.shape) if callable(shape) else shape, *(p.shape for p in others)]
        return built(site, scenario, shapes, [param.dtype for param in scenario.params])

    return reshape


@dimension("one neighbour", "independence", "multi_tensor")
def neighbours(cell: Cell) -> Iterator[Level]:
    def beside(shapes: list[Shape], dtypes: Sequence[str] = ()) -> Apply:
        return lambda scenario, site: built(site, scenario, [*SHAPES, *shapes], dtypes)

    if cell.entry.couples_parameters:
        return
    other = "bfloat16" if cell.dtype == "float32" else "float32"
    there = replace(cell, dtype=other).supported and other in device_type(cell.device).dtypes
    # A norm of all gradients would carry one dtype's rounding into the other.
    if there and not reference_takes(cell, "total_norm"):
        mixed = beside([(3, 2)], [cell.dtype, cell.dtype, other])
        yield Level("another dtype", mixed, excludes=["in one buffer", "resumed in a wider dtype"])
    if has_own_reference(cell) or not cell.entry.reference:
        yield Level("an empty parameter", beside([(0, 3)]))
    if len(cell.entry.impls) > 1 or not cell.entry.reference:
        yield Level("twelve tensors", beside([(2, 2)] * 10), {"many tensors": True})


@dimension("2 dimensions", "regimes")
def rank(cell: Cell) -> Iterator[Level]:
    sparse = "dense" not in cell.entry.gradients
    for shape in () if cell.entry.ndim else [(15,), (3, 2, 1, 2), *[()] * (not sparse)]:
        tags = {"first parameter": f"{len(shape)}-dim"}
        yield Level(f"{len(shape)} dimensions", _reshaping(shape), tags)


@dimension("a few elements", "regimes")
def size(cell: Cell) -> Iterator[Level]:
    def about(count: int) -> Apply:
        return _reshaping(lambda old: (*old[:-1], -(-count // math.prod(old[:-1]))))

    one = _reshaping(lambda old: (1,) * len(old))
    yield Level("one element", one, {"size": "one element"}, ["0 dimensions"])
    if subject_of(cell.entry).evaluates_loss:
        return  # a search over many elements starts with a step too short to judge
    tags = {"size": "several SIMD vectors"}
    yield Level("several vectors", about(SEVERAL_VECTORS), tags, ["0 dimensions"])
    if cell.entry.tolerance == "bound":  # a spread takes 33 runs
        named = (n + 3 for n in thresholds.named_by(cell)["elements"] if n <= LARGEST)
        yield Level(
            "large",
            about(max([LARGE[cell.full], *named])),
            {"a large tensor": True},
            ["0 dimensions"],
        )
    for shape in cell.entry.shapes:
        tag = (
            "quantised state" if cell.entry.quantises(math.prod(shape)) else "a shape of its entry"
        )
        ranks = ["0 dimensions", "1 dimensions", "4 dimensions"]
        yield Level(f"shape {list(shape)}", _reshaping(shape), {tag: True}, ranks)


@dimension("mixed gradients", "extremes", "sparse")
def gradients(cell: Cell) -> Iterator[Level]:
    entry, number_format = cell.entry, format_of(cell.dtype)

    def scaled(factor: float, on_step: Callable[[int, int], bool]) -> Apply:
        def apply(scenario: Scenario, _: Site) -> Scenario:
            count, size = len(scenario.steps), scenario.params[0].value.size
            own = factor / math.sqrt(size) if factor > 1 else factor  # a norm must fit too

            def change(step: int, name: str, grad: Array) -> Array:
                chosen = name == "p0" and on_step(step, count)
                return (
                    _like(grad, rounded(np.ma.getdata(grad) * own, cell.dtype)) if chosen else grad
                )

            return transforms.map_grads(scenario, change)

        return apply

    def sparse(scenario: Scenario, site: Site) -> Scenario:
        params, count = scenario.params, len(scenario.steps)
        options = {**scenario.options, **entry.sparse_options}
        new = builders.build(cell, options, params=params, steps=count, sparse=True)
        layout = site.rng.choice(["coalesced", "uncoalesced"])
        return transforms.with_params(
            replace(scenario, options=options, events=new.events), grad_layout=layout
        )

    if subject_of(entry).evaluates_loss or (entry.reference and not has_own_reference(cell)):
        return
    yield Level("zero gradients", scaled(0, lambda step, _: step % 2 == 1), {"gradients": "zero"})
    if not entry.reference:
        return
    # Their squares are subnormal; or only just fit. The state must not dwarf the small ones.
    tiny = scaled(math.sqrt(number_format.tiny) * 8, lambda step, _: step <= 2)
    huge = scaled(math.sqrt(number_format.largest) / 64, lambda step, count: step == count)
    yield Level("tiny gradients", tiny, {"gradients": "tiny"})
    yield Level("huge gradients", huge, {"gradients": "huge"})
    both = {"dense", "sparse"} == {*entry.gradients} and not cell.implementation.dense_real_only
    if both and cell.dtype not in HALF:  # torch cannot add two sparse tensors there
        others = (level for axis in entry.levels for level in axis)
        wanted = entry.sparse_options
        refused = [spelt(x) for x in others if any(x.get(k, v) != v for k, v in wanted.items())]
        excludes = [*refused, *_STRIDED, "0 dimensions", "an empty parameter", "large"]
        yield Level("sparse gradients", sparse, excludes=excludes)


def _like(grad: Array, values: Array) -> Array:
    return np.ma.masked_array(values, grad.mask) if isinstance(grad, np.ma.MaskedArray) else values


@dimension("contiguous", "layout", "flat_buffer")
def layout(cell: Cell) -> Iterator[Level]:
    def laid_out(**layouts: str) -> Apply:
        def apply(scenario: Scenario, _: Site) -> Scenario:
            first, *others = scenario.params
            return replace(scenario, params=(replace(first, **layouts), *others))  # type: ignore[arg-type]

        return apply

    dense = "dense" in cell.entry.gradients
    both = {"layout": "transposed"} | ({"grad_layout": "transposed"} if dense else {})
    yield Level("transposed", laid_out(**both), excludes=[*_SINGLE, "1 dimensions"])
    if takes_any_strides(cell):
        yield Level("sliced", laid_out(layout="sliced"), excludes=_SINGLE)
    yield Level("in one buffer", lambda scenario, _: replace(scenario, kind=FLAT_BUFFER))


@dimension("default float32", "dtypes", "extremes")
def default_dtype(cell: Cell) -> Iterator[Level]:
    def setting(dtype: str) -> Level:
        return Level(f"default {dtype}", lambda s, _: replace(s, default_dtype=dtype))

    if has_own_reference(cell):
        yield from (
            setting(d) for d in ("bfloat16", "float64") if d in device_type(cell.device).dtypes
        )
