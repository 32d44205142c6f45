"""Cells as pytest items."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pytest
import torch

from optim_db import OptimizerInfo
from optim_db.devices import device_type

from .. import plugin
from ..core.cell import Cell
from ..core.settings import Settings
from ..engine.execution import marks_of, run_cell
from ..engine.targets import Target
from ..reports.text import describe_cell
from ..results.baseline.waiver import require_known_impls, waive
from ..results.records import Result
from ..subjects.host import devices
from ..subjects.host.machine import BUILD, installed


def generated_by(generate: Callable[[pytest.Metafunc, Settings], None]) -> Callable[[Any], Any]:
    """A mark that makes the plugin call `generate`, with the command line's settings."""
    return pytest.mark.optimcheck(generate=generate)


def check_baseline(config: pytest.Config, targets: Iterable[Target]) -> None:
    require_known_impls(config.stash.get(plugin.WAIVERS, ()), [t.entry for t in targets])


def for_cell(cell: Cell, config: pytest.Config) -> Any:
    def check(optimizer: OptimizerInfo) -> None:
        __tracebackhide__ = True
        result = run_cell(cell)
        waive(result, config.stash.get(plugin.WAIVERS, ()), BUILD)
        config.stash[plugin.LAST_RESULT] = result.to_json()
        enforce(result, cell.settings.strict)

    return pytest.param(cell.entry, check, id=cell.id, marks=marks_of(cell))


def enforce(result: Result, strict: bool) -> None:
    """Give the running item the outcome that goes with its verdict."""
    __tracebackhide__ = True
    if result.fails(strict):
        pytest.fail(describe_cell(result, strict), pytrace=False)
    if result.verdict == "known":
        pytest.xfail(", ".join(sorted({f.known for f in result.findings if f.known})))
    if result.verdict != "passed":
        pytest.skip(f"{result.verdict}: {result.reason}")


def for_own_test(targets: Iterable[Target], settings: Settings, wanted: Sequence[str]) -> list[Any]:
    params = []
    for cell in _cells(targets, settings, wanted):
        values = {
            "optim_info": cell.entry,
            "impl": cell.implementation,
            "dtype": getattr(torch, cell.dtype),
            "device": cell.device,
        }
        marks = marks_of(cell)
        marks += [
            pytest.mark.skip(reason=s.reason) for s in cell.entry.skips if s.selects(cell, BUILD)
        ]
        for decorate in cell.entry.decorators:
            if not decorate.is_mark and decorate.selects(cell, BUILD):
                marks.append(pytest.mark.optimcheck(wrapper=decorate.decorator))
        params.append(pytest.param(*(values[name] for name in wanted), id=cell.id, marks=marks))
    return params


def _cells(targets: Iterable[Target], settings: Settings, wanted: Sequence[str]) -> Iterator[Cell]:
    present = devices.present(settings.devices) if "device" in wanted else ["cpu"]
    for address, declared, _ in targets:
        if entry := installed(declared):
            make = functools.partial(Cell, entry, "", settings=settings, target=address)
            cells = (
                make(impl, dtype, device)
                for impl in ([impl.name for impl in entry.impls] if "impl" in wanted else [None])
                for dtype in (settings.dtypes if "dtype" in wanted else settings.dtypes[:1])
                for device in present
                if entry.impl(impl).exists_on(device, BUILD) and dtype in device_type(device).dtypes
            )
            yield from (cell for cell in cells if cell.supported)
