"""What differs between a git ref and the files as they are now."""

import contextlib
import re
import subprocess
import sys
from collections.abc import Collection
from typing import NamedTuple

from optim_db import BadInput

_SOURCES = ("py", "pyx", "c", "cc", "cpp", "cu", "cuh", "h", "hpp", "mm", "metal")
#: The mode that git gives one.
_SUBMODULE = "160000"


class Diff(NamedTuple):
    ref: str
    #: By path from the top of the repository, the new lines. A file may only have lost some.
    #: A submodule's path ends in a slash.
    lines: dict[str, Collection[int]]


def git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    except FileNotFoundError:
        raise BadInput("--changed needs git, which is not on PATH") from None
    if done.returncode:
        why = done.stderr.decode(errors="replace").strip() or "the two have no commit in common"
        raise BadInput(f"git {arguments[0]}: {why}")
    return done.stdout.decode(errors="surrogateescape")


def python_files() -> list[str]:
    """Those that the checkout tracks, by their paths from the current folder. None outside one."""
    try:
        return list(filter(None, git("ls-files", "-z", ":(top)*.py").split("\0")))
    except BadInput:
        return []


def list_unignored_python_files() -> list[str]:
    """Return the tracked and the new Python files, by their paths from the repository's root."""
    options = ("--cached", "--others", "--exclude-standard", "--full-name", "-z")
    return list(filter(None, git("ls-files", *options, ":(top)*.py").split("\0")))


def diff_against(ref: str) -> Diff:
    """Since the branch left `ref`, as a pull request shows it; uncommitted and new files too."""
    diff = ("diff", "--no-renames", "--no-relative", "--no-ext-diff", "--no-color", _base(ref))
    # A repository may tell git to ignore edits in a submodule, as PyTorch does.
    fields = git(*diff, "--ignore-submodules=none", "--raw", "-z").split("\0")
    lines: dict[str, Collection[int]] = {}
    for modes, path in zip(fields[::2], fields[1::2], strict=False):
        patch = (
            git(*diff, "--unified=0", "--", f":(top,literal){path}") if path.endswith(".py") else ""
        )
        hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", patch, re.MULTILINE)
        numbers = [int(first) + n for first, count in hunks for n in range(int(count or 1))]
        lines[f"{path}/" if _SUBMODULE in modes[:14] else path] = numbers
    # Other new files are mostly reports and logs, and act only through one that is tracked.
    sources = (f":(top)*.{suffix}" for suffix in _SOURCES)
    new = git("ls-files", "--others", "--exclude-standard", "--full-name", "-z", *sources)
    return Diff(ref, lines | {path: range(sys.maxsize) for path in new.split("\0") if path})


def _base(ref: str) -> str:
    try:
        return git("merge-base", "--end-of-options", ref, "HEAD").strip()
    except BadInput as error:
        if git("rev-parse", "--is-shallow-repository").strip() != "true":
            raise
        # Where the branch left it is not in the clone. All that differs from it may matter.
        with contextlib.suppress(BadInput):
            return git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").strip()
        advice = "this clone is shallow: fetch that ref, as with actions/checkout's fetch-depth"
        raise BadInput(f"{error}; {advice}") from None
