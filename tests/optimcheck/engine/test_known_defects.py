"""A known defect accounts for its own findings, and hides nothing else in its cell."""

from dataclasses import replace

import pytest
import torch
from torch.optim import SGD, Adam

from optim_db.defects import DEFECTS
from optimcheck import check_optimizer
from optimcheck.subjects.host.machine import BUILD

BY_ID = {defect.id: defect for defect in DEFECTS}


class ForgetsMaximize(SGD):
    def step(self):
        self.param_groups[0]["maximize"] = False
        super().step()


class Overflows(SGD):
    def step(self):
        super().step()
        for p in self.param_groups[0]["params"]:
            if p.numel() > 16:  # where the known defect is
                p.detach().view(-1)[0] = torch.inf


class RestartsItsCount(Adam):
    def load_state_dict(self, saved):
        super().load_state_dict(saved)
        for state in self.state.values():
            state["step"] = torch.zeros(())


class SkipsChannelsLast(Adam):
    """Fused kernels are right when the parameter and its gradient are laid out alike."""

    def step(self):
        (p,) = self.param_groups[0]["params"]
        if p.ndim < 4 or p.is_contiguous() or p.stride() != p.grad.stride():
            super().step()


class CrashesOnSlices(Adam):
    def step(self):
        if any(p.stride(-1) == 2 and p.ndim == 2 for p in self.param_groups[0]["params"]):
            raise RuntimeError("expected a dense tensor")
        super().step()


class ClearsGradients(Adam):
    def step(self):
        super().step()
        self.zero_grad(set_to_none=False)


class DividesByZero(Adam):
    def step(self):
        super().step()
        for state in self.state.values():
            state["exp_avg"] /= state["exp_avg"].abs().max()


CELLS = {
    "sgd-fused-half": (SGD, "reference", {"impl": "fused", "dtype": "bfloat16"}),
    "load-shares-state": (Adam, "resume", {}),
    "fused-ignores-strides": (Adam, "layout", {"impl": "fused"}),
    "fused-version-counter": (Adam, "side_effects", {"impl": "fused"}),
    "float16-eps": (Adam, "extremes", {"dtype": "float16"}),
}


def cell_of(defect_id):
    if not BY_ID[defect_id].present_in(BUILD):
        pytest.skip("this torch does not have the defect")
    return CELLS[defect_id]


@pytest.mark.parametrize("defect_id", CELLS)
def test_a_defect_is_known_unless_that_is_turned_off(run_check, defect_id):
    cls, check, cell = cell_of(defect_id)
    known = run_check(check, cls, **cell)
    assert known.verdict == "known"
    assert defect_id in {finding.known for finding in known.findings}

    failed = run_check(check, cls, known_defects=False, **cell)
    assert failed.verdict == "failed"
    assert [(f.case, f.known) for f in failed.findings] == [(f.case, None) for f in known.findings]


@pytest.mark.parametrize(
    ("defect_id", "faulty", "symptom"),
    [
        ("sgd-fused-half", ForgetsMaximize, "differs from the reference"),
        ("sgd-fused-half", Overflows, "the parameter is not finite"),
        ("load-shares-state", RestartsItsCount, "state 'step' differs from never stopping"),
        ("fused-ignores-strides", SkipsChannelsLast, "state 'step' is missing"),
        ("fused-ignores-strides", CrashesOnSlices, "expected a dense tensor"),
        ("fused-version-counter", ClearsGradients, "changed a gradient"),
        ("float16-eps", DividesByZero, "state 'exp_avg' (is not finite|differs)"),
    ],
)
def test_a_new_fault_in_the_same_cell_fails_it(catches, defect_id, faulty, symptom):
    _, check, cell = cell_of(defect_id)
    catches(check, faulty, symptom, **cell)


def test_a_defect_of_one_implementation_does_not_excuse_another(catches):
    class SkipsWholeVectors(SGD):
        def step(self):
            (group,) = self.param_groups
            for p in group["params"]:
                start = p.numel() // 16 * 16
                p.detach().view(-1)[start:] -= group["lr"] * p.grad.view(-1)[start:]

    cell = {"impl": "foreach", "dtype": "bfloat16", "axes": {"lr": [0.1]}}
    result = catches("reference", SkipsWholeVectors, "the parameter differs", **cell)
    assert not any(finding.known for finding in result.findings)


def test_a_defect_that_a_release_fixed_is_no_longer_excused(run_check, monkeypatch):
    fixed = replace(BY_ID["float16-eps"], since="2.0", fixed="2.1")
    monkeypatch.setattr("optimcheck.engine.known_defects.DEFECTS", (fixed,))
    assert run_check("extremes", Adam, dtype="float16").verdict == "failed"


@pytest.mark.since("2.5")
@pytest.mark.parametrize(
    ("cls", "check", "dtype", "seed"),
    [("RAdam", "extremes", "float16", 7001), ("Adafactor", "multi_tensor", "float32", 7005)],
    ids=["a NaN in place of an unrectified step", "a long step before a crash"],
)
def test_a_defect_is_known_also_where_the_data_is_unusual(cls, check, dtype, seed):
    cell = {"checks": [check], "impls": ["foreach"], "dtypes": [dtype], "devices": ["cpu"]}
    (result,) = check_optimizer(getattr(torch.optim, cls), **cell, seed=seed)
    assert result.verdict == "known"
