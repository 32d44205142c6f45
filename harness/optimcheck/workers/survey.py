"""What the child tells the parent before it starts: the plan, and what is being tested."""

import sys
import zlib
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from ..core import heartbeat
from ..core.cell import Cell
from ..core.git import Diff
from ..engine import copies, coverage
from ..engine.affected import affected, changed_statements
from ..engine.execution import result_for
from ..engine.planning import plan
from ..engine.targets import BeforeProbing, Target, addresses, resolved
from ..results.baseline.waiver import require_known_impls
from ..results.shards import Shard
from ..subjects.host import devices, machine, torch_state
from .journal import Request


def survey(request: Request, before_probing: BeforeProbing) -> tuple[list[Cell], dict[str, Any]]:
    devices.prepare_for(request.settings.devices)
    torch_state.warm_up()
    torch_state.spare_threads()
    torch_state.skip_profiling()
    torch_state.silence_logs()
    absent: list[str] = []
    errors: list[str] = []
    import_warnings: list[str] = []
    found = addresses(request.targets, absent if request.skip_absent else None, import_warnings)
    reasons = affected(found, request.diff) if request.diff else dict.fromkeys(found, "")
    targets = resolved(
        {address: found[address] for address in found if address in reasons},
        before_probing,
        errors,
        request.settings.memory_limit,
    )
    heartbeat.stop()
    require_known_impls(request.waivers, [target.entry for target in targets])
    planned = plan(targets, request.settings, of=len(found))
    uncovered = coverage.uncovered_options(targets)
    errors += _unchecked(targets, request.targets, errors)
    tested = _packages(cell.entry.optim_cls for cell in planned.cells)
    if request.settings.fingerprints:
        tested = [package | copies.digests(package["name"]) for package in tested]
    shard = request.shard or Shard()
    cells = shard.take(planned.cells)
    digest = zlib.crc32(ascii([cell.id for cell in planned.cells]).encode())
    return cells, {
        "cells": [result_for(cell).to_json() for cell in cells],
        "skipped": [row.to_json() for row in shard.take(planned.skipped)],
        "shard": request.shard
        and {
            **shard._asdict(),
            "plan": f"{digest:08x}",
            "cells": len(planned.cells),
            "order": shard.positions([*map(result_for, planned.cells), *planned.skipped]),
            "own_cells": len(cells),
        },
        "errors": errors,
        "absent": absent,
        "uncovered": uncovered,
        "changed": request.diff and _changed(request.diff, found, reasons, targets),
        "assumptions": {entry.name: notes for _, entry, notes in targets if notes},
        "formulas": {entry.name: _formula(entry) for _, entry, _ in targets},
        "environment": {
            **machine.environment(devices.present(request.settings.devices)),
            "tested": tested,
        },
        "warnings": import_warnings
        + planned.warnings
        + [line for package in tested for line in copies.other_copies(package["name"])],
    }


def _unchecked(targets: list[Target], names: Sequence[str], errors: list[str]) -> list[str]:
    """An error for each class that was asked for by name, and cannot be checked at all."""
    return [
        f"{address} was not checked, as {entry.skips[0].reason}"
        for address, entry, notes in targets
        if notes and entry.skips_everything and address in names
        if not any(error.startswith(f"{address}: ") for error in errors)
    ]


def _formula(entry: Any) -> str:
    if entry.claim:
        return str(entry.claim.words)
    return (
        "judged: by the reference of its entry"
        if entry.reference
        else "not judged: it has no reference"
    )


def _changed(
    diff: Diff, found: dict[str, Any], reasons: dict[str, str], targets: list[Target]
) -> dict[str, Any]:
    present = [entry for _, declared, _ in targets if (entry := machine.installed(declared))]
    others = (item for address, item in found.items() if address not in reasons)
    return {
        "ref": diff.ref,
        "chosen": {
            entry.name: reasons.get(address, "it has a new option") for address, entry, _ in targets
        },
        "unaffected": [getattr(item, "__name__", None) or item.name for item in others],
        "lines": {
            entry.name: changed_statements(entry, diff)
            for entry in present
            if entry.kind == "optimizer"
        },
    }


def _packages(classes: Iterable[type]) -> list[dict[str, Any]]:
    packages = []
    for name in dict.fromkeys(cls.__module__.partition(".")[0] for cls in classes):
        module = sys.modules[name]
        file = Path(getattr(module, "__file__", None) or next(iter(module.__path__)))
        path = file.parent if file.name == "__init__.py" else file
        version = getattr(module, "__version__", None) or _installed_version(name)
        packages.append({"name": name, "version": str(version), "path": str(path.resolve())})
    return packages


def _installed_version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # slower, but a distribution may be named otherwise
        return next(
            map(metadata.version, metadata.packages_distributions().get(package, ())), "unversioned"
        )
