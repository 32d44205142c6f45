"""The MindSpore and Caffe2 references against trajectories recorded from real frameworks."""

import runpy
from pathlib import Path

import pytest

import reference_impls

trajectories = runpy.run_path(str(Path(__file__).parent / "recordings/replay.py"))["trajectories"]
ADAM = list(trajectories("mindspore", "tensorflow"))
SGD = list(trajectories("caffe2", "optax"))


def altered(trajectory, name, change):
    def rule(*tensors, **options):
        reference = getattr(reference_impls, trajectory.reference)
        return reference(*tensors, **{**options, name: change(options[name])})

    return rule


@pytest.mark.parametrize("trajectory", ADAM + SGD, ids=str)
def test_the_reference_matches(trajectory):
    # A float64 reference rounds as coarsely as a float64 framework, so the two errors add.
    allowed = 2 if trajectory.dtype == "float64" else 1
    assert trajectory.error_of(getattr(reference_impls, trajectory.reference)) <= allowed


@pytest.mark.parametrize("trajectory", ADAM + SGD, ids=str)
def test_a_slightly_wrong_rate_does_not_match(trajectory):
    fault = {"float16": 1e-3, "float32": 1e-5, "float64": 1e-13}[trajectory.dtype]
    assert trajectory.error_of(altered(trajectory, "lr", lambda lr: lr * (1 + fault))) > 2


@pytest.mark.parametrize("trajectory", ADAM + SGD, ids=str)
def test_the_other_nesterov_setting_does_not_match(trajectory):
    name = "nesterov" if "nesterov" in trajectory.options else "use_nesterov"
    assert trajectory.error_of(altered(trajectory, name, lambda on: not on)) > 2


@pytest.mark.parametrize("trajectory", ADAM, ids=str)
def test_the_rule_of_torchs_adam_does_not_match(trajectory):
    def adam(*tensors, use_nesterov, **options):
        return reference_impls.adam(*tensors, **options)

    assert trajectory.error_of(adam) > 2
