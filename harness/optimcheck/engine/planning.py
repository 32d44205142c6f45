"""The plan: which cells run, and why the others do not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from optim_db import BadInput, OptimizerInfo, configs
from optim_db.devices import device_type
from optim_db.impls import KERNELS
from optim_db.names import require_known
from optim_db.optimizers import DATABASE
from optim_db.releases import LATEST, resolved

from ..checks.shared.registry import Check, all_checks
from ..core.caches import Caches
from ..core.cell import Cell
from ..core.settings import Settings
from ..results.records import Result
from ..subjects.host import devices, machine, triton
from ..subjects.host.machine import BUILD, installed
from .execution import result_for
from .targets import Target
from .validation import validated

#: Of optimizers in a run.
FEW = 3


@dataclass
class Plan:
    cells: list[Cell] = field(default_factory=list)
    #: Rows of the report, but not pytest items.
    skipped: list[Result] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    caches: Caches = field(default_factory=Caches)


def plan(targets: Sequence[Target], settings: Settings, of: int = 0) -> Plan:
    """Decide which cells run. They share one set of caches, which is freed with them.

    `of` says from how many optimizers the targets were chosen, if not all were.
    """
    few = (of or len(targets)) <= FEW
    machine.require_numpy()
    result = Plan()
    own = (impl.name for target in targets for impl in resolved(target.entry.impls, LATEST))
    require_known("implementation", settings.impls, dict.fromkeys([*KERNELS, *own]))
    present = devices.present(settings.devices)
    for address, declared, notes in targets:
        try:
            entry = installed(declared)
            if entry and declared not in DATABASE and not declared.skips_everything:
                _require_few_configs(entry, settings)
                entry = validated(entry, result.warnings) if entry.kind == "optimizer" else entry
        except BadInput as error:
            raise BadInput(f"{address}: {error}") from error
        for device in present:
            there = entry or declared.on(BUILD)
            if entry and entry.kind == "optimizer":
                there = devices.with_impls_of(entry, device)
            for name, check in all_checks(declared.kind).items():
                template = Cell(
                    there,
                    name,
                    None,
                    "",
                    device,
                    settings,
                    address,
                    result.caches,
                    among_few=few,
                    inferred=bool(notes),
                )
                for cell in _cells(template, check):
                    reason = _obstacle(cell, check) if entry else f"added in torch {declared.since}"
                    if reason:
                        result.skipped.append(result_for(cell, "skipped", reason))
                    else:
                        result.cells.append(cell)
    return result


def _require_few_configs(entry: OptimizerInfo, settings: Settings) -> None:
    try:
        configs.require_few_pairs(entry.levels)
        if settings.profile == "full":
            configs.require_few_combinations(entry.levels)
    except BadInput as error:
        raise BadInput(f"entry {entry.name}, field axes: {error}") from None


def _cells(template: Cell, check: Check) -> Iterator[Cell]:
    settings = template.settings
    if settings.checks and template.check not in settings.checks:
        return
    impls = [impl.name for impl in template.entry.impls] if check.per_impl else [None]
    # A dtype that is asked for by name runs wherever any profile has it.
    dtypes = check.full if template.full or settings.dtypes else check.gate
    for impl in impls:
        for dtype in dtypes:
            if (not settings.impls or impl in settings.impls) and (
                not settings.dtypes or dtype in settings.dtypes
            ):
                yield replace(template, impl=impl, dtype=dtype)


def _obstacle(cell: Cell, check: Check) -> str | None:
    entry = cell.entry
    if entry.skips_everything:
        return entry.skips[0].reason
    if reason := triton.obstacle(cell.implementation, cell.device, cell.dtype):
        return reason
    if not cell.implementation.exists_on(cell.device, BUILD):
        return f"no {cell.impl} on {cell.device} in this torch"
    if cell.dtype not in device_type(cell.device).dtypes:
        return f"no {cell.dtype} on {cell.device}"
    if not check.refusals and not cell.supported:
        return f"unsupported: {cell.dtype}"
    skips = (skip.reason for skip in entry.skips if skip.selects(cell, BUILD))
    return check.obstacle(cell) or next(skips, None)
