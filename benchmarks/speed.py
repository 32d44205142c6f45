"""What commands cost, in floors: `python benchmarks/speed.py [NAME...]`, of `BENCHMARKS`.

A floor is the CPU time of a process that imports torch and builds an optimizer. It is measured
before and after each command, so a slow or busy machine changes both alike.
"""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

FLOOR = ["-c", "import torch; torch.optim.SGD([torch.zeros(1)], lr=1)"]
RUN = ["-m", "optimcheck", "run", "--device", "cpu"]
ROUNDS = 3

# `count` copies of the database, on parameters `factor` times as large. Single numbers stay
# single, since a scripted line search has one variable.
SCALED = """
from dataclasses import replace
from optim_db.optimizers import DATABASE
from optimcheck.scenarios import inputs

usual = inputs.params
grown = lambda shape: shape if shape in [(), (1,)] else (shape[0] * {factor}, *shape[1:])
inputs.params = lambda shapes, *rest: usual(tuple(map(grown, shapes)), *rest)
copies = [replace(e, name=f"{{e.name}}_{{n}}") for e in DATABASE for n in range({count})]
globals().update({{copy.name: copy for copy in copies}})
"""

# A billion parameters in bfloat16, in a group for each layer.
SETUP = """
import torch
with torch.device("meta"):
    layers = [torch.nn.Linear(4096, 4096, dtype=torch.bfloat16) for _ in range(60)]
groups = [dict(params=own.parameters(), lr=3e-4 * 0.98**i) for i, own in enumerate(layers)]
optimizer = torch.optim.AdamW(groups, fused=True)
"""


def measured(arguments: list[str]) -> tuple[float, float]:
    """CPU seconds, those of its children included, and the largest process's peak in MiB."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *arguments], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} ended with status {os.waitstatus_to_exitcode(status)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def floors(label: str, arguments: list[str], rounds: int = ROUNDS) -> float:
    ratios, floor_times = [], [measured(FLOOR)[0]]
    for _ in range(rounds):
        seconds, memory = measured(arguments)
        floor_times.append(measured(FLOOR)[0])
        ratios.append(seconds / statistics.mean(floor_times[-2:]))
    ratio, floor = statistics.median(ratios), statistics.median(floor_times)
    print(
        f"{label:24} {ratio:6.2f} floors ({min(ratios):.2f} to {max(ratios):.2f}) "
        f"of {floor:.2f} s; peak {memory:.0f} MiB",
        flush=True,
    )
    return ratio


def scaling() -> None:
    above = {}
    with tempfile.TemporaryDirectory() as folder:
        for label, count, factor, rounds in [
            ("the database, copied", 1, 1, 1),
            ("ten times the entries", 10, 1, 1),
            ("ten times the elements", 1, 10, 1),
        ]:
            path = Path(folder, "scaled.py")
            path.write_text(SCALED.format(count=count, factor=factor))
            above[label] = floors(label, [*RUN, str(path)], rounds) - 1
    base, *others = above
    for label in others:
        print(f"{label:24} {above[label] / above[base]:6.1f} times the time above the floor")


def changed() -> None:
    """`--changed`, in a repository where only Adadelta's file differs."""
    with tempfile.TemporaryDirectory() as folder:
        start = Path.cwd()
        os.chdir(folder)
        # A file is known by the end of its path, so this stands for the installed one.
        (path := Path("torch/optim/adadelta.py")).parent.mkdir(parents=True)
        path.touch()
        git = ["git", "-c", "user.name=speed", "-c", "user.email=speed@example.com"]
        for command in ("init -q", "add .", "commit -qm base"):
            subprocess.run([*git, *command.split()], check=True)
        shutil.copy(Path(sysconfig.get_path("purelib"), path), path)
        floors("--changed, one optimizer", [*RUN, "--changed", "HEAD"])
        os.chdir(start)


def setup() -> None:
    floors("the set-up alone", ["-c", SETUP])
    checked = f"{SETUP}import optimcheck; assert optimcheck.check_setup(optimizer).checked"
    floors("with check_setup", ["-c", checked])


BENCHMARKS = {
    "gate": lambda: floors("whole gate", RUN),
    "adam": lambda: floors("optimcheck run Adam", [*RUN, "Adam"]),
    "changed": changed,
    "scaling": scaling,
    "setup": setup,
    "full": lambda: floors("full profile", [*RUN, "--profile", "full"], 1),
}

if __name__ == "__main__":
    # As installing does; a checkout may have no bytecode.
    for package in ("harness", "optim_db", "reference_impls"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    for name in sys.argv[1:] or ["gate", "adam", "changed", "scaling"]:
        BENCHMARKS[name]()
