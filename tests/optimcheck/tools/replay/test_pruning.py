import pytest

from optimcheck.tools.replay.pruning import pruned


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "import contextlib|class Fake: pass|fake = False"
            "|with Fake() if fake else contextlib.nullcontext():|    step()",
            "step()",
        ),
        (
            "def f(kind, x):|    if kind == 'a':|        return x|    elif kind == 'b' and x:"
            "|        return 2|f('b', g())  # kept",
            "def f(kind, x):|    if x:|        return 2|f('b', g())  # kept",
        ),
        ("def f(on=False):|    if on:|        g()|f()", "def f(on=False):|    pass|f()"),
    ],
)
def test_a_branch_that_cannot_run_goes(script, expected):
    assert pruned(script.split("|")) == expected.split("|")


@pytest.mark.parametrize(
    "script",
    [
        "def f(on):|    return 1 if on else 2|f(True), f(False)",
        "def f(on):|    return 1 if on else 2|f(True), map(f, xs)",
        "def f(on):|    return 1 if on else 2|f(True), f(*xs)",
        "def f(on):|    on = g()|    return 1 if on else 2|f(True)",
        "seen = []|g(seen)|if seen:|    h()",
        "refused = True|with g():|    refused = False|if refused:|    h()",
        "on = True|def f(on):|    return 1 if on else 2|f(g()), on",
    ],
)
def test_one_that_may_run_stays(script):
    assert pruned(script.split("|")) == script.split("|")
