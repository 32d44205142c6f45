import pytest
import torch
from torch.optim import SGD, Adam

from optimcheck.checks.conduct.interface import copies_its_attributes


@pytest.mark.parametrize("impl", ["forloop", "fused"])
def test_sound(passes, impl):
    passes("interface", Adam, impl=impl)


def test_a_repr_without_the_options(catches):
    class Faulty(SGD):
        def __repr__(self):
            return "Faulty()"

    catches("interface", Faulty, "repr leaves out")


@pytest.mark.since("2.6")
def test_names_that_loading_loses(catches):
    class Faulty(SGD):
        def load_state_dict(self, state_dict):
            super().load_state_dict(state_dict)
            self.param_groups[0].pop("param_names", None)

    catches("interface", Faulty, "loses param_names")


@pytest.mark.since("2.5")
def test_a_fused_step_that_passes_over_the_meta_device(catches):
    class Faulty(Adam):
        def step(self, closure=None):
            return None if self.param_groups[0]["params"][0].is_meta else super().step(closure)

    catches("interface", Faulty, "does not refuse a fused step", impl="fused")


def test_an_attribute_that_a_copy_loses():
    def build(params):
        optimizer = SGD(params, lr=0.1)
        optimizer.scale = 2
        return optimizer

    with pytest.raises(AssertionError, match="scale"):
        copies_its_attributes([torch.ones(1)], build, lambda _: None, SGD.step)
