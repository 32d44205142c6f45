"""Which algorithm each published class computes, and how it departs.

    python benchmarks/formulas.py [MODULE | module:Class ...] [--markdown]

`nox -s libraries` makes an environment for it. With --markdown, it writes benchmarks/formulas.md.
"""

import argparse
import contextlib
import io
import os
import statistics
import sys
import textwrap
import time
from pathlib import Path

MODULES = ("timm.optim", "pytorch_optimizer", "torch_optimizer")
STAND_INS = str(Path(__file__).parents[1] / "tests/libraries/stand_ins")
HEAD = """\
# What published classes compute

This is the output of `python benchmarks/formulas.py --markdown`, for the releases in
`tests/libraries/requirements.txt`.
[The manual](../docs/guides/optimizers.md#holding-a-class-to-its-paper) explains it.

| class | formula | algorithm, and variant or departure |
|---|---|---|"""


def floor():
    """The CPU seconds that this process takes to import torch and build an optimizer."""
    import torch

    torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1)
    return time.process_time()


def rows(names):
    """For each class: its address, its claim, and the CPU seconds that fitting took."""
    from optimcheck.core.caches import Caches
    from optimcheck.engine.database import declared
    from optimcheck.engine.targets import addresses
    from optimcheck.formulas.holding import claim_of
    from optimcheck.inference.probing import infer
    from optimcheck.subjects.host import torch_state

    for address, cls in addresses(names).items():
        with contextlib.redirect_stdout(io.StringIO()), torch_state.isolated(), Caches.own():
            entry, _, probed = infer(cls, {})
            start = time.process_time()
            claim = claim_of(entry, address, declared(cls)) if probed else None
        unprobed = (
            "judged: by its base's entry" if entry.reference else "not judged: it was not probed"
        )
        yield address, claim.words if claim else unprobed, claim, time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=MODULES)
    parser.add_argument("--markdown", action="store_true", help="as rows of a table")
    parser.add_argument("--details", action="store_true", help="with each departure in full")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    sys.path += [STAND_INS, str(Path.cwd())]
    unit, judged, count, costs = floor(), 0, 0, {"sound": [], "faulty": []}
    if options.markdown:
        print(HEAD)
    for address, words, claim, seconds in rows(options.names):
        judged, count = judged + words.startswith("judged"), count + 1
        departures = claim.departures if claim else ()
        if claim and words.startswith("judged"):
            costs["faulty" if departures else "sound"].append(seconds / unit)
        if options.markdown:
            verdict, _, what = words.replace("|", "\\|").partition(": ")
            fails = any(not found.doubt for found in departures)
            print(f"| `{address}` | {'**fails**' if fails else verdict} | {what} |", flush=True)
            continue
        print(f"{address} ({seconds:.2f} s): {words}", flush=True)
        for found in departures:
            print(f"    {'inconclusive' if found.doubt else 'FAILS'}: {found.symptom}")
            if options.details:
                print(textwrap.indent(found.details, " " * 8))
    print(f"\nThe formula is judged for {judged} of {count} classes.")
    for kind, limit in (("sound", 0.5), ("faulty", 3)):
        if own := costs[kind]:
            median, over = statistics.median(own), sum(cost >= limit for cost in own)
            print(
                f"Fitting the {len(own)} {kind} ones takes a median of {median:.2f} floors, "
                f"and at most {max(own):.2f}; {over} take {limit} or more."
            )
