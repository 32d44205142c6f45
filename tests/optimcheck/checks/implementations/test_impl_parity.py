import pytest
from torch.optim import SGD, Adam


@pytest.mark.parametrize("impl", ["forloop", "foreach", "fused"])
def test_passes_adam(passes, impl):
    passes("impl_parity", Adam, impl=impl)


@pytest.mark.parametrize("impl", ["foreach", "fused"])
def test_an_implementation_with_its_own_eps(catches, misreading, impl):
    faulty = misreading(Adam, lambda group: {"eps": group["eps"] * 1.01} if group[impl] else {})
    catches("impl_parity", faulty, "the parameter differs from forloop", only="config", impl=impl)


def test_a_fault_in_one_cross_of_options(catches, misreading):
    def drops_decay(group):
        return {"weight_decay": 0} if group["foreach"] and group["maximize"] else {}

    faulty = misreading(SGD, drops_decay)
    result = catches("impl_parity", faulty, "differs from forloop", impl="foreach")
    assert all(f.kwargs["maximize"] and f.kwargs["weight_decay"] for f in result.findings)


@pytest.mark.parametrize(
    ("asked", "switches", "ran"),
    [
        ("foreach", {"foreach": False}, "forloop"),
        ("forloop", {"foreach": True}, "foreach"),
        ("fused", {"fused": False, "foreach": True}, "foreach"),
    ],
)
def test_another_implementation_runs(catches, misreading, asked, switches, ran):
    faulty = misreading(Adam, lambda group: switches)
    catches("impl_parity", faulty, f"ran {ran} when asked for {asked}", only="kernels", impl=asked)
