import torch


def test_a_set_and_a_view_are_no_fault(unlisted, averaging):
    class Sound(averaging):
        def scale(self, p, state, group):
            vars(self).setdefault("seen", set()).add(id(p))
            state["average"].view(-1).mul_(0.9).add_(0.0)
            torch.mul(p, 1.0, out=p)
            return 1

    assert unlisted("discarded", Sound).verdict == "passed"


def test_an_out_of_place_call_behind_a_flag(unlisted, headlines, averaging):
    class Faulty(averaging):
        def __init__(self, params, lr=0.1, foreach=False, shrunk=False):
            super().__init__(params, lr, foreach, shrunk=shrunk)

        def scale(self, p, state, group):
            if group["shrunk"]:
                p.mul(0.99)
            return 1

    (cause,) = headlines(unlisted("discarded", Faulty))
    assert "shrunk=True: the result of mul() is thrown away at test_discarded.py line" in cause


def test_a_chain_that_changes_only_a_copy(unlisted, headlines, averaging):
    class Faulty(averaging):
        def scale(self, p, state, group):
            state["average"].mul(0.9).add_(p.grad, alpha=0.1)
            return 1

    (cause,) = headlines(unlisted("discarded", Faulty))
    assert "mul() is thrown away" in cause
