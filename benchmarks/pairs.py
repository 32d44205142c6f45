"""How many faults that need two things at once are red. Takes a count and a seed.

Each is an Adam that moves a parameter by 5% of itself in a step where two conditions hold. It
tells them from its own inputs, as a real fault would. The two are drawn at random from two
dimensions, and may be conditions that no generated case was written for together.
"""

import random
import sys
from dataclasses import replace

import torch

from optimcheck import DATABASE, check_optimizer

(ADAM,) = (entry for entry in DATABASE if entry.name == "Adam")


def size_of(p):
    return p.grad.abs().max().item()


#: By dimension and name, a test of the optimizer, a group and a parameter that is about to step.
CONDITIONS = {
    "dtype": {
        name: lambda o, g, p, name=name: p.dtype is getattr(torch, name)
        for name in ("float16", "bfloat16", "float64", "complex64")
    },
    "implementation": {name: lambda o, g, p, name=name: g[name] for name in ("foreach", "fused")},
    **{
        name: {name: lambda o, g, p, name=name: g[name]}
        for name in ("amsgrad", "maximize", "weight_decay")
    },
    "type of lr": {"a tensor lr": lambda o, g, p: torch.is_tensor(g["lr"])},
    "rank": {f"{n} dimensions": lambda o, g, p, n=n: p.ndim == n for n in (0, 1, 4)},
    "size": {
        "one element": lambda o, g, p: p.numel() == 1 and p.ndim,
        "large": lambda o, g, p: p.numel() > 2000,
    },
    "layout": {
        "not contiguous": lambda o, g, p: not p.is_contiguous(),
        "an offset": lambda o, g, p: p.storage_offset(),
    },
    "gradients": {
        "zero": lambda o, g, p: not size_of(p),
        "tiny": lambda o, g, p: 0 < size_of(p) < 100 * torch.finfo(p.dtype).tiny ** 0.5,
        "huge": lambda o, g, p: size_of(p) > torch.finfo(p.dtype).max ** 0.5 / 10_000,
    },
    "age": {"old": lambda o, g, p: o.state[p].get("step", 0) > 2048},
    "groups": {"a later group": lambda o, g, p: g is not o.param_groups[0]},
    "neighbours": {
        "many": lambda o, g, p: len(g["params"]) > 8,
        "another dtype": lambda o, g, p: any(q.dtype is not p.dtype for q in g["params"]),
        "an empty one": lambda o, g, p: any(not q.numel() for q in g["params"]),
    },
    "schedule": {
        "an lr of 0": lambda o, g, p: not g["lr"],
        "a scheduler": lambda o, g, p: "initial_lr" in g,
    },
    "checkpoint": {"loaded": lambda o, g, p: hasattr(o, "loaded")},
    "default dtype": {"not float32": lambda o, g, p: torch.get_default_dtype() != torch.float32},
}
#: No tensor has both, or Adam refuses them together.
IMPOSSIBLE = [
    *({"0 dimensions", other} for other in ("one element", "large", "not contiguous")),
    {"one element", "not contiguous"},
    {"fused", "complex64"},
    {"foreach", "a tensor lr"},
]


def faulty(first, second):
    class Faulty(torch.optim.Adam):
        def load_state_dict(self, saved):
            super().load_state_dict(saved)
            self.loaded = True

        def step(self, closure=None):
            groups = self.param_groups
            stepping = [(g, p) for g in groups for p in g["params"] if p.grad is not None]
            stepping = [(g, p) for g, p in stepping if p.numel() and not p.grad.is_sparse]
            hit = [p for g, p in stepping if first(self, g, p) and second(self, g, p)]
            loss = super().step(closure)
            for p in hit:
                p.detach().mul_(1.05)
            return loss

    return replace(ADAM, target=Faulty, name="Faulty", dispatch=None)


def is_red(entry, seed):
    results = check_optimizer(entry, checks=["programs"], devices=["cpu"], seed=seed)
    return any(result.verdict == "failed" for result in results)


if __name__ == "__main__":
    count, seed = [*map(int, sys.argv[1:]), *(100, 0)[len(sys.argv) - 1 :]]
    torch.set_num_threads(1)
    assert not is_red(faulty(*[lambda *_: False] * 2), seed), "it is red without a fault"
    rng, red, tried = random.Random(seed), 0, set()
    while len(tried) < count:
        chosen = dict(rng.choice([*CONDITIONS[d].items()]) for d in rng.sample([*CONDITIONS], 2))
        if chosen.keys() in IMPOSSIBLE or frozenset(chosen) in tried:
            continue
        tried.add(frozenset(chosen))
        if is_red(faulty(*chosen.values()), seed + len(tried)):
            red += 1
        else:
            print("missed:", " and ".join(chosen), flush=True)
    print(f"{red} of {count} are red")
