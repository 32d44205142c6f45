import ast
import re
from pathlib import Path

import pytest

import optimcheck
from optim_db import codes
from optim_db.habits import HABITS, OF_ROUTINES
from optimcheck.reports.explanations import explanations
from optimcheck.results import verdicts

EXPLAINED = [code for each in explanations() for code in each.codes]


def codes_of_assertions():
    for path in (Path(optimcheck.__file__).parent / "checks").rglob("*.py"):
        for function in ast.parse(path.read_text()).body:
            for node in ast.walk(function):
                raised = isinstance(node, ast.Raise) and "AssertionError" in ast.unparse(node)
                if message := (node.exc.args[0] if raised else getattr(node, "msg", None)):
                    code = re.match(r"f?.\[(.*?)\]", ast.unparse(message))
                    yield code[1] if code else function.name


def test_every_code_has_one_explanation():
    named = [it for module in (codes, verdicts) for k, it in vars(module).items() if k.isupper()]
    gaps_and_codes = {it for it in named if isinstance(it, str) and " " not in it} - {codes.PARAM}
    asserted = {code for code in codes_of_assertions() if "{" not in code} - {"inconclusive"}
    assert {*gaps_and_codes, *asserted, *HABITS, *OF_ROUTINES} - set(EXPLAINED) == set()
    assert len(EXPLAINED) == len(set(EXPLAINED))


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["differs"], 0, ["A number is wrong", "    grads = ", "To mend it:", "To accept it:"]),
        (["copying"], 0, ['list "copying" under `conventions`']),
        (["[sgd-fused-half]"], 0, ["fixed in 2.14", "fused=True", "Workaround:"]),
        ([], 0, ["over_budget"]),
        (["difers"], 2, ["did you mean differs"]),
    ],
)
def test_the_command(cli, arguments, status, words):
    got, output = cli("explain", *arguments)
    assert (got, [each for each in words if each not in output.replace("\n", " ")]) == (status, [])
