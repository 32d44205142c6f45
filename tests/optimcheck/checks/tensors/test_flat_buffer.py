import pytest
import torch
from torch.optim import SGD, Adam

PLAIN = {"axes": {"lr": [0.1]}}


@pytest.mark.parametrize("impl", ["forloop", "foreach"])
def test_passes_adam(passes, impl):
    passes("flat_buffer", Adam, impl=impl)


def test_the_storage_offset_is_ignored(catches):
    class StartsAtTheStorage(SGD):
        def step(self):
            (group,) = self.param_groups
            for p in group["params"]:
                p.detach().as_strided(p.shape, p.stride(), 0).sub_(p.grad, alpha=group["lr"])

    symptom = "differs from separate tensors|wrote to storage outside a parameter"
    catches("flat_buffer", StartsAtTheStorage, symptom, only="views|gaps", **PLAIN)


def test_the_storage_offset_of_a_gradient_is_ignored(catches):
    class ReadsFromTheStorage(SGD):
        def step(self):
            for p in self.param_groups[0]["params"]:
                p.grad = p.grad.as_strided(p.shape, p.stride(), 0)
            super().step()

    catches("flat_buffer", ReadsFromTheStorage, "differs from separate tensors", only="views")


def test_a_write_past_the_end_of_a_view(catches):
    class ClearsItsPadding(SGD):
        def step(self):
            super().step()
            for p in self.param_groups[0]["params"]:
                end = p.storage_offset() + p.numel()
                p.new_empty(0).set_(p.untyped_storage())[end : end + 1] = 0

    catches("flat_buffer", ClearsItsPadding, "wrote to storage outside a parameter", only="gaps")


class NormalisesEachTensor(SGD):
    def step(self):
        for p in self.param_groups[0]["params"]:
            p.grad = p.grad / torch.linalg.norm(p.grad)
        super().step()


def test_a_rule_that_is_not_element_wise_must_say_so(catches, passes):
    symptom = "differs from one concatenated parameter"
    catches("flat_buffer", NormalisesEachTensor, symptom, only="concatenated")
    passes("flat_buffer", NormalisesEachTensor, coupling="tensor")


def test_the_gaps_between_gradients_are_written(catches):
    class ClearsPadding(SGD):
        def step(self):
            super().step()
            for p in self.param_groups[0]["params"]:
                end = p.grad.storage_offset() + p.grad.numel()
                p.new_empty(0).set_(p.grad.untyped_storage())[end : end + 1] = 0

    catches("flat_buffer", ClearsPadding, "wrote to storage outside")
