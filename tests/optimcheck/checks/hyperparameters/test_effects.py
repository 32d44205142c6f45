import pytest


@pytest.fixture
def careful(averaging):
    class Careful(averaging):
        def __init__(self, params, lr=0.1, foreach=False, cautious=False, l1=0.0, max_norm=0.0):
            super().__init__(params, lr, foreach, cautious=cautious, l1=l1, max_norm=max_norm)

        def scale(self, p, state, group):
            if group["l1"]:
                self.regularise(p, group["l1"])
            clipped = min(1, group["max_norm"] / p.grad.norm()) if group["max_norm"] else 1
            return clipped * (self.mask(p, state) if group["cautious"] else 1)

        def regularise(self, p, strength):
            p.sub_(p.sign(), alpha=strength)

        def mask(self, p, state):
            return p.grad * state["average"] > 0

    return Careful


def test_passes(unlisted, careful):
    result = unlisted("effects", careful)
    assert result.verdict == "passed"
    assert {case.label for case in result.cases} == {"trace-l1"}


def test_the_branch_of_a_regulariser_does_something_else_too(unlisted, headlines, careful):
    class Faulty(careful):
        def regularise(self, p, strength):
            p.copy_(p.abs() - strength)

    (cause,) = headlines(unlisted("effects", Faulty))
    assert "differs from l1=0" in cause
