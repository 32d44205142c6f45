"""Optimizers that are faulty on purpose, reports made without torch, and the command line."""

import itertools
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from optim_db.releases import reached
from optimcheck import DATABASE, check_optimizer
from optimcheck.checks.shared.registry import all_checks
from optimcheck.cli import main
from optimcheck.core.cell import Cell
from optimcheck.core.settings import Settings
from optimcheck.results.causes import causes_of
from optimcheck.results.records import CaseRecord, Finding, Result
from optimcheck.results.report import Report
from optimcheck.subjects.host.machine import BUILD

ENTRIES = {entry.name: entry for entry in DATABASE}


def pytest_runtest_setup(item):
    for mark in item.iter_markers("since"):
        if not reached(BUILD, *mark.args):
            pytest.skip(f"needs torch {mark.args[0]}")


@pytest.fixture
def entry_for():
    """The entry of a class's nearest base, aimed at the class. It is new, so shares no traces."""

    def make(cls, **changes):
        entry = next(ENTRIES[base.__name__] for base in cls.__mro__ if base.__name__ in ENTRIES)
        if entry.dispatch and cls is not entry.optim_cls:
            entry = replace(entry, dispatch=replace(entry.dispatch, functional=None))
        return replace(entry, target=cls, name=cls.__name__, **changes)

    return make


@pytest.fixture
def run_check(entry_for):
    """One cell's result. Other keywords replace fields of the entry."""

    def run(check, cls, *, impl="forloop", dtype="float32", known_defects=True, **changes):
        entry = entry_for(cls, **changes)
        if not entry.impl(impl).exists_on("cpu", BUILD):
            pytest.skip(f"this torch has no {impl} on the CPU")
        (result,) = check_optimizer(
            entry,
            checks=[check],
            impls=[impl] if all_checks()[check].per_impl else [],
            dtypes=[dtype],
            devices=["cpu"],
            known_defects=known_defects,
        )
        return result

    return run


@pytest.fixture
def catches(run_check):
    """Assert that a cell fails, with no symptom but this one, and `only` in cases so labelled.

    Both are regular expressions. Findings of known defects are left aside.
    """

    def assert_caught(check, cls, symptom, *, only="", **cell):
        result = run_check(check, cls, **cell)
        assert result.verdict == "failed"
        for finding in result.findings:
            if not finding.known and finding.kind != "convention":
                assert re.search(symptom, finding.symptom), finding.message
                assert re.search(rf"/cpu/({only})", finding.case), finding.message
        return result

    return assert_caught


@pytest.fixture
def passes(run_check):
    def assert_passed(check, cls, **cell):
        result = run_check(check, cls, **cell)
        assert (result.verdict, result.findings) == ("passed", [])
        return result

    return assert_passed


@pytest.fixture
def misreading():
    """A subclass of `base` that steps as if each group held the options `change(group)`."""

    def make(base, change):
        class Misreading(base):
            def step(self, closure=None):
                groups = self.param_groups
                self.param_groups = [{**group, **change(group)} for group in groups]
                try:
                    return super().step(closure)
                finally:
                    self.param_groups = groups

        return Misreading

    return make


@pytest.fixture
def scenarios_on():
    """What a check would run for Adam on a device, by label. The device need not be present."""

    def generate(device, check, impl="foreach"):
        cell = Cell(
            entry=ENTRIES["Adam"].on(BUILD),
            check=check,
            impl=impl,
            dtype="float32",
            device=device,
            settings=Settings(),
            target="Adam",
        )
        return {case.label: case.scenario for case in all_checks()[check].cases(cell)}

    return generate


@pytest.fixture
def simulated():
    """The report of a run in which each fault is a function of a case's cell and options.

    It returns true for a wrong number, or the message of a crash.
    """
    axes = {"momentum": (0, 0.9), "weight_decay": (0, 0.3), "maximize": (False, True)}
    configs = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]

    def cell(faults, **place):
        cases, findings = [], []
        for index, facts in enumerate(configs):
            case = {"label": f"config-{index}", "law": "the reference", "facts": facts}
            sign = next(filter(None, (fault(**place, **facts) for fault in faults)), None)
            cases.append(CaseRecord(**case, outcome="wrong" if sign else "right", sound_sizes=[]))
            if sign:
                crash = isinstance(sign, str)
                message = sign if crash else "the parameter differs from the reference"
                name = "/".join([*place.values(), case["label"]])
                kind = "crash" if crash else "wrong"
                findings.append(
                    Finding(**case, case=name, kind=kind, kwargs=facts, message=message)
                )
        return Result(**place, verdict="skipped", cases=cases, findings=findings).decided()

    def run(*faults, optimizers=("SGD",), build="2.13.0", **settings):
        places = {
            "optimizer": optimizers,
            "check": settings.get("checks", ["reference", "schedule"]),
            "impl": settings.get("impls", ["forloop", "foreach", "fused"]),
            "dtype": settings.get("dtypes", ["float16", "float32", "float64"]),
            "device": settings.get("devices", ["cpu"]),
        }
        results = [
            cell(faults, **dict(zip(places, place, strict=True)))
            for place in itertools.product(*places.values())
        ]
        settings = {"profile": "gate", "seed": 0, **settings}
        return Report(environment={"torch": build}, settings=settings, results=results)

    return run


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in an empty folder. Returns its status and all its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as refusal:
            status = refusal.code
        output = "".join(capsys.readouterr())
        assert "Traceback" not in output, output
        return status, output

    return run


@pytest.fixture(scope="session")
def gate():
    """Run `optimcheck run` in a folder, on the CPU. Returns its status, output and report."""

    def run(folder, *arguments, json="report.json", **popen):
        command = [sys.executable, "-m", "optimcheck", *arguments, "--device=cpu", f"--json={json}"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **popen)
        output = done.stdout + done.stderr
        assert (folder / json).exists(), output
        return done.returncode, output, Report.read(folder / json)

    return run


@pytest.fixture
def unlisted():
    """The result of one check in float32, for a class with no entry."""

    def run(check, cls, impl="forloop", **settings):
        cell = {"checks": [check], "impls": [impl], "dtypes": ["float32"], "devices": ["cpu"]}
        (result,) = check_optimizer(cls, **cell | settings)
        return result

    return run


@pytest.fixture
def faults_of():
    """What one check finds in a scheduler or an average, beyond torch's defects and habits."""

    def run(check, subject, habits=False):
        results = check_optimizer(subject, checks=[check], devices=["cpu"])
        assert any(result.cases for result in results)
        found = (finding for result in results for finding in result.findings if not finding.known)
        return [f for f in found if f.kind != "convention" or habits]

    return run


@pytest.fixture
def headlines():
    """The causes of one result, as a red run words them."""
    return lambda result: [cause.headline for cause in causes_of([result])]
