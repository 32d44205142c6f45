import torch
from torch.optim import SGD, Adam, AdamW


def with_gradients(optimizer):
    return [p for p in optimizer.param_groups[0]["params"] if p.grad is not None]


def test_passes_adamw(passes):
    passes("side_effects", AdamW)


def test_maximize_negates_the_gradient_in_place(catches, misreading):
    def negates_in_place(group):
        for p in group["params"] if group["maximize"] else ():
            p.grad.neg_()
        return {"maximize": False}

    faulty = misreading(SGD, negates_in_place)
    result = catches("side_effects", faulty, "changed a gradient", only="gradients")
    assert all(finding.kwargs["maximize"] for finding in result.findings if not finding.known)


def test_the_gradient_is_kept_as_state(catches):
    class RemembersTheGradient(SGD):
        def step(self):
            super().step()
            for p in self.param_groups[0]["params"]:
                self.state[p]["previous"] = p.grad

    catches("side_effects", RemembersTheGradient, "keeps a gradient as state, uncopied")


def test_an_update_through_data_is_hidden_from_autograd(catches):
    class UsesData(SGD):
        def step(self):
            (group,) = self.param_groups
            for p in with_gradients(self):
                p.data.sub_(p.grad * group["lr"])

    catches("side_effects", UsesData, "did not bump the version counter", only="version")


def test_the_whole_storage_decays(catches):
    class DecaysItsStorage(SGD):
        def step(self):
            super().step()
            for p in with_gradients(self):
                p.new_empty(0).set_(p.untyped_storage()).mul_(0.99)

    result = catches("side_effects", DecaysItsStorage, "wrote to storage outside a parameter")
    layouts = {finding.facts["layout"] for finding in result.findings if not finding.known}
    assert layouts == {"offset parameter", "sliced parameter"}


def test_a_tensor_lr_is_scaled_in_place(catches):
    class ScalesLr(Adam):
        @torch.no_grad()
        def step(self):
            (group,) = self.param_groups
            step_size = group["lr"]
            step_size /= 1 - group["betas"][0]
            super().step()

    catches("side_effects", ScalesLr, "changed an option that is a tensor", only="option-tensors")


def test_a_gradient_is_replaced(catches):
    class Rebinds(SGD):
        def step(self):
            super().step()
            for p in with_gradients(self):
                p.grad = p.grad * 2

    catches("side_effects", Rebinds, "changed a gradient")


def test_a_parameter_with_no_gradient_is_put_back(catches):
    class Faulty(torch.optim.SGD):
        def step(self):
            for p in (p for p in self.param_groups[0]["params"] if p.grad is None):
                p.detach().copy_(self.state[p].setdefault("kept", p.detach().clone()))
            super().step()

    catches("side_effects", Faulty, "has never had a gradient", only="idle")


def test_the_gaps_of_a_sliced_parameter_are_written(catches):
    class ClampsItsStorage(SGD):
        def step(self):
            super().step()
            for p in self.param_groups[0]["params"]:
                p.new_empty(0).set_(p.untyped_storage()).clamp_(-6, 6)

    catches("side_effects", ClampsItsStorage, "wrote to storage outside", only="storage")
