import pytest

from optim_db import BadInput
from optimcheck.core.project import algorithms, configured

ROWS = "[tool.optimcheck.algorithms]\n"


@pytest.fixture(autouse=True)
def pyproject(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "pyproject.toml"


def test_the_targets_are_read_in_order(pyproject):
    pyproject.write_text('[tool.optimcheck]\ntargets = ["b.py", "a:A"]\n')
    assert configured("targets") == ["b.py", "a:A"]


def test_without_the_file_or_the_table_there_are_none(pyproject):
    assert configured("targets") == []
    pyproject.write_text("[tool.other]\nkey = 1\n")
    assert configured("targets") == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[tool.optimcheck", "not valid TOML"),
        ('[tool.optimcheck]\ntarget = ["a.py"]', "did you mean targets?"),
        ('[tool.optimcheck]\ntargets = "a.py"', "must be a list of strings"),
        ("[tool.optimcheck]\ntargets = []", "must be a list of strings"),
        ("[tool.optimcheck]\ntargets = [1]", "must be a list of strings"),
        ("[tool]\noptimcheck = 1", "must be a table"),
        ("tool = 3", "tool must be a table, not 3"),
        ("[[tool]]", "tool must be a table"),
        (ROWS + '"a:A" = { is = "cosine", except = ["x"] }', 'a:A has except beside is = "cosine"'),
        (ROWS + '"a:A" = { is = "none", except = ["x"] }', 'a:A has except beside is = "none"'),
        (ROWS + '":A" = { is = "AdamW" }', 'write algorithms as "module:Class"'),
        (ROWS + '"a:" = { is = "AdamW" }', 'write algorithms as "module:Class"'),
    ],
)
def test_a_mistake_names_the_file_and_the_fix(pyproject, text, words):
    pyproject.write_text(text)
    with pytest.raises(BadInput, match=r"^pyproject\.toml") as caught:
        configured("targets")
    assert words in str(caught.value)


def test_valid_algorithm_rows_are_parsed(pyproject):
    pyproject.write_text(
        ROWS + '"a:A" = { is = "cosine" }\n"a:B" = { is = "AdamW", except = ["eps = 0"] }\n'
    )
    assert algorithms() == {"a:A": ("cosine", ()), "a:B": ("AdamW", ["eps = 0"])}
