"""The smallest relative error in Adam's lr that fails `reference`.

It is the smallest of 1, 2, 3 and 5 times a power of ten that fails with both signs on seeds 0 to 2.
"""

import bisect
import itertools
from dataclasses import replace

import torch

from optimcheck import DATABASE, FLOATING, check_optimizer

ADAM = next(entry for entry in DATABASE if entry.name == "Adam")
ERRORS = [digit * 10.0**power for power in range(-16, 0) for digit in (1, 2, 3, 5)]


def is_seen(error, impl, dtype, seed):
    class Off(torch.optim.Adam):
        def step(self):
            (group,) = self.param_groups
            lr = group["lr"]
            group["lr"] = lr * (1 + error)
            super().step()
            group["lr"] = lr

    cell = {"checks": ["reference"], "impls": [impl], "dtypes": [dtype], "devices": ["cpu"]}
    (result,) = check_optimizer(replace(ADAM, target=Off), seed=seed, **cell)
    return result.verdict == "failed"


def smallest(impl, dtype):
    def always_seen(error):
        trials = itertools.product((error, -error), [impl], [dtype], range(3))
        return all(itertools.starmap(is_seen, trials))

    return ERRORS[bisect.bisect(ERRORS, False, key=always_seen)]


for dtype in FLOATING:
    print(dtype, *(f"{impl.name} {smallest(impl.name, dtype):.0e}" for impl in ADAM.impls))
