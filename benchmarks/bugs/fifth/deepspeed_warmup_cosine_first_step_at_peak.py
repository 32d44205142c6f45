"""WarmupCosineLR sets no rate when it is built, so the first step is taken at the full rate and
the warm-up begins only with the second."""

import torch

REPORT = "https://github.com/deepspeedai/DeepSpeed/pull/5287"
SILENT = True
INSTALL = [
    "deepspeed==0.15.2",
    "pydantic==2.10.6",
    "pydantic-core==2.27.2",
    "annotated-types==0.7.0",
    "hjson==3.1.0",
    "msgpack==1.1.0",
    "psutil==6.1.1",
    "py-cpuinfo==9.0.0",
    "einops==0.8.1",
    "tqdm==4.67.1",
]
FIXED = [
    "deepspeed==0.15.3",
    "pydantic==2.10.6",
    "pydantic-core==2.27.2",
    "annotated-types==0.7.0",
    "hjson==3.1.0",
    "msgpack==1.1.0",
    "psutil==6.1.1",
    "py-cpuinfo==9.0.0",
    "einops==0.8.1",
    "tqdm==4.67.1",
]
TARGET = "deepspeed.runtime.lr_schedules:WarmupCosineLR"
KWARGS = {}
CAUSE = None


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from deepspeed.runtime.lr_schedules import WarmupCosineLR

    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    scheduler = WarmupCosineLR(
        optimizer, total_num_steps=100, warmup_num_steps=10, warmup_type="linear"
    )
    rates = []
    for _ in range(5):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    assert rates == sorted(rates), rates
