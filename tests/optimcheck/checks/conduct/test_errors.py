import pytest
import torch
from torch.optim import LBFGS, SGD, Adam, Adamax, SparseAdam

from optimcheck import ErrorInput


@pytest.mark.parametrize("sound", [Adam, LBFGS])
def test_passes(passes, sound):
    passes("errors", sound)


class TakesAnyEps(Adam):
    def __init__(self, params, eps=1e-8, **options):
        super().__init__(params, eps=abs(eps), **options)


class Asserts(Adam):
    def __init__(self, params, eps=1e-8, **options):
        assert eps >= 0
        super().__init__(params, eps=eps, **options)


class Densifies(Adam):
    def step(self):
        for p in self.param_groups[0]["params"]:
            p.grad = p.grad.to_dense()
        super().step()


class ChecksAsItGoes(Adam):
    @torch.no_grad()
    def step(self):
        for p in self.param_groups[0]["params"]:
            if p.grad.is_sparse:
                raise RuntimeError("no sparse gradients")
            p -= 0.1 * p.grad


class Sparsifies(SparseAdam):
    def step(self):
        for p in self.param_groups[0]["params"]:
            p.grad = p.grad.to_sparse()
        super().step()


class WrapsABareTensor(SGD):
    def __init__(self, params, **options):
        super().__init__([params] if torch.is_tensor(params) else params, **options)


class TakesNoParameters(SGD):
    def __init__(self, params, **options):
        super().__init__(
            [{"params": []}] if isinstance(params, list) and not params else params, **options
        )


class DetachesWhatIsNoLeaf(SGD):
    def add_param_group(self, group):
        params = [p if p.is_leaf else p.detach() for p in group["params"]]
        super().add_param_group({**group, "params": params})


class AppendsGroupsUnchecked(SGD):
    def add_param_group(self, group):
        groups, self.param_groups = self.param_groups, []
        super().add_param_group(group)
        self.param_groups[:0] = groups


class LoadsAnything(SGD):
    def load_state_dict(self, saved):
        self.state.update(
            zip(self.param_groups[0]["params"], saved["state"].values(), strict=False)
        )


@pytest.mark.parametrize(
    ("faulty", "symptom", "only"),
    [
        (TakesAnyEps, "accepted what its entry says it refuses", "declared"),
        (Asserts, "refused with the wrong type of error", "declared|nan-eps"),
        (Densifies, "accepted what its entry says it refuses", "(later-)?sparse-gradient"),
        (
            ChecksAsItGoes,
            "changed a parameter before|accepted bad state",
            "(later-)?sparse-gradient|declared",
        ),
        (Sparsifies, "accepted what its entry says it refuses", "(later-)?dense-gradient"),
        (WrapsABareTensor, "accepted a bare tensor", "parameter-lists"),
        (TakesNoParameters, "accepted no parameters", "parameter-lists"),
        (DetachesWhatIsNoLeaf, "accepted a parameter that is not a leaf", "parameter-lists"),
        (AppendsGroupsUnchecked, "accepted a parameter in two groups", "parameter-lists"),
        (LoadsAnything, "accepted another model's state", "parameter-lists"),
    ],
)
def test_catches(catches, faulty, symptom, only):
    catches("errors", faulty, symptom, only=only)


def test_the_wrong_message(catches, passes):
    passes("errors", SGD, error_inputs=[ErrorInput({"lr": -1.0}, match="learning rate")])
    declared = [ErrorInput({"lr": -1.0}, match="momentum")]
    catches("errors", SGD, "refused with the wrong message", error_inputs=declared)


def test_a_guard_that_only_the_first_step_has(catches):
    class Relaxes(Adam):
        def step(self):
            for p in self.param_groups[0]["params"] if self.state else ():
                p.grad = p.grad.to_dense()
            super().step()

    catches("errors", Relaxes, "accepted what", only="later-sparse-gradient")


@pytest.mark.parametrize("what", ["parameter", "gradient"])
def test_something_sparse_that_is_not_refused(catches, what):
    catches("errors", SGD, "accepted", error_inputs=[ErrorInput({}, sparse=what)])


def test_an_added_group_that_is_not_refused(catches):
    class ChecksOnce(SGD):
        def __init__(self, params, **options):
            super().__init__(params, **options)
            if self.param_groups[1:]:
                raise ValueError("one group")

    catches("errors", ChecksOnce, "accepted an added group", single_group=True)


def test_a_shape_that_is_not_refused(catches):
    declared = [ErrorInput({}, shape=(2, 3, 4))]
    catches("errors", SGD, "accepted what its entry says it refuses", error_inputs=declared)


def test_a_second_group_that_is_not_refused(catches):
    catches("errors", SGD, "accepted two groups", single_group=True)


def test_zero_is_refused(catches):
    class Strict(SGD):
        def __init__(self, params, lr=1e-3, **options):
            if isinstance(lr, float) and lr <= 0:
                raise ValueError("lr")
            super().__init__(params, lr, **options)

    catches("errors", Strict, "ValueError", only="zero")


def test_a_plain_step_count_is_accepted(catches):
    class Lenient(Adamax):
        def step(self):
            for state in self.state.values():
                state["step"] = torch.as_tensor(state["step"])
            super().step()

    catches("errors", Lenient, "accepted bad state")


def test_a_refused_group_is_kept(catches):
    class ChecksTooLate(SGD):
        def add_param_group(self, group):
            super().add_param_group(group)
            if group["lr"] < 0:
                raise ValueError("lr")

    catches("errors", ChecksTooLate, "kept a group that it refused", only="refused-group")


@pytest.mark.parametrize("option", ["lr", pytest.param("betas", marks=pytest.mark.since("2.6"))])
def test_a_tensor_that_only_the_constructor_refuses(passes, catches, misreading, option):
    def last_as_a_number(group):
        value = group[option]
        return {option: (value[0], float(value[1])) if option == "betas" else float(value)}

    passes("errors", Adam, impl="foreach")
    faulty = misreading(Adam, last_as_a_number)
    catches("errors", faulty, "accepted on a group", only="on-a-group", impl="foreach")
