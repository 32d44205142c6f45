import pytest
import torch

LATE = 77


def test_passes_a_rule_that_changes_on_purpose(unlisted, averaging):
    class Sound(averaging):
        def scale(self, p, state, group):
            return 1 + (p.numel() > 300) + (p.ndim >= 5) + (state["step"] > LATE)

    result = unlisted("regimes", Sound, "foreach")
    assert result.verdict == "passed"
    assert {"elements-300", "dimensions", "steps", "steps-resumed"} <= {
        case.label for case in result.cases
    }


@pytest.fixture
def faults(averaging):
    class Large(averaging):
        def scale(self, p, state, group):
            return 2 if group["foreach"] and p.numel() > 3 * 2**15 else 1

    class AtOneSize(averaging):
        def scale(self, p, state, group):
            return 2 if group["foreach"] and p.numel() == 700 else 1

    class HighRank(averaging):
        def scale(self, p, state, group):
            return 2 if group["foreach"] and p.dim() > 4 else 1

    class Late(averaging):
        def scale(self, p, state, group):
            return 2 if group["foreach"] and state["step"] > LATE else 1

    class LosesItsPlace(averaging):
        calls = 0

        def scale(self, p, state, group):
            self.calls += p is group["params"][0]
            return 2 if self.calls % 41 == 0 else 1

    return locals()


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("Large", "elements-98304"),
        ("AtOneSize", "elements-700"),
        ("HighRank", "dimensions"),
        ("Late", "steps"),
        ("LosesItsPlace", "steps-resumed"),
    ],
)
def test_a_fault_beyond_a_number_in_the_source(unlisted, faults, name, label):
    result = unlisted("regimes", faults[name], "foreach")
    assert result.verdict == "failed"
    assert {finding.label for finding in result.findings} == {label}


def test_a_large_tensor_is_never_stepped(unlisted, averaging):
    class Faulty(averaging):
        def scale(self, p, state, group):
            return int(p.numel() < 5000)

    labels = {finding.label for finding in unlisted("regimes", Faulty).findings}
    assert "elements-5000-moves" in labels


def test_a_number_past_the_limit_is_named(unlisted, averaging):
    class Vast(averaging):
        def scale(self, p, state, group):
            return 1 + (p.numel() > 10**9)

    (skipped,) = unlisted("regimes", Vast).skipped_cases
    assert "its source names 1,000,000,000 elements" in skipped.reason


def test_no_large_tensor_is_given_to_a_rule_that_squares_its_size(unlisted, averaging):
    class FullMatrix(averaging):
        def scale(self, p, state, group):
            assert p.numel() < 10_000, "this would take gigabytes"
            return 1 + torch.outer(p.flatten(), p.flatten()).mean().abs()

    result = unlisted("regimes", FullMatrix)
    assert result.verdict == "passed"
    assert any("too costly" in case.reason for case in result.skipped_cases)
