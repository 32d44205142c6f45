import pytest
import torch
from torch.optim import Adam, Adamax


@pytest.mark.parametrize("impl", ["forloop", "foreach", "fused"])
def test_passes_adam(passes, impl):
    passes("scalar_state", Adam, impl=impl)


class Careless(Adamax):
    def __setstate__(self, state):
        for own in state["state"].values():
            own["step"] = torch.as_tensor(own["step"] * 1.0)
        super().__setstate__(state)


def placing_its_count(place, when=lambda optimizer, group: True):
    """An Adamax that makes some step counts anew after each step."""

    class Places(Adamax):
        def step(self):
            super().step()
            for group in (g for g in self.param_groups if when(self, g)):
                for p in group["params"] if group["params"][0].grad is not None else ():
                    self.state[p]["step"] = place(self.state[p]["step"].item(), p)

    return Places


@pytest.mark.since("2.3")
@pytest.mark.parametrize(
    ("faulty", "symptom"),
    [
        (placing_its_count(lambda n, p: torch.tensor(n)), "takes the default dtype"),
        (
            placing_its_count(
                lambda n, p: torch.tensor(n, dtype=torch.float32, device=p.device),
                when=lambda optimizer, group: group is not optimizer.param_groups[0],
            ),
            "added scalar state has another",
        ),
        (Careless, "old scalar state has another"),
    ],
)
def test_a_step_count_is_misplaced(catches, faulty, symptom):
    catches("scalar_state", faulty, symptom)


def test_a_step_count_has_another_shape_on_one_path(catches):
    faulty = placing_its_count(
        lambda n, p: torch.tensor([n], dtype=torch.float32, device=p.device),
        when=lambda optimizer, group: group["foreach"],
    )
    catches("scalar_state", faulty, "shape", impl="foreach")
