import ast
from pathlib import Path

import optimcheck

FLAGS = {
    "factory", "group_keys", "aliases", "aliased", "protocol", "needs_closure", "needs_graph",
    "wraps", "train_mode", "kwargs",
}  # fmt: skip
#: These make entries.
AUTHORS = ("inference/", "formulas/", "tools/init/")
#: Of schedulers and averages, whose `kwargs` are plain options.
ROUTINES = ("sched", "averag", "closed_forms", "coverage")


def reads_a_flag(node):
    is_flag = isinstance(node, ast.Attribute) and node.attr in FLAGS
    return is_flag and ast.unparse(node.value).endswith("entry")


def test_nothing_else_reads_how_an_entry_is_built_and_stepped():
    root = Path(optimcheck.__file__).parent
    readers = {
        path.relative_to(root).as_posix()
        for path in root.rglob("*.py")
        if any(map(reads_a_flag, ast.walk(ast.parse(path.read_bytes()))))
    }
    readers = {path for path in readers if not any(word in path for word in ROUTINES)}
    assert {path for path in readers if not path.startswith(AUTHORS)} == {"subjects/subject.py"}
