"""GradualWarmupScheduler saves the scheduler that follows the warm-up whole, with its optimizer, so
after a checkpoint is loaded that scheduler drives a copy and the real rate stands still."""

import pickle

import torch

REPORT = "https://github.com/ildoonet/pytorch-gradual-warmup-lr/issues/27"
SILENT = True
INSTALL = ["warmup-scheduler==0.3"]
FIXED = None
TARGET = "warmup_scheduler:GradualWarmupScheduler"
KWARGS = {"multiplier": 1.0}
CAUSE = "after_scheduler.*differs from never stopping"


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from warmup_scheduler import GradualWarmupScheduler

    def build():
        optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
        decay = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
        return optimizer, GradualWarmupScheduler(optimizer, 1.0, 3, after_scheduler=decay)

    def rates(optimizer, scheduler):
        seen = []
        for _ in range(6):
            optimizer.step()
            scheduler.step()
            seen.append(optimizer.param_groups[0]["lr"])
        return seen

    original, resumed = build(), build()
    rates(*original)
    checkpoint = pickle.dumps([part.state_dict() for part in original])
    for part, state in zip(resumed, pickle.loads(checkpoint), strict=True):
        part.load_state_dict(state)
    torch.testing.assert_close(rates(*resumed), rates(*original))
