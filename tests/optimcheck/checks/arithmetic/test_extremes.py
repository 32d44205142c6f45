import pytest
import torch
from torch.optim import SGD, Adam


def with_gradients(base, change):
    class Preprocessing(base):
        def step(self):
            for p in self.param_groups[0]["params"]:
                p.grad = change(p.grad)
            super().step()

    return Preprocessing


@pytest.mark.parametrize("sound", [Adam, SGD])
def test_passes(passes, sound):
    passes("extremes", sound)


@pytest.mark.parametrize(
    ("change", "symptom", "only"),
    [
        pytest.param(lambda g: g * (g.any() / g.any()), "is not finite", "zero", id="0-by-0"),
        pytest.param(lambda g: g * (g.abs() > 1e-12), "differs", "tiny", id="flushed"),
        pytest.param(lambda g: g.clamp(-65504, 65504), "differs", "huge", id="clamped"),
        pytest.param(lambda g: g + 0 * g.mean(), "is not finite", "nan", id="spreads-a-nan"),
        pytest.param(
            lambda g: torch.zeros(g.shape).copy_(g).to(g.dtype),
            "differs",
            "default-bfloat16",
            id="scratch-of-the-default-dtype",
        ),
    ],
)
def test_a_gradient_is_mishandled(catches, change, symptom, only):
    catches("extremes", with_gradients(Adam, change), f"state 'exp_avg' {symptom}", only=only)


def test_a_beta_of_zero_is_taken_for_unset(catches, misreading):
    faulty = misreading(Adam, lambda group: {"betas": tuple(b or 0.9 for b in group["betas"])})
    catches("extremes", faulty, "differs from the reference", only="edge")


def test_a_moment_that_stops_short_of_a_steady_gradient(catches):
    class SkipsSmallChanges(Adam):
        def step(self):
            before = {p: state["exp_avg_sq"].clone() for p, state in self.state.items()}
            super().step()
            for p, old in before.items():
                new = self.state[p]["exp_avg_sq"]
                new.copy_(torch.where((new - old).abs() < 1e-5 * old, old, new))

    catches("extremes", SkipsSmallChanges, "state 'exp_avg_sq' differs", only="long")


def test_cuda_gets_tf32(scenarios_on):
    on_cuda = scenarios_on("cuda", "extremes")
    assert on_cuda.keys() - scenarios_on("cpu", "extremes") == {"tf32"}
    assert [label for label, scenario in on_cuda.items() if scenario.tf32] == ["tf32"]
