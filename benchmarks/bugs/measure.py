"""Run optimcheck, with no entry, on the releases that had publicly reported bugs.

    python benchmarks/bugs/measure.py [BUG_FILE_OR_FOLDER...] [--causes] [--fixed] [--check NAME]

Each bug is a file that names its report and its release, and shows itself in plain torch. It
counts as found if a cause matches its `CAUSE`, which is written once that cause is seen to be the
bug. `nox -s bugs` makes an environment for this. The manual has the figures.
"""

import argparse
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
LISTS = ("first", "second", "third", "fourth", "fifth")
UV = [sys.executable, "-m", "uv", "--quiet"]


def environment_with(pins, releases):
    """A Python, and the variables with which it imports these releases."""
    python, paths = sys.executable, [CHECKOUT, CHECKOUT / "harness"]
    for pin in pins:
        folder = releases / pin
        if pin.startswith("torch=="):
            python = folder / "bin/python"
            if not folder.exists():
                subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
                wanted = [pin, "numpy<2", "setuptools", CHECKOUT]
                subprocess.run([*UV, "pip", "install", "--python", python, *wanted], check=True)
        else:
            paths.append(folder)
            if not folder.exists():
                where = ["--python", sys.executable, "--no-deps", "--target", folder]
                subprocess.run([*UV, "pip", "install", *where, pin], check=True)
    variables = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "OMP_NUM_THREADS": "1"}
    return python, os.environ | variables


def causes_of(path, bug, releases, options):
    python, variables = environment_with(bug["FIXED" if options.fixed else "INSTALL"], releases)
    show = "import runpy, sys; runpy.run_path(sys.argv[1])['reproduce']()"
    shown = subprocess.run([python, "-c", show, path], env=variables, capture_output=True)
    if b"AssertionError" not in shown.stderr and not options.fixed:
        sys.exit(f"{path} does not show its bug:\n{shown.stderr.decode()}")

    report = releases / f"{path.stem}.json"
    report.unlink(missing_ok=True)
    command = [python, "-m", "optimcheck", bug["TARGET"], "--no-known-defects", "--device", "cpu"]
    command += [f"--check={name}" for name in options.check]
    command += [
        "--json",
        report,
        *(["--kwargs", json.dumps(bug["KWARGS"])] if bug["KWARGS"] else []),
    ]
    done = subprocess.run(command, env=variables, cwd=releases, capture_output=True, text=True)
    if not report.exists():
        sys.exit(f"{path}: optimcheck could not run:\n{done.stderr}")
    return [cause["headline"] for cause in json.loads(report.read_text())["causes"]]


def measure(place, releases, options):
    paths = sorted(place.glob("*.py")) if place.is_dir() else [place]
    found = first_try = 0
    for path in paths:
        bug = runpy.run_path(str(path))
        if options.fixed and not bug["FIXED"]:
            continue
        causes = causes_of(path.resolve(), bug, releases, options)
        own = [cause for cause in causes if bug.get("CAUSE") and re.search(bug["CAUSE"], cause)]
        found, first_try = found + bool(own), first_try + bug.get("FIRST_TRY", False)
        print(f"{'found ' if own else 'missed'} {path.stem}", flush=True)
        for cause in causes if options.causes else own[:1]:
            print(f"         {cause}", flush=True)
    print(f"{place.name}: {found} of {len(paths)} found; {first_try} were on the first try")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("bugs", nargs="*", type=Path, default=[HERE / name for name in LISTS])
    parser.add_argument("--causes", action="store_true", help="list every cause of each run")
    parser.add_argument("--fixed", action="store_true", help="on the mended releases, to find none")
    parser.add_argument("--check", action="append", default=[], help="run only these checks")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the releases and reports")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        releases = (options.keep or Path(scratch)).resolve()
        releases.mkdir(exist_ok=True)
        for place in options.bugs:
            measure(place, releases, options)
