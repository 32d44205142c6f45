"""For every known defect: another fault, seeded into the very cases that it waives, is red."""

import ast
import functools
import inspect
import itertools
from dataclasses import replace

import pytest
import torch

from optim_db.defects import DEFECTS
from optimcheck import AVERAGES, DATABASE, SCHEDULERS, check_optimizer
from optimcheck.checks.shared import builders
from optimcheck.checks.shared.registry import all_checks
from optimcheck.core.caches import Caches
from optimcheck.core.settings import Settings
from optimcheck.engine.facts import facts_of
from optimcheck.engine.known_defects import expected_in
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import targets_of
from optimcheck.judging.laws import Asserts, Case, MatchesReference
from optimcheck.scenarios import transforms
from optimcheck.subjects.average import averaged
from optimcheck.subjects.host.machine import BUILD
from optimcheck.subjects.routine import Routine
from optimcheck.subjects.scheduler import scheduled
from optimcheck.subjects.training import Training
from optimcheck.tools.replay.rerunning import rerun

ROUTINES = {entry.name: entry for entry in (*SCHEDULERS, *AVERAGES)}
HERE = [d for d in DEFECTS if d.present_in(BUILD) and not d.needs_gpu]
OF_ROUTINES = [defect for defect in HERE if defect.optimizers[0] in ROUTINES]
PRESENT = [defect for defect in HERE if defect not in OF_ROUTINES]


#: For those that the gate need not show: an optimizer, a dtype, and the parameter that does.
BY_HAND = {
    "sparse-strided-threads": ("SGD", "float32", (2, 100), {"layout": "transposed"}),
    "adafactor-float16-norm": ("Adafactor", "float16", (2, 200_000), {}),
}


@pytest.fixture(autouse=True)
def two_threads():
    """One defect shows only on several."""
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


def cells_of(names, **settings):
    targets = targets_of([entry for entry in DATABASE if entry.name in names])
    return plan(targets, Settings(devices="cpu", **settings)).cells


def cells_for(defect):
    names = {"Adam" if name == "Optimizer" else name for name in defect.optimizers}
    if defect.found_by:
        yield from cells_of(names, checks=defect.found_by)
    yield from cells_of(names, checks=defect.found_by or "extremes", profile="full")


def made_by_hand(defect):
    name, dtype, shape, layout = BY_HAND[defect.id]
    cell = cells_of([name], checks="reference", dtypes=dtype)[0]
    scenario = builders.build(cell, {}, shapes=[shape], steps=1, sparse=bool(layout))
    case = Case("by-hand", transforms.with_params(scenario, **layout), MatchesReference())
    assert waives(defect, cell, case)
    return cell, [case]


def waived_cases(defect):
    """Some cases of one cell that a defect waives."""
    if defect.id in BY_HAND:
        return made_by_hand(defect)
    for cell in cells_for(defect):
        if any(match.selects(cell, BUILD) for match in defect.matches):
            with cell.caches.active():
                found = (c for c in all_checks()[cell.check].cases(cell) if waives(defect, cell, c))
                if cases := list(itertools.islice(found, 2 if defect.ranks else 6)):
                    return cell, cases
    raise AssertionError(f"no case shows {defect.id}")


def waives(defect, cell, case):
    if defect.found_by and defect.id not in expected_in(cell, case, facts_of(case.scenario)):
        return False
    findings = rerun(cell, case).findings
    return defect.id in {f.known for f in findings} and all(f.known for f in findings)


def set_to_1000(p):
    p.fill_(1000)


def last_is_nan(p):
    p[(-1,) * p.ndim] = float("nan")


def drifts(p):
    p.add_(0.25)


def raises(p):
    raise KeyError("another fault")


def own_part(p):
    return p.detach().to_local() if hasattr(p, "to_local") else p.detach()


def red_with(fault, cell, case, monkeypatch):
    """Whether the case fails once each step of its own scenario, not its twin's, has the fault."""
    cls, playing, changes = cell.entry.optim_cls, [], []
    step, start = cls.step, Training.__init__

    def noting(training, scenario):
        playing[:] = [replace(scenario, repairs=())]
        if scenario.mesh:  # a rank plays a copy, and the twin has no ranks
            playing[:] = [case.scenario]
        start(training, scenario)

    @functools.wraps(step)
    def faulty_step(optimizer, *args):
        try:
            return step(optimizer, *args)
        finally:
            if playing == [case.scenario]:
                if fault is raises:  # also on a rank whose shard is empty
                    raises(None)
                params = (p for group in optimizer.param_groups for p in group["params"])
                for p in filter(torch.numel, map(own_part, params)):
                    before = p.clone()
                    fault(p)
                    changes.append(not torch.allclose(p, before, 0, 0, equal_nan=True))

    with monkeypatch.context() as patch:
        patch.setattr(Training, "__init__", noting)
        patch.setattr(cls, "step", faulty_step)
        findings = rerun(replace(cell, caches=Caches()), case).findings
    if changes and not any(changes):  # NaN, where the defect has made NaN already
        return True
    return any(f.kind != "convention" and not f.known for f in findings)


@pytest.mark.parametrize("defect", PRESENT, ids=lambda defect: defect.id)
def test_another_fault_in_its_cases_is_red(defect, monkeypatch):
    cell, cases = waived_cases(defect)
    for case in cases:
        repaired = defect.repair and "an empty shard" not in case.scenario.tags
        if isinstance(case.law, Asserts) or (defect.unchecked and not repaired):
            faults = [raises]  # the case does not judge the parameter, or the record says so
        else:
            faults = [raises, set_to_1000, last_is_nan, drifts]
        passed = [f.__name__ for f in faults if not red_with(f, cell, case, monkeypatch)]
        assert (case.label, passed) == (case.label, [])


def is_plain(routine):
    return routine.function is scheduled or (routine.function is averaged and not routine.tags)


@pytest.mark.parametrize("defect", OF_ROUTINES, ids=lambda defect: defect.id)
def test_another_crash_in_the_cases_of_a_scheduler_or_an_average_is_red(defect, monkeypatch):
    entry = ROUTINES[defect.optimizers[0]]

    def findings():
        (result,) = check_optimizer(entry, checks=[defect.found_by], devices=["cpu"])
        return result.findings

    waived = {finding.label for finding in findings() if finding.known == defect.id}
    play = Routine.play

    def crashing(routine):  # but not in the plain run, which others are compared with
        return play(routine) if is_plain(routine) else {}["another fault"]

    monkeypatch.setattr(Routine, "play", crashing)
    assert waived
    assert waived <= {finding.label for finding in findings() if not finding.known}


@pytest.mark.parametrize("defect", [d for d in DEFECTS if d.repair], ids=lambda defect: defect.id)
def test_a_repair_uses_the_call_that_it_wraps(defect):
    """Two runs that never step would agree."""
    (function,) = ast.parse(inspect.getsource(defect.repair.function)).body
    used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    assert function.args.args[1].arg in used
