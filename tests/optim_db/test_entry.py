import subprocess
import sys
from dataclasses import replace

import pytest

from optim_db import COUPLED, BadInput, Impl, OptimizerInfo, Since, fused
from reference_impls import sgd

ENTRY = OptimizerInfo(
    "no_such_package:Descent",
    reference=sgd,
    defaults={"lr": 0.1, "maximize": Since("2.4", False)},
    axes={"lr": [0.1, 0.2], "maximize": [False, True]},
    edges=[{"lr": 0.0}, {"maximize": True}],
    modes=[Since("2.6", "capturable")],
)


def test_the_database_imports_neither_torch_nor_the_harness():
    code = "import sys, optim_db.defects, optim_db.optimizers; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, check=True, text=True
    )
    packages = {name.partition(".")[0] for name in loaded.stdout.split()}
    assert packages & {"optim_db", "torch", "optimcheck"} == {"optim_db"}


def test_the_name_is_by_default_that_of_the_class():
    assert ENTRY.name == "Descent"
    assert OptimizerInfo(dict).name == "dict"
    assert OptimizerInfo(dict, name="Mine").name == "Mine"


def test_an_old_release_loses_an_option_with_its_axis_and_edges():
    old, new = ENTRY.on("2.3.1"), ENTRY.on("2.6.0")
    assert (old.defaults, old.edges, old.modes) == ({"lr": 0.1}, [{"lr": 0.0}], [])
    assert old.configs() == [{"lr": 0.1}, {"lr": 0.2}]
    assert (len(new.configs()), len(new.edges), new.modes) == (4, 2, ["capturable"])


@pytest.mark.parametrize(
    ("field", "value", "advice"),
    [
        ("dtypes", ["bflaot16"], "did you mean bfloat16"),
        ("dtypes", "float32", r"write \['float32'\]"),
        ("modes", [Since("2.4", "capturible")], "did you mean capturable"),
        ("gradients", ["Sparse"], "did you mean sparse"),
        ("coupling", "elementwise", "did you mean element"),
        ("tolerance", "1e-5", "choose from bound, spread"),
        ("axes", {"maximise": [True]}, "did you mean maximize"),
        ("axes", {("lr", "maximise"): [(0.1, True)]}, "did you mean maximize"),
        ("edges", [{"LR": 0.0}], "did you mean lr"),
        ("sparse_options", {"maximise": False}, "did you mean maximize"),
        ("tensor_options", {"lrs": ["forloop"]}, "did you mean lr"),
        ("decay", COUPLED, "unknown option 'weight_decay'"),
        ("reference", lambda param, grad, state, *, t, lr: None, "maximize"),
    ],
)
def test_a_mistake_names_the_entry_the_field_and_the_way_out(field, value, advice):
    with pytest.raises(BadInput, match=f"entry Descent, field {field}: .*{advice}"):
        replace(ENTRY, **{field: value})


@pytest.mark.parametrize("name", ["", "a/b", "two words", "any"])
def test_an_implementation_needs_a_name_that_fits_in_an_id(name):
    with pytest.raises(BadInput, match="cannot be named"):
        Impl(name)


def test_a_misspelt_kind_of_kernel_is_refused():
    with pytest.raises(BadInput, match="did you mean foreach"):
        Impl("mine", kernels="for_each")


@pytest.mark.parametrize(
    ("device", "build", "exists"),
    [
        ("cpu", "2.3.1", False),
        ("cpu", "2.4.0", True),
        ("cuda:1", "2.3.1", True),
        ("mps", "2.9.0", False),
    ],
)
def test_an_implementation_exists_by_device_and_release(device, build, exists):
    assert fused(cuda="2.0", cpu="2.4").exists_on(device, build) == exists
    assert fused().exists_on(device, build)
