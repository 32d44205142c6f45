import re
import runpy
from pathlib import Path

import pytest

from optimcheck.core.settings import CHECK_NAMES

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def text_of(*pages):
    return "".join((DOCS / page).read_text(encoding="utf-8") for page in pages)


def test_the_generated_pages_are_current():
    pages = runpy.run_path(DOCS / "generate.py")["pages"]()
    stale = [path.name for path, text in pages.items() if text_of(path) != text]
    assert stale == [], "run: python docs/generate.py"


def test_every_check_is_described():
    rows = re.findall(
        r"^\| (`.*?`) \|", text_of("reference/checks.md", "guides/schedulers.md"), re.M
    )
    assert [name for name in CHECK_NAMES if f"`{name}`" not in " ".join(rows)] == []


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md"])
def test_the_links_into_the_manual(page):
    for path, anchor in re.findall(r"\((docs/[^#)]+)#?(.*?)\)", text_of(ROOT / page)):
        assert (ROOT / path).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(ROOT / path).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_example_of_check_setup(capsys):
    code, shown = re.findall(r"```(?:python)?\n(.*?)```", text_of("guides/setup.md"), re.S)[:2]
    exec(code, {})
    assert re.fullmatch(
        ".*".join(map(re.escape, shown.split("..."))), capsys.readouterr().out, re.S
    )
