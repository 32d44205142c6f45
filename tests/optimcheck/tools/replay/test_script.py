"""A script fails for its own fault: with the faulty class, and not once that is mended."""

import ast
import importlib
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from optim_db import BadInput
from optim_db.optimizers import adam
from optimcheck.checks.shared.registry import all_checks
from optimcheck.core.settings import Settings
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of
from optimcheck.subjects.host import torch_state
from optimcheck.tools.replay.compacting import MOST_LINES, MOST_LINES_ON_RANKS, fitted
from optimcheck.tools.replay.rerunning import reproducer, rerun


def since(release, *fault):
    return pytest.param(*fault, marks=pytest.mark.since(release))


#: The check, the class, how the case's label starts, and the cell if it is not forloop, float32.
FAULTS = [
    ("reference", "SlightlyFast", "", {}),
    ("reference", "SlightlyFast", "", {"dtypes": "complex64", "impls": "foreach"}),
    ("reference", "SlightlyFast", "slope", {"dtypes": "bfloat16"}),
    ("reference", "ShortSteps", "", {"dtypes": "float64"}),
    ("reference", "ShortSteps", "replies-level", {"dtypes": "float64"}),
    ("reference", "LosesItsCount", "", {}),
    ("reference", "RaisesOnMomentum", "", {}),
    ("impl_parity", "ForeachDoublesEps", "", {"impls": "foreach"}),
    ("compile", "FastWhenCompiled", "as-if", {}),
    ("complex", "ComplexDoublesEps", "", {"dtypes": "complex64"}),
    ("maximize", "NeverMaximizes", "", {}),
    ("weight_decay", "HalvesDecay", "", {}),
    ("cost", "ReadsALoss", "plainest", {}),
    ("interface", "PrintsNothing", "repr", {}),
    ("defaults", "OtherDefault", "", {}),
    since("2.3", "amp", "KeepsTheScale", "later", {}),
    ("capturable", "CapturableDoublesEps", "", {"impls": "foreach"}),
    since("2.3", "capturable", "LogsItsGradients", "reads", {"impls": "foreach"}),
    ("closure", "IgnoresItsClosure", "called", {}),
    ("closure", "IgnoresItsClosure", "convex", {}),
    ("closure", "DropsTheLoss", "called", {}),
    ("differentiable", "FastWhenDifferentiable", "config", {"dtypes": "float64"}),
    ("dispatch", "NeverTakesForeach", "class-gpu", {}),
    ("dtypes", "SkipsHalf", "", {"dtypes": "bfloat16"}),
    ("errors", "TakesAnyEps", "", {}),
    ("errors", "DecaysBeforeItRefuses", "sparse", {}),
    ("errors", "DecaysBeforeItRefuses", "later", {}),
    ("extremes", "Normalises", "zero", {}),
    ("flat_buffer", "SkipsViews", "views", {}),
    ("flat_buffer", "SlowsInCompany", "concatenated", {}),
    ("groups", "IgnoresGroupLr", "", {}),
    ("hooks", "BypassesTheHooks", "step", {}),
    ("independence", "SlowsInCompany", "", {}),
    ("layout", "SkipsStrided", "", {}),
    ("low_precision", "LosesSmallUpdates", "small-updates", {"dtypes": "bfloat16"}),
    ("memory", "KeepsEveryGradient", "", {}),
    ("model", "SkipsParameters", "module", {}),
    ("programs", "ForgetsItsState", "", {}),
    ("programs", "CapsItsLr", "", {}),
    ("regimes", "FastWhenLate", "", {}),
    ("saving", "ForgetsOnSaving", "saved", {}),
    ("schedulers", "HalvesATensorLr", "", {}),
    ("options", "HasABrokenFlag", "halved", {}),
    ("multi_tensor", "StopsAtAnEmptyTensor", "empty-last", {"impls": "foreach"}),
    ("resume", "ForgetsItsState", "file", {}),
    ("scalar_state", "CountsInTheDefaultDtype", "", {}),
    ("schedule", "SlightlyFast", "", {}),
    since("2.10", "schedule", "SlightlyFast", "vectors-on", {}),
    ("side_effects", "ZeroesGradients", "gradients", {}),
    ("sparse", "SlowWhenSparse", "", {}),
    ("discarded", "DropsItsDecay", "", {}),
    ("effects", "StallsWithDampening", "trace", {}),
    ("eval_mode", "NeverReturnsFromEval", "saved", {}),
    ("symmetry", "ClipsOneSide", "negated", {}),
    since("2.5", "sharded", "ScalesByItsShard", "mixed", {}),
    since("2.5", "sharded", "CannotShard", "mixed", {}),
    since("2.10", "sharded", "ScalesByItsShard", "fully-shard", {}),
    since("2.5", "distributed_checkpoint", "ForgetsOnSaving", "read", {}),
    ("functional", "SlightlyFast", "", {}),
    ("errors", "AcceptsNanLr", "nan-lr", {}),
    since("2.13", "state_swap", "CachesItsLr", "swapped", {}),
    since("2.16", "resume", "CastsItsScalars", "preserved", {"dtypes": "bfloat16"}),
    since("2.16", "saving", "CastsItsScalars", "dtype-policy", {}),
]
#: What an entry must be like for a check to apply.
FIELDS = {check: {"reference": None} for check in ("dtypes", "discarded", "symmetry")}
FIELDS["effects"] = {"reference": None, "axes": {"lr": [0.1, 0.2]}}
FIELDS["low_precision"] = {"keeps_small_updates": [{}], "random": ["bfloat16"]}
FIELDS["eval_mode"] = {"train_mode": True}
FIELDS["functional"] = {
    "functional": replace(adam.ENTRY.functional, target="seeded_faults:functional_adam", since=None)
}


@pytest.fixture
def faults(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("seeded_faults")


@pytest.fixture
def first_fault(entry_for):
    """The cell, the case and the finding."""

    def find(check, cls, label="", **filters):
        impls = "forloop" if all_checks()[check].per_impl else ()
        filters = {"impls": impls, "dtypes": "float32", **filters}
        entry = entry_for(cls, **FIELDS.get(check, {}))
        planned = plan(targets_of([entry]), Settings(checks=check, devices="cpu", **filters))
        assert planned.cells, f"the check does not apply: {planned.skipped[0].reason}"
        (cell,) = planned.cells
        with cell.caches.active():
            cases = [c for c in all_checks()[check].cases(cell) if c.label.startswith(label)]
        found = ((c, f) for c in cases for f in rerun(cell, c).findings if not f.known)
        return cell, *next(found)

    return find


def execute(script):
    with torch_state.isolated():
        exec(script, {})


def imported_by(script):
    nodes = list(ast.walk(ast.parse(script)))
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules = plain + [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {module.partition(".")[0] for module in modules}


@pytest.mark.parametrize(("check", "name", "label", "filters"), FAULTS)
def test_it_fails_until_the_fault_is_mended(
    first_fault, faults, monkeypatch, check, name, label, filters
):
    faulty = getattr(faults, name)
    cell, case, finding = first_fault(check, faulty, label, **filters)
    script = reproducer(cell, case, finding)

    most = MOST_LINES_ON_RANKS if case.scenario.mesh else MOST_LINES
    assert len(script.splitlines()) <= (200 if check == "cost" else most)  # it holds the meter
    assert not imported_by(script) & {"optimcheck", "optim_db", "reference_impls", "numpy"}
    with pytest.raises(RuntimeError if finding.kind == "crash" else AssertionError):
        execute(script)
    sound = next(base for base in faulty.__mro__ if base.__module__.startswith("torch.optim"))
    monkeypatch.setattr(faults, name, getattr(faulty, "sound", sound))
    execute(script)


def test_every_check_is_among_them():
    rows = [getattr(fault, "values", fault) for fault in FAULTS]
    # test_streams.py has the script of `streams`, which needs streams.
    assert {check for check, *_ in rows} | {"streams"} == set(all_checks())


def test_a_case_shrinks_to_one_step_one_element_and_the_option_that_matters(first_fault, faults):
    script = reproducer(*first_fault("reference", faults.HalvesDecay))
    assert script.count("optimizer.step()") == 1
    assert "HalvesDecay([p0], weight_decay=0.3, foreach=False)" in script
    namespace = {}
    with pytest.raises(AssertionError):
        exec(script, namespace)
    assert torch.numel(namespace["p0"]) == 1


def test_no_script_is_written_that_would_pass(first_fault, faults, monkeypatch):
    found = first_fault("reference", faults.HalvesDecay)
    monkeypatch.setattr(faults.HalvesDecay, "change", lambda *_: {})
    with pytest.raises(BadInput, match="did not show again"):
        reproducer(*found)


def test_a_long_script_is_fitted_and_means_the_same():
    lines = ["total = 0", ""]
    for number in range(25):
        lines += [f"if {number} % 2:", f"    total += {number}", ""]
    short, namespace = fitted(lines), {}
    exec("\n".join(short), namespace)
    assert len(short) <= MOST_LINES
    assert namespace["total"] == sum(range(1, 25, 2))
