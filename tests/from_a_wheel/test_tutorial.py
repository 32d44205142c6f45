"""The tutorial, done as it is written. Each command must print what the page shows."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(
    r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), re.S
)


def shows(output, shown):
    """`...` stands for any text, line ends included."""
    pattern = ".*?".join(map(re.escape, re.split(r"\s*\.\.\.\s*", shown.strip())))
    return re.search(pattern, output, re.S)


@pytest.mark.slow
def test_the_tutorial(environment, tmp_path):
    statuses = []
    for kind, text in BLOCKS:
        if kind in ("python", "toml", "yaml"):
            path = tmp_path / text.partition("\n")[0].removeprefix("# ")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        elif kind == "diff":
            old, new = (line[1:] for line in text.splitlines())
            source = tmp_path / "my_optim.py"
            source.write_text(source.read_text().replace(old, new))
        elif kind == "console":
            for command, shown in re.findall(r"^\$ ([^\n]*)\n(.*?)(?=^\$|\Z)", text, re.S | re.M):
                program, *arguments = shlex.split(command)
                run = environment.optimcheck if program == "optimcheck" else environment.run
                status, output = run(*arguments, cwd=tmp_path)
                assert shows(output, shown), command
                statuses.append(status)
    assert statuses == [1, 0, 1, 1, 0]


def test_its_workflow_gives_the_action_only_what_that_takes():
    (workflow,) = (yaml.safe_load(text) for kind, text in BLOCKS if kind == "yaml")
    given = workflow["jobs"]["optimcheck"]["steps"][-1]["with"]
    assert given.keys() <= yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].keys()
