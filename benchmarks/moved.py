"""What `compare` sees: `python benchmarks/moved.py [rewrites] [kernels] [mutants]`.

`rewrites` and `kernels` differ from their base only by rounding, so nothing may be "Changed".
`mutants` needs pytorch-optimizer, and audits ten of its classes with `--compare`.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

#: Adam with a trust ratio, a cautious mask and a warm-up. No shipped reference fits it.
BASE = """\
import math
import torch

def wide(tensor):
    return tensor.to(torch.promote_types(tensor.dtype, torch.float64))

class Mixed(torch.optim.Optimizer):
    def __init__(self, params, lr=1e-3, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.0,
                 trust=False, cautious=False):
        options = dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)
        super().__init__(params, dict(options, trust=trust, cautious=cautious))

    @torch.no_grad()
    def step(self, closure=None):
        loss = closure and torch.enable_grad()(closure)()
        for group in self.param_groups:
            lr, (b1, b2), eps, wd = (group[k] for k in ("lr", "betas", "eps", "weight_decay"))
            for p in (p for p in group["params"] if p.grad is not None):
                g, state = p.grad, self.state[p]
                if not state:
                    state.update(step=0, m=torch.zeros_like(p), v=torch.zeros_like(p))
                state["step"] = t = state["step"] + 1
                m, v = state["m"], state["v"]
                m.mul_(b1).add_(g, alpha=1 - b1)
                v.mul_(b2).addcmul_(g, g, value=1 - b2)
                c1, c2 = 1 - b1**t, 1 - b2**t
                u = (m / c1) / ((v / c2).sqrt() + eps)
                if group["cautious"]:
                    u = u * (u * g > 0)
                if group["trust"]:
                    u = u * ((p.norm() + 1) / (u.norm() + 1))
                rate = lr * min(1, t / 3)
                p.mul_(1 - rate * wd)
                p.add_(u, alpha=-rate)
        return loss
"""
FIRST, SECOND = "m.mul_(b1).add_(g, alpha=1 - b1)", "v.mul_(b2).addcmul_(g, g, value=1 - b2)"
UPDATE = "(m / c1) / ((v / c2).sqrt() + eps)"
REWRITES = [
    (FIRST, "m.lerp_(g, 1 - b1)"),
    (FIRST, "m.copy_(b1 * m + (1 - b1) * g)"),
    (FIRST, "m.add_(g - m, alpha=1 - b1)"),
    (FIRST, "m.sub_(g).mul_(b1).add_(g)"),
    (SECOND, "v.lerp_(g * g, 1 - b2)"),
    (SECOND, "v.mul_(b2).add_(g.square() * (1 - b2))"),
    (SECOND, "v.mul_(b2).add_((g * math.sqrt(1 - b2)).square())"),
    (SECOND, "torch._foreach_lerp_([v], [g.pow(2)], 1 - b2)"),
    (UPDATE, "m / (v.sqrt() / math.sqrt(c2) + eps) / c1"),
    (UPDATE, "m * (math.sqrt(c2) / c1) / (v.sqrt() + eps * math.sqrt(c2))"),
    (UPDATE, "(m / c1) * ((v / c2).pow(0.5) + eps).reciprocal()"),
    (UPDATE, "((wide(m) / c1) / ((wide(v) / c2).sqrt() + eps)).to(p.dtype)"),
    ("1 - b1**t, 1 - b2**t", "1 - torch.tensor([b1, b2], dtype=torch.float32) ** t"),
    ("1 - b2**t", "(1 - b2) * sum(b2**i for i in range(t)) if t < 99 else 1 - b2**t"),
    ("p.norm()", "p.abs().square().sum().sqrt()"),
    ("u.norm()", "wide(u).flatten().flip(0).norm().item()"),
    ("p.mul_(1 - rate * wd)", "p.add_(p, alpha=-rate * wd)"),
    ("p.mul_(1 - rate * wd)", "u = u + wd * p"),
    ("p.add_(u, alpha=-rate)", "p.copy_(p - rate * u)"),
    ("p.add_(u, alpha=-rate)", "p.sub_(u * (rate / 2)).sub_(u * (rate / 2))"),
]
#: To show that the comparison can fail.
SLIP = ("t / 3", "t / 3.03")


def optimcheck(*arguments: str, **environment: str) -> str:
    command = [sys.executable, "-B", "-m", "optimcheck", *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return done.stdout


def compared(label: str) -> None:
    output = optimcheck("compare", "base.json", "new.json")
    assert "Not checked" not in output, output
    verdict = output.splitlines()[-1]
    print(f"{label[:70]:70} {verdict if 'no worse' in verdict else output}", flush=True)


def rewrites() -> None:
    Path("mixed.py").write_text(BASE)
    optimcheck("mixed.py", "--device=cpu", "--json=base.json")
    for old, new in [*REWRITES, SLIP]:
        assert old in BASE
        Path("mixed.py").write_text(BASE.replace(old, new))
        optimcheck("mixed.py", "--device=cpu", "--json=new.json")
        compared(new if (old, new) != SLIP else "a warm-up that is 1% slower, and is a change")


def kernels() -> None:
    Path("mixed.py").write_text(BASE)
    run = ("mixed.py", "Adam", "Adafactor", "Muon", "LBFGS", "--device=cpu")
    optimcheck(*run, "--json=base.json", OMP_NUM_THREADS="1")
    for capability, threads in (("default", "1"), ("avx2", "2")):
        optimcheck(*run, "--json=new.json", ATEN_CPU_CAPABILITY=capability, OMP_NUM_THREADS=threads)
        compared(f"{capability}, {threads} threads")


def mutants() -> None:
    """As `audit --compare --sample 3`, but only in each class's own methods."""
    os.environ["OMP_NUM_THREADS"] = "1"
    from optimcheck.core.settings import Settings
    from optimcheck.engine.planning import plan
    from optimcheck.engine.targets import addresses, resolve
    from optimcheck.tools.audit.killing import MutationRun
    from optimcheck.tools.audit.mutants import mutants_of
    from optimcheck.tools.audit.patching import functions_of

    drawn = random.Random(1).sample(sorted(addresses(["pytorch_optimizer"])), 11)
    # That class runs a root search in every step, which takes minutes for each mutant.
    drawn = [address for address in drawn if not address.endswith(":SpectralSphere")][:10]
    kills: list[bool] = []
    for target in resolve(drawn):
        cells = plan([target], Settings(devices="cpu", fingerprints=True), of=len(drawn)).cells
        own = [f for f in functions_of(target.entry) if f.owner == target.entry.name]
        sample = mutants_of(own)[::3]
        for mutant, trial in zip(sample, MutationRun(cells, own, sample).fates(1), strict=True):
            kills.append(bool(trial.killed_by))
            if not trial.killed_by:
                print(mutant.diff)
        print(f"After {target.entry.name}: {sum(kills)} of {len(kills)} killed", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for benchmark in sys.argv[1:] or ["rewrites", "kernels"]:
            {"rewrites": rewrites, "kernels": kernels, "mutants": mutants}[benchmark]()
