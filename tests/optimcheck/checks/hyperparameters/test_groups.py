import torch
from torch.optim import SGD, Adam

DIFFERS = "differs from the same options given to the constructor"


def test_passes_adam(passes):
    passes("groups", Adam)


def test_an_option_is_read_from_the_defaults(catches):
    class ReadsDefaults(Adam):
        def step(self):
            for group in self.param_groups:
                group["eps"] = self.defaults["eps"]
            super().step()

    result = catches("groups", ReadsDefaults, f"the parameter {DIFFERS}")
    assert all("eps" in finding.facts["set on a group"] for finding in result.findings)


def test_an_option_leaks_into_the_next_group(catches):
    class Leaks(SGD):
        def step(self):
            groups, maximize = self.param_groups, False
            self.param_groups = [
                {**group, "maximize": (maximize := maximize or group["maximize"])}
                for group in groups
            ]
            super().step()
            self.param_groups = groups

    catches("groups", Leaks, DIFFERS, only="first-group|all-off")


def test_a_group_cannot_turn_an_option_off(catches):
    class FallsBackOnZero(SGD):
        def step(self):
            for group in self.param_groups:
                group["weight_decay"] = group["weight_decay"] or self.defaults["weight_decay"]
            super().step()

    catches("groups", FallsBackOnZero, DIFFERS, only="all-off")


def test_a_group_without_gradients_ends_the_step(catches):
    class ReturnsEarly(SGD):
        def step(self):
            if any(p.grad is not None for p in self.param_groups[0]["params"]):
                super().step()

    catches("groups", ReturnsEarly, "is missing", only="idle-group")


def test_an_added_group_is_never_stepped(catches):
    class KeepsItsFirstGroups(SGD):
        def __init__(self, params, **options):
            super().__init__(params, **options)
            self.count = len(self.param_groups)

        def step(self):
            groups, self.param_groups = self.param_groups, self.param_groups[: self.count]
            super().step()
            self.param_groups = groups

    catches("groups", KeepsItsFirstGroups, "is missing", only="added")


def test_an_added_group_loses_its_options(catches):
    class AddsOnlyParameters(SGD):
        def step(self):
            self.started = True
            super().step()

        def add_param_group(self, group):
            late = hasattr(self, "started")
            super().add_param_group({"params": group["params"]} if late else group)

    catches("groups", AddsOnlyParameters, "is missing", only="added-with-options")


def test_passes_an_optimizer_that_couples_its_groups(passes):
    passes("groups", Adam, coupling="all")


def test_coupled_groups_get_a_key_from_the_constructor_alone(catches):
    class CountsInItsFirstGroups(SGD):
        def __init__(self, params, **options):
            super().__init__(params, **options)
            for group in self.param_groups:
                group["count"] = 0

        def step(self):
            for group in self.param_groups:
                group["count"] += 1
            super().step()

    catches("groups", CountsInItsFirstGroups, "KeyError", only="added", coupling="all")


def test_options_that_share_an_axis_are_never_split(passes):
    tied = {("momentum", "nesterov"): [(0, False), (0.5, True)], "lr": [0.1, 0.2]}
    ways = {"constructor_only": ["momentum"], "conventions": ["group_options"]}
    passes("groups", SGD, axes=tied, **ways)


def test_a_group_may_repeat_the_constructors_lr(unlisted, averaging):
    class Faulty(averaging):
        def __init__(self, params, lr=0.1, foreach=False):
            super().__init__(params, torch.tensor(lr), foreach)

        def scale(self, p, state, group):
            if not torch.is_tensor(group["lr"]):
                raise RuntimeError("the lr must be a tensor")
            return 1

    assert {finding.label for finding in unlisted("groups", Faulty).findings} == {"same-lr"}
