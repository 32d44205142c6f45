import pytest
import torch


def skipped(result):
    return {case.label: case.reason for case in result.skipped_cases}


@pytest.fixture
def factored(averaging):
    class Factored(averaging):
        def scale(self, p, state, group):
            squares = p.grad.square() + 1e-12
            if p.ndim != 2:
                return 1
            rows, columns = squares.mean(1, True), squares.mean(0, True)
            return (rows * columns / self.overall(p, rows)).rsqrt()

        def overall(self, p, rows):
            return rows.mean()

    return Factored


def test_passes(unlisted, factored):
    result = unlisted("symmetry", factored)
    assert (result.verdict, skipped(result)) == ("passed", {})


def test_a_missing_absolute_value(unlisted, headlines, averaging):
    class Faulty(averaging):
        def scale(self, p, state, group):
            return 1 / (0.1 + p.grad.clamp(min=0))

    (cause,) = headlines(unlisted("symmetry", Faulty))
    assert "a negated problem does not get the negated update" in cause


def test_the_wrong_axis_of_a_tall_matrix(unlisted, headlines, factored):
    class Faulty(factored):
        def overall(self, p, rows):
            return rows if len(p) > p.shape[1] >= 20 else rows.mean()

    (cause,) = headlines(unlisted("symmetry", Faulty))
    assert "a transposed problem" in cause


def test_a_rule_by_rows_is_not_held_to_transposition(unlisted, averaging):
    class ByRows(averaging):
        def scale(self, p, state, group):
            return 1 / (1e-6 + p.grad.norm(dim=-1, keepdim=True))

    result = unlisted("symmetry", ByRows)
    assert result.verdict == "passed"
    assert "rows and columns differently" in skipped(result)["transposed"]


@pytest.mark.parametrize(
    ("norm", "verdict"), [(lambda norms: sum(norms), "passed"), (lambda norms: norms[-1], "failed")]
)
def test_a_value_of_the_last_parameter_is_used_for_all(unlisted, averaging, norm, verdict):
    class Coupled(averaging):
        def scale(self, p, state, group):
            return 1 / (1 + norm([q.grad.norm() for q in group["params"] if q.grad is not None]))

    result = unlisted("symmetry", Coupled)
    assert result.verdict == verdict
    assert "reversed" in {case.label for case in result.cases}


def test_a_layerwise_rate_is_not_held_to_any_order(unlisted, averaging):
    class Layerwise(averaging):
        def scale(self, p, state, group):
            return torch.tensor(0.8) ** [q is p for q in group["params"]].index(True)

    result = unlisted("symmetry", Layerwise)
    assert result.verdict == "passed"
    assert "place in its group" in skipped(result)["reversed"]
