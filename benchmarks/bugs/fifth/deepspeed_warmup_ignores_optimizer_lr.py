"""Unless it is given a peak, WarmupLR climbs to 0.001, whatever rate the optimizer was built
with."""

import torch

REPORT = "https://github.com/deepspeedai/DeepSpeed/issues/7303"
SILENT = True
INSTALL = [
    "deepspeed==0.17.1",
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
    "deepspeed==0.17.2",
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
TARGET = "deepspeed.runtime.lr_schedules:WarmupLR"
KWARGS = {}
CAUSE = None


def reproduce() -> None:
    """Raises AssertionError on the faulty release, and returns on a sound one."""
    from deepspeed.runtime.lr_schedules import WarmupLR

    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.ones(3))], lr=0.1)
    scheduler = WarmupLR(optimizer, warmup_num_steps=5)
    for _ in range(10):
        optimizer.step()
        scheduler.step()
    torch.testing.assert_close(optimizer.param_groups[0]["lr"], 0.1)
