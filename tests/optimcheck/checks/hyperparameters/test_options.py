from typing import Literal

import pytest


@pytest.fixture
def roomy(averaging):
    class Roomy(averaging):
        def __init__(
            self,
            params,
            lr=0.1,
            foreach=False,
            damped=False,
            style: Literal["flat", "steep"] = "flat",
            gain=1.0,
            every=50,
        ):
            if every < 1:
                raise ValueError("every must be positive")
            super().__init__(
                params, lr, foreach, damped=damped, style=style, gain=gain, every=every
            )

        def scale(self, p, state, group):
            slope = {"flat": 1, "steep": 2}[group["style"]] * (0.5 if group["damped"] else 1)
            return slope / group["gain"] * (1 + state["step"] % group["every"] / 10)

    return Roomy


@pytest.mark.parametrize("impl", ["forloop", "foreach"])
def test_passes_and_says_what_it_left_out(unlisted, roomy, impl):
    result = unlisted("options", roomy, impl)
    assert result.verdict == "passed"
    labels = {case.label for case in result.cases}
    assert {"damped-True", "style-steep", "gain-0.5", "every-1", "every-3"} <= labels
    if impl == "forloop":
        reasons = {case.label: case.reason for case in result.skipped_cases}
        assert "may be invalid: ZeroDivisionError" in reasons["gain-0.0"]


@pytest.mark.parametrize(
    ("name", "value"), [("damped", True), ("style", "steep"), ("gain", 0.5), ("every", 1)]
)
def test_foreach_mishandles_one_value(unlisted, headlines, roomy, name, value):
    class Faulty(roomy):
        def scale(self, p, state, group):
            return super().scale(p, state, group) + (group["foreach"] and group[name] == value)

    (cause,) = headlines(unlisted("options", Faulty, "foreach"))
    assert name in cause
    assert "differs from forloop" in cause


def test_a_flag_crashes_on_every_path(unlisted, headlines, roomy):
    class Faulty(roomy):
        def scale(self, p, state, group):
            return super().scale(p, state, group) * (state["damping"] if group["damped"] else 1)

    (cause,) = headlines(unlisted("options", Faulty))
    assert "damped=True: KeyError" in cause


def test_a_group_key_turns_on_state_that_is_not_saved(unlisted, headlines, averaging):
    class Faulty(averaging):
        calls = 0

        def scale(self, p, state, group):
            self.calls += 1
            return 1 / self.calls if "annealed" in group else 1

    (cause,) = headlines(unlisted("options", Faulty))
    assert "annealed" in cause
    assert "differs from never stopping" in cause


def test_none_and_a_flag_crash_only_together(unlisted, headlines, averaging):
    class Faulty(averaging):
        def __init__(self, params, lr=0.1, foreach=False, floor=0.1, clipped=True, a=False):
            super().__init__(params, lr, foreach, floor=floor, clipped=clipped, a=a)

        def scale(self, p, state, group):
            if group["clipped"]:
                size = 0.5
            return size if group["floor"] is None else 1 + group["a"]

    result = unlisted("programs", Faulty)
    (cause,) = headlines(result)
    assert "UnboundLocalError" in cause
    assert {"floor": None, "clipped": False}.items() <= result.findings[0].kwargs.items()
    assert not result.findings[0].kwargs.get("a")


def test_state_of_the_wrong_shape_for_any_rank(unlisted, headlines, averaging):
    class Faulty(averaging):
        def scale(self, p, state, group):
            if "rank" in group:
                state["average"].add_(p.grad[:, : group["rank"]].repeat(2, 1))
            return 1

    (cause,) = headlines(unlisted("options", Faulty))
    assert "group keys rank" in cause


def test_a_choice_for_matrices_alone_is_no_alarm(unlisted, roomy):
    class ForMatrices(roomy):
        def scale(self, p, state, group):
            return 1 / p.shape[1] if group["style"] == "steep" else 1

    result = unlisted("options", ForMatrices)
    assert result.verdict == "passed"
    assert any("only some shapes" in case.reason for case in result.skipped_cases)
