"""Importing the submodules of a package that may define an optimizer, scheduler or average."""

import ast
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from optim_db import BadInput
from optim_db.loading import load

from .exports import report_import_failure

#: Modules and subpackages that are no part of a library's API. They are never imported.
_EXCLUDED_NAME = re.compile(
    r"_.*|test_.*|.*_test|conftest|setup|tests?|testing|examples?|benchmarks?|scripts?|docs?"
    r"|vendor(ed)?|third_?party"
)
_UPDATE_METHODS = ("step", "update", "update_parameters")
#: Base classes that no optimizer or scheduler inherits its `step` from.
_UNRELATED_BASE = re.compile(r"object|ABC|Module|Function|Protocol|NamedTuple|\w*(Enum|Error)")
#: A module that calls one of these on import is a script.
_SCRIPT_CALLS = ("main", "train", "fit", "parse_args", "backward", "step", "init_process_group")
#: Prefixes of the functions that are called without being named as a target.
FACTORY_PREFIXES = ("get_", "create_", "build_", "make_")


def import_submodules(package: ModuleType, import_warnings: list[str]) -> Iterator[ModuleType]:
    """Yield the public submodules of `package`, breadth-first. Failures go to `import_warnings`.

    A subpackage is always imported. A module is imported only if its source may define a target.
    """
    queue, visited = deque([package]), set[Path]()
    while queue:
        parent = queue.popleft()
        directories = map(Path, vars(parent).get("__path__", ()))
        for path in sorted(path for directory in directories for path in directory.glob("*")):
            name = f"{parent.__name__}.{path.stem}"
            if path.resolve() in visited or not _should_import(path, name, import_warnings):
                continue
            visited.add(path.resolve())
            try:
                module = load(name)
            except BadInput as error:
                report_import_failure(name, error, import_warnings)
                continue
            queue.append(module)
            yield module


def _should_import(path: Path, name: str, import_warnings: list[str]) -> bool:
    if not path.stem.isidentifier() or _EXCLUDED_NAME.fullmatch(path.stem):
        return False
    if path.is_dir():
        return not path.suffix and any(path.rglob("*.py"))
    if path.suffix != ".py" or not path.is_file():
        return False
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:
        return True  # the import reports it
    if not any(map(_may_define_target, ast.walk(tree))):
        return False
    if call := next((call for call in _find_import_time_calls(tree) if call in _SCRIPT_CALLS), ""):
        import_warnings.append(
            f"{name} was not checked: it calls {call}() on import, as a script does. "
            "To import it anyway, name it as a target"
        )
    return not call


def _may_define_target(node: ast.AST) -> bool:
    if isinstance(node, ast.FunctionDef):
        arguments = [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
        takes_optimizer = bool(arguments) and arguments[0].startswith("opt")
        is_factory = node.name.startswith(FACTORY_PREFIXES) and takes_optimizer
        return is_factory or (node.name in _UPDATE_METHODS and arguments[:1] == ["self"])
    return isinstance(node, ast.ClassDef) and not all(
        _UNRELATED_BASE.fullmatch(_get_last_name(base)) for base in node.bases
    )


def _find_import_time_calls(node: ast.AST) -> Iterator[str]:
    """Yield the name of each function that is called outside a definition or a `__main__` guard."""
    is_guard = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    if is_guard or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        return
    if isinstance(node, ast.Call):
        yield _get_last_name(node.func)
    for child in ast.iter_child_nodes(node):
        yield from _find_import_time_calls(child)


def _get_last_name(node: ast.expr) -> str:
    return ast.unparse(node).partition("[")[0].rpartition(".")[2]
