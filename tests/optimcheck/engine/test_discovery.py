"""Lazy exports, subpackages, declared classes, and copies of a package in a monorepo."""

import subprocess
import sys

import pytest

from optim_db import BadInput
from optimcheck.engine.database import database, declared
from optimcheck.engine.targets import addresses

needs_lazy_imports = pytest.mark.skipif(sys.version_info < (3, 15), reason="needs Python 3.15")

OPTIMIZER = """
import torch

class {}(torch.optim.Optimizer):
    def step(self):
        pass
"""
GETATTR = """
import importlib

def __getattr__(name):
    if name != "Late":
        raise AttributeError(name)
    return importlib.import_module("pack.late").Late
"""
NEVER_IMPORTED = OPTIMIZER.format("Hidden") + "undefined_name\n"
ENTRY = "from optimcheck import OptimizerInfo\nENTRY = OptimizerInfo('torch.optim:SGD', name='E')\n"
LAZY_EXPORTS = [
    pytest.param("lazy from .late import Late\n", marks=needs_lazy_imports, id="lazy"),
    pytest.param(GETATTR + "__all__ = ['Early', 'Late']\n", id="all"),
    pytest.param(GETATTR + "def __dir__(): return ['Late']\n", id="dir"),
]


@pytest.fixture(autouse=True)
def write_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    yield write
    for name in [name for name in sys.modules if name.partition(".")[0] == "pack"]:
        del sys.modules[name]


def find_addresses(*names):
    warnings = []
    return list(addresses(names, warnings=warnings)), warnings


@pytest.mark.parametrize("export", LAZY_EXPORTS)
class TestLazyExport:
    @pytest.fixture(autouse=True)
    def write_package(self, write_files, export):
        write_files({"pack/__init__.py": OPTIMIZER.format("Early") + export})

    def test_it_is_found(self, write_files):
        write_files({"pack/late.py": OPTIMIZER.format("Late")})
        assert find_addresses("pack") == (["pack:Early", "pack:Late"], [])

    def test_a_missing_dependency_is_a_warning_unless_the_class_is_named(self, write_files):
        write_files({"pack/late.py": "import absent_dependency\n"})
        found, (warning,) = find_addresses("pack")
        assert found == ["pack:Early"]
        assert warning.startswith("pack:Late was not checked") and "absent_dependency" in warning
        with pytest.raises(BadInput, match=r"cannot import pack:Late.*absent_dependency"):
            addresses(["pack:Late"])

    @pytest.mark.parametrize("source", ["def (", "undefined_name", "from pack import typo"])
    def test_a_bug_in_its_module_is_an_error(self, write_files, source):
        write_files({"pack/late.py": source})
        with pytest.raises(BadInput, match="cannot import pack:Late"):
            addresses(["pack"])


@needs_lazy_imports
def test_a_lazy_entry_is_found_and_joins_the_database(write_files):
    write_files({"pack/__init__.py": "lazy from .late import ENTRY\n", "pack/late.py": ENTRY})
    write_files({"pyproject.toml": '[tool.optimcheck]\nentries = ["pack"]\n'})
    assert "E" in database()
    assert find_addresses("pack") == (["pack:ENTRY"], [])


def test_an_undefined_name_in_all_is_a_warning(write_files):
    source = OPTIMIZER.format("Early") + "__all__ = ['Early', 'Removed', 'helpers']\n"
    write_files({"pack/__init__.py": source, "pack/helpers.py": ""})
    expected = "pack:Removed was not checked: pack lists Removed, but does not define it"
    assert find_addresses("pack") == (["pack:Early"], [expected])


def test_values_in_all_that_are_not_names_are_ignored(write_files):
    write_files({"pack/__init__.py": OPTIMIZER.format("Early") + "__all__ = ['0.3', Early]\n"})
    assert find_addresses("pack") == (["pack:Early"], [])


def test_subpackages_are_searched_and_each_class_is_found_once(write_files):
    write_files(
        {
            "pack/__init__.py": "",
            "pack/first/__init__.py": "from .rule import First\n",
            "pack/first/rule.py": OPTIMIZER.format("First"),
            "pack/namespace/second.py": "from ..first import First\nclass Second(First): ...\n",
            "pack/guarded.py": OPTIMIZER.format("Third") + "if __name__ == '__main__': main()\n",
            "pack/__main__.py": NEVER_IMPORTED,
            "pack/tests/rule.py": NEVER_IMPORTED,
            "pack/first/test_rule.py": NEVER_IMPORTED,
            "pack/download.py": "undefined_name\n",
        }
    )
    expected = ["pack.first:First", "pack.guarded:Third", "pack.namespace.second:Second"]
    assert find_addresses("pack") == (expected, [])
    assert list(addresses(expected)) == expected


def test_what_the_search_leaves_out_is_reported(write_files):
    write_files(
        {
            "pack/__init__.py": "",
            "pack/kernels.py": "import absent_dependency\n" + OPTIMIZER.format("Fast"),
            "pack/rule.py": OPTIMIZER.format("RuleBase") + "class Rule(RuleBase): ...\n",
            "pack/training.py": NEVER_IMPORTED + "main()\n",
        }
    )
    found, warnings = find_addresses("pack")
    assert found == ["pack.rule:Rule"]
    assert [warning.split()[0] for warning in warnings] == [
        "pack.kernels",
        "pack.training",
        "pack.rule:RuleBase",
    ]


def test_an_empty_search_names_the_failed_imports(write_files):
    write_files({"pack/__init__.py": "", "pack/sub/__init__.py": "import absent_dependency\n"})
    with pytest.raises(BadInput, match=r"pack has no entry.*\npack\.sub .*absent_dependency"):
        addresses(["pack"])


def test_a_package_with_top_level_classes_is_not_searched(write_files):
    write_files({"pack/__init__.py": OPTIMIZER.format("Top"), "pack/other.py": NEVER_IMPORTED})
    assert find_addresses("pack") == (["pack:Top"], [])


def declare(address):
    return {
        "pack.py": OPTIMIZER.format("Rule") + "Alias = Rule\nnumber = 1\n",
        "pyproject.toml": f'[tool.optimcheck.algorithms]\n"{address}" = {{ is = "SGD" }}\n',
    }


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("pack:Rul", "did you mean Rule"),
        ("pack:number", "unknown class or function in pack"),
        ("absent_module:Rule", "cannot import absent_module"),
        ("absent.py:Rule", "no such file"),
    ],
)
def test_a_declared_class_must_exist_except_in_a_base(write_files, address, message):
    write_files(declare(address))
    with pytest.raises(BadInput, match=rf"algorithms\], {address}: .*{message}"):
        addresses(["pack"])
    (cls,) = addresses(["pack"], absent=[]).values()
    assert declared(cls) is None


@pytest.mark.parametrize("address", ["pack:Rule", "pack:Alias", "pack.py:Rule"])
def test_a_declaration_applies_under_any_name_of_the_class(write_files, address):
    write_files(declare(address))
    (cls,) = addresses(["pack"]).values()
    assert declared(cls).algorithm == "SGD"


@pytest.mark.parametrize("uses_git", [True, False])
class TestMonorepo:
    INSTALLED = OPTIMIZER.format("Rule")
    EDITED = INSTALLED.replace("pass", "return 1")

    @pytest.fixture(autouse=True)
    def create_checkout(self, write_files, tmp_path, monkeypatch, uses_git):
        write_files({"installed/pack/__init__.py": self.INSTALLED, "checkout/pyproject.toml": ""})
        monkeypatch.syspath_prepend(tmp_path / "installed")
        monkeypatch.chdir(tmp_path / "checkout")
        if uses_git:
            subprocess.run(["git", "init", "--quiet"], check=True)

    @pytest.mark.parametrize("layout", ["packages/pack/src", "packages/pack", "libs/ml/py"])
    def test_a_copy_that_differs_is_an_error(self, write_files, tmp_path, monkeypatch, layout):
        write_files({f"checkout/{layout}/pack/__init__.py": self.INSTALLED})
        assert list(addresses(["pack"])) == ["pack:Rule"]
        write_files({f"checkout/{layout}/pack/__init__.py": self.EDITED})
        with pytest.raises(BadInput, match=rf"PYTHONPATH=\S*{layout}\. "):
            addresses(["pack"])
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
        assert list(addresses(["pack"])) == ["pack:Rule"]

    @pytest.mark.parametrize(
        "files",
        [
            {"third_party/pack/pack/__init__.py": EDITED, "third_party/pack/setup.py": ""},
            {"app/__init__.py": "", "app/pack/__init__.py": EDITED},
            {"packages/pack/build/lib/pack/__init__.py": EDITED},
            {"env/pyvenv.cfg": "", "env/src/pack/__init__.py": EDITED},
            {"services/pack/__init__.py": "def create_archive(): ...\n"},
            {"packages/pack/__init__.py": INSTALLED, "legacy/pack/__init__.py": EDITED},
        ],
        ids=["vendored", "subpackage", "build", "environment", "unrelated", "superseded"],
    )
    def test_other_directories_of_the_same_name_are_ignored(self, write_files, files):
        write_files({f"checkout/{name}": text for name, text in files.items()})
        assert list(addresses(["pack"])) == ["pack:Rule"]
