"""The known defects as a page of the manual."""

import textwrap
from collections.abc import Iterator, Sequence

from ..releases import LATEST, version
from . import DEFECTS
from .record import NEWEST, OLDEST, STAND_IN, KnownDefect
from .repairs import workarounds

INTRODUCTION = f"""
# Known defects of torch.optim

For anyone who trains with torch: what goes wrong, in which releases, and how to avoid it.
[`check_setup`](../guides/setup.md) says which of these your own set-up meets.

Each reproducer is plain torch. It fails on the releases given, and passes once the defect is fixed.
The ranges were measured on an x86-64 CPU, on every minor release from {OLDEST} to {NEWEST},
so one that starts at {OLDEST} may start earlier. None was seen on a real GPU: those that need one
were seen on [a stand-in](../development.md#the-stand-in-gpu) that follows CUDA's rules.

optimcheck reports these as `known`, so they fail nobody's run. It waives only the wrong result
that is stated: it runs the case again with that undone, and any other fault is then a failure.
After a waived exception, the parameters must be as they were, or at most partly stepped.
To see a defect as a failure, name its optimizer and the check that finds it:

```sh
optimcheck run SGD --check side_effects --no-known-defects
```
"""

#: By category: its name in the index, its heading, and what it means.
SECTIONS = {
    "wrong": ("wrong result", "Wrong results", "Nothing is raised, and training goes on."),
    "crash": ("crash", "Crashes", "An exception stops training."),
    "limit": (
        "number format",
        "Limits of the number format",
        "The code does as documented, but a value does not fit its dtype.",
    ),
}


def render(defects: Sequence[KnownDefect] = DEFECTS) -> str:
    # What is still there comes first, and then what was fixed most recently.
    newest_first = sorted(defects, key=lambda d: version(d.fixed or LATEST), reverse=True)
    sections = {name: [d for d in newest_first if d.category == name] for name in SECTIONS}
    blocks = [INTRODUCTION.strip(), "## Index", _index([d for s in sections.values() for d in s])]
    for category, members in sections.items():
        _, heading, meaning = SECTIONS[category]
        blocks += [f"## {heading}", meaning, *(block for d in members for block in _entry(d))]
    return "\n\n".join(blocks) + "\n"


def _index(defects: Sequence[KnownDefect]) -> str:
    rows = [("Defect", "Kind", "Classes", "Releases"), ("---",) * 4]
    rows += [
        (f"[{d.title}](#{d.id})", SECTIONS[d.category][0], classes_of(d), releases_of(d))
        for d in defects
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _entry(defect: KnownDefect) -> Iterator[str]:
    facts = {
        "Classes": classes_of(defect),
        "Releases": releases_of(defect),
        "Found by": f"`{defect.found_by}`" if defect.found_by else "only some seeds",
    }
    if defect.condition:
        facts["Shows if"] = defect.condition
    facts["Seen on"] = (
        "the stand-in GPU of optimcheck's tests, and on no real GPU"
        if defect.needs_gpu
        else "an x86-64 CPU"
    )
    if number := defect.report:
        facts["Report"] = f"[pytorch#{number}](https://github.com/pytorch/pytorch/issues/{number})"
    yield f"### {defect.id}"
    yield _wrapped(f"**{defect.title}.** {defect.cause}")
    yield "\n".join(f"- {name}: {value}" for name, value in facts.items())
    yield f"```python\n{defect.script}```"
    yield _wrapped(f"**Workaround.** {defect.workaround}")
    yield _wrapped(f"**What is waived.** {_waived(defect)}")


def _waived(defect: KnownDefect) -> str:
    said = defect.repair.function.__doc__ if defect.repair else None
    if defect.repair and defect.repair.function.__module__ != workarounds.__name__:
        words = f"Only this: {said}"
    else:
        words = "That exception." if defect.category == "crash" else "That one finding."
        if said:
            words += f" The case must be right when run again so: {said}"
    return f"{words} Not checked: {defect.unchecked}" if defect.unchecked else words


def classes_of(defect: KnownDefect) -> str:
    return "all optimizers" if "Optimizer" in defect.optimizers else ", ".join(defect.optimizers)


def releases_of(defect: KnownDefect) -> str:
    if defect.needs_gpu:
        return f"{STAND_IN}; no other was tried"
    if defect.fixed is None:
        documented = (
            defect.documented_since and f"a documented limit from {defect.documented_since}"
        )
        return f"{defect.since} to {NEWEST}, {documented or 'not fixed'}"
    fixed = version(defect.fixed)
    last = f"{fixed.major}.{fixed.minor - 1}"
    span = last if last == defect.since else f"{defect.since} to {last}"
    return f"{span}, fixed in {defect.fixed}"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)
