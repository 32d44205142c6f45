import numpy as np
import pytest
import torch
from torch.optim import SGD, Adam

WRONG_PARAMETER = "the parameter differs from the reference"


@pytest.mark.parametrize("sound", [Adam, SGD])
def test_passes(passes, sound):
    passes("schedule", sound)


@pytest.mark.parametrize("option", ["lr", "eps", "betas", "weight_decay"])
def test_an_option_is_read_once(catches, misreading, option):
    faulty = misreading(Adam, lambda group: {option: group.setdefault("first", group[option])})
    result = catches("schedule", faulty, "differs from the reference")
    assert {"up", "down"} & {case.label for case in result.cases if case.outcome == "wrong"}


def test_state_for_an_option_is_made_only_at_the_start(catches):
    class NoLateMomentum(SGD):
        def step(self):
            group = self.param_groups[0]
            if not hasattr(self, "buffers"):
                self.buffers = group["params"] if group["momentum"] else None
            if group["momentum"]:
                self.count = len(self.buffers)
            super().step()

    catches("schedule", NoLateMomentum, "TypeError", only="momentum-on")


def test_a_tensor_lr_is_read_once(catches, misreading):
    def caches_the_item(group):
        lr = group["lr"]
        return {"lr": group.setdefault("item", lr.item())} if torch.is_tensor(lr) else {}

    catches("schedule", misreading(Adam, caches_the_item), WRONG_PARAMETER, only="tensor-lr")


@pytest.mark.since("2.10")
def test_only_the_constructor_makes_scalars_of_vectors(catches):
    class Trusts(Adam):
        def step(self):
            assert not any(np.ndim(group["betas"][0]) for group in self.param_groups)
            super().step()

    catches("schedule", Trusts, "AssertionError", only="vectors-on-a-group")


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (("momentum", "nesterov"), [(0, False), (0.6, True)]),
        (("momentum", "dampening"), [(0.5, 0), (0.8, 0.3)]),
        (("lr", "weight_decay"), [(0.1, 0), (0.25, 0.3)]),
    ],
)
def test_tied_options_take_only_the_values_of_their_axis(passes, names, rows):
    class Particular(SGD):
        def step(self):
            for group in self.param_groups:
                values = tuple(round(float(group[name]), 6) for name in names)
                assert values in rows
            super().step()

    axes = {names: rows} if "lr" in names else {"lr": [0.1], names: rows}
    passes("schedule", Particular, axes=axes, edges=[])


@pytest.mark.parametrize(
    "tied",
    [
        {("momentum", "dampening"): [(0.5, 0), (0.8, 0.3)]},
        {("momentum", "nesterov"): [(0.5, False), (0.8, False), (0.6, True)]},
    ],
)
def test_a_tied_option_is_read_once(catches, misreading, tied):
    faulty = misreading(SGD, lambda g: {"momentum": g.setdefault("first", g["momentum"])})
    catches("schedule", faulty, "differs from the reference", axes={"lr": [0.1], **tied})


@pytest.mark.since("2.6")
@pytest.mark.parametrize("impl", ["forloop", "foreach"])
def test_one_beta_is_taken_for_a_tensor_because_the_other_is(passes, catches, misreading, impl):
    def asks_the_second(group):
        betas = group["betas"]
        return {"betas": tuple(beta.item() for beta in betas)} if torch.is_tensor(betas[1]) else {}

    passes("schedule", Adam, impl=impl)
    faulty = misreading(Adam, asks_the_second)
    catches("schedule", faulty, "AttributeError", only="mixed-betas-1", impl=impl)


def test_with_no_reference_an_lr_of_zero_must_not_crash(unlisted, headlines, averaging):
    class Faulty(averaging):
        def scale(self, p, state, group):
            return 0.1 / group["lr"]

    assert unlisted("schedule", averaging).verdict == "passed"
    assert any("ZeroDivisionError" in cause for cause in headlines(unlisted("schedule", Faulty)))
