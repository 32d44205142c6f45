"""False alarms of the gate: `python benchmarks/false_alarms.py FIRST_SEED LAST_SEED`.

On a release of torch, every finding should be a known defect. Set `ATEN_CPU_CAPABILITY` and
`OMP_NUM_THREADS` to try other kernels.
"""

import sys
from collections import Counter

import torch

from optimcheck.core.settings import Settings
from optimcheck.engine.execution import run_cell
from optimcheck.engine.planning import plan
from optimcheck.engine.targets import resolve

first, last = map(int, sys.argv[1:])
verdicts: Counter[str] = Counter()
for seed in range(first, last + 1):
    for result in map(run_cell, plan(resolve([]), Settings(seed=seed)).cells):
        verdicts[result.verdict] += 1
        if result.verdict in ("failed", "inconclusive"):
            cases = [finding.case for finding in result.findings if not finding.known]
            print(f"seed {seed}: {result.id} {result.verdict}", *cases[:3], flush=True)
kernels = f"{torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
print(f"torch {torch.__version__}, {kernels}, seeds {first} to {last}: {dict(verdicts)}")
sys.exit(verdicts["failed"] > 0)
